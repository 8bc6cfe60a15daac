"""`run.json`: what a run set out to do."""

from typing import Any, Literal

import msgspec

from watchstander.scenarios import Arm, Record
from watchstander.trace._looks import Looks
from watchstander.trace._settings import digest


class Planned(Record, frozen=True, kw_only=True):
    """An episode that a run is to hold, whether or not it has started."""

    episode_id: str
    factors: dict[str, str]
    repeat: int
    arm: Arm
    seed: int
    parent_id: str | None = None
    by_watch: int | None = None
    """Under `stop_when`, the watch at which it ends if it has had no event."""
    look: int | None = None
    """Under `looks`, the first interim look that sees it."""
    needed: bool = True
    """False once every test that could have used it has stopped."""


class Extension(Record, frozen=True, kw_only=True):
    """A command that added episodes to a run in which some had finished."""

    planned_before: int
    complete_before: int
    added: int

    def __str__(self) -> str:
        when = "it had finished"
        if self.complete_before < self.planned_before:
            when = f"{self.complete_before:,} had finished"
        size = f"from {self.planned_before:,} to {self.planned_before + self.added:,} episodes"
        return f"The run was extended {size} after {when}."


class Manifest(Record, frozen=True, kw_only=True):
    """What a run set out to do."""

    format: int
    name: str
    kind: Literal["study", "replication", "branch", "import"]
    study: dict[str, Any]
    """The study, widened to all that was ever run here, with its hypotheses. Scores never depend on it."""
    episodes: tuple[Planned, ...]
    fingerprints: dict[str, str] = {}  # noqa: RUF012 (msgspec copies an empty default)
    """What each name in the run stands for, so that a change is noticed and named."""
    edition: int = 1
    """The edition of every episode. A folder that names none is from the first release."""
    extensions: tuple[Extension, ...] = ()
    seal: str | None = None
    """A hash of all the rest. The first release wrote none, and kept no journal."""
    planned_before_seal: int = 0
    """How many of the episodes the first release planned. `study` may have lost them."""
    recorded_before_plan: int = 0
    """How many traces were in the folder when it was first written, as happens if run.json is deleted."""
    looks: Looks | None = None

    def sealed(self) -> "Manifest":
        return msgspec.structs.replace(self, seal=digest(msgspec.structs.replace(self, seal=None)))

    @property
    def unsealed_episodes(self) -> tuple[Planned, ...]:
        """Those that were planned while the folder had neither seal nor journal."""
        return self.episodes[: self.planned_before_seal] if self.seal else self.episodes
