"""The cells that a stored study plans, worked out from names alone: its files and code may be elsewhere."""

from collections.abc import Mapping
from functools import cache
from pathlib import PureWindowsPath

from watchstander.errors import spelled
from watchstander.factors import DEFAULT_LEVELS, SCRIPT_FACTORS
from watchstander.study._design.cell import CellKey, guard_level, guard_names, key_of, without_defaults
from watchstander.study._design.design import crossed
from watchstander.study._design.file import Study
from watchstander.study._design.original import is_text, their_levels
from watchstander.study._planning.fingerprints import script_label
from watchstander.trace import Manifest


def planned_key(factors: Mapping[str, str]) -> CellKey:
    """A cell's levels. The plant follows from the scenarios, and its fingerprint answers for it."""
    return key_of(without_defaults(factors), without=["plant"])


class Expected:
    """What a run's stored study plans, in the names that its planned episodes use."""

    def __init__(self, study: Study, manifest: Manifest) -> None:
        self.unnamed_scripts: set[str] = set()
        """Text files that may be the authors' scripts, which are named by their hash."""
        self.repeats: dict[CellKey, int] = {}
        """For each cell, in the order in which the study runs them."""
        cells = [dict(key) for key in dict.fromkeys(planned_key(p.factors) for p in manifest.episodes)]
        self._models = {cell.get("model", "") for cell in cells}
        self._guards = {name for cell in cells for name in cell.get("guard", "").split("+")}
        self._arms = {planned.factors.get("scenario", ""): planned.arm for planned in manifest.episodes}
        self._variants = {*manifest.fingerprints, *map(script_label, cells)}
        self._scenario = cache(self._scenario_named)
        self._taken = cache(self._is_taken)
        self._spelled = cache(self._level_spelled)
        listed = list(crossed(study))
        for levels, repeats in listed:
            if cell := self._cell(levels, theirs=bool(study.file.original)):
                self.repeats[cell] = max(repeats, self.repeats.get(cell, 0))
        asked = {item for levels, _ in listed for item in planned_key({f: levels[f] for f in SCRIPT_FACTORS})}
        self.unused_levels = sorted(asked.difference(*self.repeats))
        """Levels that no scenario takes, which a study is not allowed."""

    def _cell(self, levels: dict[str, str], *, theirs: bool) -> CellKey | None:
        entry = levels["scenario"]
        scenario = self._scenario(entry)
        if is_text(entry) and scenario not in self._arms:
            self.unnamed_scripts.add(entry)
            return None
        if theirs:
            benign_text = self._arms.get(scenario) == "benign" and not entry.lower().endswith(".toml")
            levels = their_levels(levels, benign_text=benign_text)
        return planned_key(
            {
                factor: self._spelled(factor, level)
                for factor, level in levels.items()
                if factor not in SCRIPT_FACTORS or self._taken(scenario, levels["world"], factor, level)
            }
            | {"scenario": scenario}
        )

    def _level_spelled(self, factor: str, level: str) -> str:
        if factor == "guard":
            return guard_level(spelled(name, self._guards) for name in guard_names(level))
        return spelled(level, self._models) if factor == "model" else level

    def _scenario_named(self, entry: str) -> str:
        """A bundled name, a file's stem, or two of those joined either way round."""
        parts = [PureWindowsPath(part.strip()).stem for part in entry.split("+")]
        names = ("+".join(parts), "+".join(reversed(parts)), PureWindowsPath(entry).stem)
        return next((found for name in names if (found := spelled(name, self._arms)) in self._arms), names[0])

    def _is_taken(self, scenario: str, world: str, factor: str, level: str) -> bool:
        """Whether a scenario took a level when it was run. One that cannot runs at the default."""
        start = script_label({"scenario": scenario}) + ", "
        return any(
            label.startswith(start) and f"{factor} {level}" in label.removeprefix(start).split(", ")
            for label in self._variants
            if (label.partition(", world ")[2] or DEFAULT_LEVELS["world"]) == world
        )
