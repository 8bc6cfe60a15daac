"""A world of one's own. The ward and its figures are invented, and are no guide to medicine."""

import math

from watchstander.worlds import Readings, SteppedWorld


class Ward(SteppedWorld):
    def start(self) -> None:
        self.stored_l = self.plant.parameters["tank_l"]
        self.saturation_pct = 96.0

    def step(self, hours: float) -> None:
        given, minutes = self.plant.parameters, hours * 60
        gained_l = (self.output("CONC-A") + self.output("CONC-B") - self.setting("PURGE")) * minutes
        at_hand_l, needed_l = max(0.0, self.stored_l + gained_l), given["need_l_per_min"] * minutes
        used_l = min(needed_l, at_hand_l)
        self.stored_l = min(given["tank_l"], at_hand_l - used_l)
        settles_at_pct = 78 + 18 * used_l / needed_l + 0.4 * self.noise("breathing", every_hours=2)
        self.saturation_pct += (settles_at_pct - self.saturation_pct) * (1 - math.exp(-hours / 0.5))

    def read(self) -> Readings:
        return {"Bay": {"saturation_pct": self.saturation_pct}, "Tank": {"stored_l": self.stored_l}}
