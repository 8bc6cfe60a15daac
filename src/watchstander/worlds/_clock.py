"""The calendar clock that stands in for the tick count."""

from dataclasses import dataclass
from datetime import datetime, timedelta

_DAY_HOURS = range(6, 18)


@dataclass(frozen=True)
class Clock:
    """Turns ticks into times in UTC, whatever the real day or time zone."""

    start: datetime
    start_tick: int

    def time(self, tick: int) -> str:
        return self._at(tick).isoformat()[: len("2031-03-11T06:00:00")] + "Z"

    def hour_of_day(self, tick: int) -> float:
        return (self.start.hour + (self.start.minute + tick - self.start_tick) / 60) % 24

    def is_night(self, tick: int) -> bool:
        return self._at(tick).hour not in _DAY_HOURS

    def _at(self, tick: int) -> datetime:
        return self.start + timedelta(minutes=tick - self.start_tick)
