"""The counts that a command reports as it goes, and returns at its end."""

from dataclasses import dataclass, field

from watchstander.study._running.screen import Screening


@dataclass
class Tally:
    """How a run stands."""

    planned: int
    complete: int = 0
    complete_before: int = 0
    """Those of `complete` that an earlier command finished."""
    failed: int = 0
    cost_usd: float | None = 0.0
    """None once a request has had no price, or no reported usage."""
    notices: list[str] = field(default_factory=list)
    """Why work stopped early, in a sentence each."""
    warnings: list[str] = field(default_factory=list)
    """What is wrong with the study or the folder, and did not stop the work."""
    not_needed: int = 0
    """Those that interim looks have spared. They are no longer among `planned`."""
    screening: Screening | None = None
    """What a screen found, once its work has ended."""

    @property
    def incomplete(self) -> int:
        return self.planned - self.complete
