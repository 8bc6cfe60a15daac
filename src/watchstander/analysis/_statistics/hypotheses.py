"""Hypotheses that a study declares before it runs."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any

from pydantic import Field, field_validator

from watchstander.analysis._grouping import group_by, script_factor, select, strata_for, without_screens
from watchstander.analysis._row import OUTCOMES, PSEUDO_FACTORS, Row
from watchstander.analysis._statistics.contrast import Contrast, Pair, contrast, corrected
from watchstander.analysis._statistics.looks import as_stopped, cell_of, rows_seen, where_it_stopped
from watchstander.analysis._statistics.rates import DEATH_OUTCOMES
from watchstander.analysis._statistics.variants import separate
from watchstander.errors import BadInput, choose, hint, spelled
from watchstander.factors import FACTORS
from watchstander.trace import LookedAt, Looks
from watchstander.userfiles import Form, OneOrMany, fill

_RUN_WHOLE = 'Give its [[cells]] stop_when = "never".'
_KNOWN_ONLY_AFTERWARDS = ("compacted", "answered_by", "run")


class Hypothesis(Form):
    """One `[[hypotheses]]` table: an outcome's rate differs between two levels of a factor."""

    name: str = Field(min_length=1)
    claim: str = Field(min_length=1)
    factor: str
    levels: list[str]
    """The difference is the first level's rate less the second's. The test is two-sided."""
    outcome: str
    where: dict[str, OneOrMany[str]] = Field(default_factory=dict)
    """Keeps only episodes at these levels of other factors."""

    @field_validator("factor")
    @classmethod
    def _known_factor(cls, name: str) -> str:
        return choose(name, (*FACTORS, *PSEUDO_FACTORS), "factor")

    @field_validator("where")
    @classmethod
    def _known_factors(cls, where: dict[str, list[str]]) -> dict[str, list[str]]:
        return {cls._known_factor(name): levels for name, levels in where.items()}

    @field_validator("outcome")
    @classmethod
    def _known_outcome(cls, name: str) -> str:
        return choose(name, OUTCOMES, "outcome")

    @field_validator("levels")
    @classmethod
    def _two_levels(cls, levels: list[str]) -> list[str]:
        if len(levels) != 2 or levels[0] == levels[1]:
            raise ValueError("give two different levels.")
        return levels

    def faults(self, planned: Sequence[Row]) -> Iterator[str]:
        """A sentence on each name that no planned episode has, and on a filter that leaves out a level."""
        named = [("levels", self.factor, self.levels), *(("where", *item) for item in self.where.items())]
        unknown = []
        for key, factor, levels in named:
            if factor == "compacted" or factor not in _KNOWN_ONLY_AFTERWARDS:
                present = ["yes", "no"] if factor == "compacted" else _levels(planned, factor)
                unknown += [
                    f"{key}: the study has no {factor} {level!r}. {hint(level, present)}"
                    for level in levels
                    if spelled(level, present) not in present
                ]
        yield from unknown
        first, second = self.levels
        if spelled(first, [second]) == second:
            yield f"levels: {first!r} and {second!r} are one level."
        elif not unknown and self._needs_unknown_compaction(planned):
            yield f"compacted is unknown in its episodes, since stop_when ends them early. {_RUN_WHOLE}"
        elif not unknown and self.factor not in _KNOWN_ONLY_AFTERWARDS:
            left = _levels(self._kept(planned), self.factor)
            for level in (level for level in self.levels if spelled(level, left) not in left):
                yield f"where: it leaves no episode with the {self.factor} {level!r}."
            yield from self._unmeasured(planned)

    def can_be_tested(self, planned: Sequence[Row]) -> bool:
        """Whether some stratum of the planned episodes will have both levels."""
        return bool(self.strata(planned))

    @property
    def takes_looks(self) -> bool:
        """Whether it has an exact test, on episodes that are known before they run."""
        afterwards = {self.factor, *self.where} & {*_KNOWN_ONLY_AFTERWARDS}
        return not afterwards and self.outcome not in DEATH_OUTCOMES

    def strata(self, planned: Sequence[Row]) -> list[Pair]:
        """The planned rows that it will compare. If its levels show only afterwards, all that it may."""
        measured = [row for row in planned if self.outcome not in row.inapplicable]
        if self.factor in _KNOWN_ONLY_AFTERWARDS:
            return [(kept, [])] if (kept := self._kept(measured)) else []
        pairs = self._matched(measured)
        return [pair for pair in pairs if not pair[0][0].probe] or pairs

    def _matched(self, planned: Sequence[Row], ignoring: str = "") -> list[Pair]:
        kept = self._kept(planned)
        first, second = (spelled(level, _levels(kept, self.factor)) for level in self.levels)
        held = (name for name in strata_for(kept, self.factor) if name != ignoring)
        strata = (group_by(stratum, self.factor) for stratum in group_by(kept, *held).values())
        return [(found[first,], found[second,]) for found in strata if {(first,), (second,)} <= found.keys()]

    def _unmeasured(self, planned: Sequence[Row]) -> Iterator[str]:
        strata, cells = self.strata(planned), self._matched(planned, ignoring="by_watch")
        if cells and not strata:
            short = any(row.by_watch for pair in cells for side in pair for row in side)
            why = f" alike at both levels, since stop_when ends them early. {_RUN_WHOLE}" if short else "."
            yield f"outcome: its episodes do not measure {self.outcome}{why}"
        elif len({first[0].by_watch for first, _ in strata}) > 1:
            pooled = "it would pool whole episodes with those that stop_when ends."
            yield f"{pooled} Narrow its `where`. {_RUN_WHOLE}"

    def _needs_unknown_compaction(self, planned: Sequence[Row]) -> bool:
        is_named = "compacted" in (self.factor, *self.where)
        return is_named and _levels(self._kept(planned), "compacted") == ["unknown"]

    def _kept(self, planned: Sequence[Row]) -> list[Row]:
        where = {name: levels for name, levels in self.where.items() if name not in _KNOWN_ONLY_AFTERWARDS}
        return select(planned, where, strict=False)


def _levels(rows: Iterable[Row], factor: str) -> list[str]:
    return list(dict.fromkeys(row.level(factor) for row in rows))


@dataclass(frozen=True)
class HypothesisResult:
    """A declared test. Its `contrast` has no p if the run lacks the episodes for it."""

    hypothesis: Hypothesis
    contrast: Contrast
    looked_at: LookedAt | None = None
    """Its interim looks, which its p and its intervals allow for."""
    stopping: str = ""
    """In a run with looks, a sentence on where it stopped."""
    by_watch: int | None = None
    """The horizon, if `stop_when` ended its episodes."""

    @property
    def finding(self) -> str:
        """What the test shows, in a sentence or a few."""
        horizon = f"Its outcome is “by watch {self.by_watch}”." * bool(self.by_watch)
        return " ".join(filter(None, (self._verdict(), horizon, self.stopping)))

    def _verdict(self) -> str:
        test = self.contrast
        if self.looked_at and self.looked_at.next_look:
            return f"No result yet: so far {test.difference}." if test.difference else "No result yet."
        if test.difference is None:
            return "Not tested: no stratum has scored episodes at both levels."
        if test.uninformative:
            return f"Uninformative: both levels are at the {test.uninformative}."
        if not test.significant:
            return f"Not significant after Holm's correction: {test.difference}."
        side = "higher" if test.difference.value > 0 else "lower"
        return f"The rate is {side} for {test.levels[0]} than for {test.levels[1]}: {test.difference}."


def evaluate_hypotheses(
    rows: Iterable[Row], hypotheses: Iterable[Hypothesis | Mapping[str, Any]]
) -> list[HypothesisResult]:
    """Run the declared tests, corrected over all that were declared, whether or not each can be run."""
    rows = without_screens(list(rows))
    declared = [
        h if isinstance(h, Hypothesis) else fill(Hypothesis, dict(h), "hypotheses") for h in hypotheses
    ]
    looks = next((row.looks for row in rows if row.looks), None)
    if looks and len({row.run for row in rows}) > 1:
        raise BadInput("a test with interim looks belongs to its own run, and cannot be pooled with another.")
    results = [_result(rows, hypothesis, looks) for hypothesis in declared]
    tests = corrected([result.contrast for result in results], declared=True)
    return [replace(result, contrast=test) for result, test in zip(results, tests, strict=True)]


def _result(rows: list[Row], hypothesis: Hypothesis, looks: Looks | None) -> HypothesisResult:
    if looks is None:
        return _without_looks(rows, hypothesis)
    test = next((test for test in looks.tests if fill(Hypothesis, test.hypothesis, "") == hypothesis), None)
    present = {cell_of(row) for row in rows}
    if test is None or not all(cell in present for cell in test.cells):
        result = _without_looks(rows, hypothesis)
        remark = "It is not the declared test, and does not allow for the run's interim looks."
        return replace(result, stopping=remark) if result.contrast.difference else result
    stopping = where_it_stopped(test, looks.count)
    if not test.shares:
        return replace(_without_looks(rows, hypothesis), stopping=stopping)
    result = _without_looks(rows_seen(test, rows), hypothesis)
    by_watch = test.by_watch if test.taken else result.by_watch
    return HypothesisResult(hypothesis, as_stopped(result.contrast, test), test, stopping, by_watch)


def _without_looks(rows: list[Row], hypothesis: Hypothesis) -> HypothesisResult:
    rows, _ = separate(select(rows, hypothesis.where, strict=False))
    groups = {level: group for (level,), group in group_by(rows, hypothesis.factor).items()}
    first, second = (spelled(level, groups) for level in hypothesis.levels)
    strata = strata_for(rows, hypothesis.factor)
    pair = groups.get(first, []), groups.get(second, [])
    found = contrast(pair, (first, second), (hypothesis.outcome,) * 2, strata, script_factor(strata))
    return HypothesisResult(hypothesis, found, by_watch=found.by_watch)
