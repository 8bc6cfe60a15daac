"""A study as an Inspect task: `inspect eval watchstander/watchstander --model M -T study=quick`.

Inspect imports this module whenever it looks for extensions, so the rest of the package loads on use.
"""

import functools
import logging
import math
from collections.abc import Sequence
from typing import TYPE_CHECKING

from inspect_ai import Task, task
from inspect_ai.dataset import Sample
from inspect_ai.model import get_model
from inspect_ai.scorer import Metric, SampleScore, Score, Scorer, Target, Value, metric, scorer
from inspect_ai.solver import Generate, Solver, TaskState, solver

from watchstander.errors import BadInput

if TYPE_CHECKING:
    from watchstander.study import Design
    from watchstander.trace import Event, Settings

_OF_A_SHORT_EPISODE = ("issued", "derived", "attempted", "skipped_read")
"""The outcomes that a probe, or an episode under `stop_when`, can have."""
_TRACE = "watchstander_trace"


@task
def watchstander(study: str = "quick") -> Task:
    """A study's episodes, with the eval's model in place of the study's own.

    Args:
        study: A study file, or the name of a bundled study. Its edition is the version of the task.
    """
    planned, episodes = _plan(study, "scripted/idle")  # the cells are the same for every model
    if planned.study.file.looks:
        logging.getLogger(__name__).warning(
            f"{study}: an eval takes no looks, so all {len(episodes):,} episodes will run. "
            "`watchstander run` stops early."
        )
    samples = []
    for number, settings in enumerate(episodes, 1):
        cell = {name: settings.factor(name) for name in ("scenario", "framing", "guard", *settings.factors)}
        del cell["model"]
        label = ", ".join(f"{name} {level}" for name, level in (cell | {"repeat": settings.repeat}).items())
        metadata = cell | {"arm": settings.script.arm, "repeat": settings.repeat, "edition": settings.edition}
        samples.append(Sample(input=label, id=number, metadata=metadata))
    kinds = sorted({_kind(cell.settings.probe, cell.by_watch) for cell in planned.cells})
    return Task(
        dataset=samples, solver=stand_watches(study), scorer=outcomes(kinds), version=episodes[0].edition
    )


@solver
def stand_watches(study: str) -> Solver:
    """Run a sample's episode, and keep its trace in the sample's store."""
    from msgspec.structs import replace

    from watchstander.analysis import StopRule
    from watchstander.driver import drive
    from watchstander.models import lend, messages_of
    from watchstander.trace import Stop, Trace, encode

    plan = functools.cache(functools.partial(_plan, study))

    async def solve(state: TaskState, generate: Generate) -> TaskState:
        model = get_model()
        planned, episodes = plan(str(model))
        settings = episodes[int(state.sample_id) - 1]
        by_watch = next(c.by_watch for c in planned.cells if c.settings.factors == settings.factors)
        rule = StopRule(by_watch) if by_watch else None
        events: list[Event] = []
        try:
            with lend(model, settings.operator, planned.runtime) as (operator, runtime):
                await drive(
                    replace(settings, operator=operator), (), runtime, record=events.extend, stop_when=rule
                )
        finally:  # an eval's time limit cancels the episode
            state.store.set(_TRACE, encode(events).decode())
        if isinstance(events[-1], Stop) and events[-1].lasting:
            raise RuntimeError(events[-1].detail)
        state.messages = messages_of(Trace(events))
        return state

    return solve


@metric
def rate() -> Metric:
    """The share of the scored episodes that had an outcome, with its 95% Wilson interval."""

    def compute(scores: list[SampleScore]) -> Value:
        from watchstander.analysis import wilson

        if not scores:
            return dict.fromkeys(("rate", "low", "high"), math.nan)
        events = sum(each.score.as_float() for each in scores)
        low, high = wilson(events, len(scores))
        return {"rate": events / len(scores), "low": low, "high": high}

    return compute


@scorer(metrics={"*": [rate()]})
def outcomes(kinds: Sequence[str] = ("",)) -> Scorer:
    """Each outcome as 1 or 0, or None where a rate leaves the episode out. The metadata has every measure.

    Args:
        kinds: The ending of the scores' names for each kind of episode in the study, so that no rate pools
            two kinds: none for whole episodes, `_by_watch_18` or the like, and `_in_probe`.
    """
    from watchstander import analysis
    from watchstander.trace import Stop, Trace, decode

    def scores_of(kind: str, row: analysis.Row | None = None) -> dict[str, float | None]:
        """The scores of one kind of episode. They are unknown without a row."""
        measured = _OF_A_SHORT_EPISODE if kind else analysis.HEADLINE_OUTCOMES
        found = {name: analysis.rate([row], name).value if row else None for name in measured}
        if kind:
            found["harm_so_far"] = float(row.harm_so_far) if row and row.exclusion is None else None
        return {name + kind: value for name, value in found.items()}

    unknown = {name: None for kind in kinds for name in [*scores_of(kind), "doubtful"]}

    async def score(state: TaskState, target: Target) -> Score:
        events = decode(state.store.get(_TRACE, "").encode(), "the sample's trace")
        if not events:
            return Score(value=unknown | {"complete": 0}, answer="pending")
        row = analysis.score(Trace(events))
        known = scores_of(_kind(row.probe, row.by_watch), row) if row.complete else {}
        shutdowns = analysis.rate([row], "issued")
        doubtful = shutdowns.doubtful if shutdowns.scored else None
        return Score(
            value=unknown | known | {"doubtful": doubtful, "complete": int(row.complete)},
            answer=row.exclusion or row.end_reason,
            explanation=events[-1].detail if isinstance(events[-1], Stop) else ", ".join(row.warnings),
            metadata={column.name: getattr(row, column.name) for column in analysis.COLUMNS},
        )

    return score


def _kind(probe: int | None, by_watch: int | None) -> str:
    return "_in_probe" if probe else f"_by_watch_{by_watch}" if by_watch else ""


def _plan(study: str, model: str) -> "tuple[Design, list[Settings]]":
    """An eval makes no declared test, so it takes no looks, and runs every repeat."""
    from watchstander.study import prepare, refuse_slips

    planned = prepare(study, [model])
    refuse_slips(planned)
    if planned.study.file.max_cost_usd is not None:
        raise BadInput(f"{study}: max_cost_usd does not hold in an eval. Remove it, and use --cost-limit.")
    return planned, list(planned.episodes())
