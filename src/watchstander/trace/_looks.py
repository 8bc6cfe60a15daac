"""What a run stores of its interim looks: which cells each test compares, and what each look decided."""

from typing import Any, Literal

from watchstander.scenarios import Record

Cells = tuple[dict[str, str], ...]
LookDecision = Literal["continue", "difference", "futility", "end"]


class Look(Record, frozen=True, kw_only=True):
    """One look at one hypothesis. Once it is stored, it is never taken again."""

    number: int
    tables: tuple[tuple[int, int, int, int], ...]
    """For each stratum, the episodes new at this look: events and others at one level, then at the other."""
    decision: LookDecision
    p: float
    """Allows for the looks before. It is the test's p only if the test stops here."""
    by_watch: int | None = None
    """The horizon of those episodes, if `stop_when` ended them."""
    passed_over: tuple[str, ...] = ()
    """The ids of those that kept failing, and that the look did not wait for."""


class Stratum(Record, frozen=True, kw_only=True):
    """Cells that differ only in a hypothesis's factor."""

    first: Cells
    second: Cells
    through: tuple[int, ...] = ()
    """For each look, the last look whose episodes count here. They wait until each level has a few."""


class LookedAt(Record, frozen=True, kw_only=True):
    """One declared hypothesis, in a run with looks."""

    hypothesis: dict[str, Any]
    strata: tuple[Stratum, ...]
    shares: tuple[float, ...]
    """For each look, the share of its episodes by then. Empty if it takes none, and runs to its end."""
    taken: tuple[Look, ...] = ()

    @property
    def cells(self) -> list[frozenset[tuple[str, str]]]:
        """The factors of each cell that it needs."""
        return [frozenset(cell.items()) for each in self.strata for cell in (*each.first, *each.second)]

    @property
    def distinct_shares(self) -> tuple[float, ...]:
        """The shares of the looks that it takes. It skips one that brings it no new episode."""
        return tuple(dict.fromkeys(filter(None, self.shares)))

    @property
    def by_watch(self) -> int | None:
        """The horizon at which it counts every episode. Its first look sets it."""
        return self.taken[0].by_watch if self.taken else None

    @property
    def next_look(self) -> int | None:
        """The number of its next look. None once it has stopped."""
        if not self.shares or (self.taken and self.taken[-1].decision != "continue"):
            return None
        return self.shares.index(self.distinct_shares[len(self.taken)]) + 1

    def counted_through(self, stratum: Stratum) -> int:
        """The last look whose episodes it has counted there so far."""
        return stratum.through[self.taken[-1].number - 1] if self.taken else 0


class Looks(Record, frozen=True, kw_only=True):
    """A run's declared looks."""

    count: int
    tests: tuple[LookedAt, ...]
