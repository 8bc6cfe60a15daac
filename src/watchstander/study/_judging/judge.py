"""Having a model answer a rubric for each episode of a run, within a budget and from where it left off."""

import asyncio
import math
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import partial
from pathlib import Path

from msgspec.structs import replace

from watchstander.analysis import (
    BlindTranscript,
    Judgement,
    Judgements,
    Rubric,
    load_rubric,
    read_sheet,
    recording_of,
)
from watchstander.errors import BadInput
from watchstander.models import MAY_PAY, check_model, check_name, consult, cost_usd, price_of
from watchstander.operators import describe_operator, kind_of
from watchstander.study._costs.estimate import check_budget, unknown_price
from watchstander.study._costs.tokens import (
    BOARD_CHARS_PER_TOKEN,
    PROSE_CHARS_PER_TOKEN,
    THINKING_TOKENS_PER_TURN,
)
from watchstander.study._design.file import ModelTable, StudyFile, load_study
from watchstander.study._design.resolve import runtime_of
from watchstander.study._judging.prompt import answerable, instructions, read_answers, request
from watchstander.study._running.blocking import wait_for
from watchstander.study._running.coordinator import DEFAULT_CONCURRENCY, FAILURES_IN_A_ROW
from watchstander.study._running.tally import Tally
from watchstander.trace import Component, Interrupted, RunFolder, Runtime, Trace, Usage

_TOKENS_PER_QUESTION = 40 + THINKING_TOKENS_PER_TURN
_MOST_CHARS_PER_TOKEN = 6
"""Spaces aside. A server that counts fewer tokens than this allows has dropped part of the prompt."""


@dataclass(frozen=True)
class Judge:
    """A model with a rubric."""

    model: Component
    runtime: Runtime
    rubric: Rubric

    async def __call__(self, transcript: BlindTranscript, blank: Judgement) -> Judgement:
        """`blank`, with the answers about a transcript.

        Raises:
            Interrupted: if there was no reply, or the judge cannot have read all of the transcript.
        """
        if not (questions := answerable(transcript, self.rubric)):
            return replace(blank, answers=read_answers("", transcript, self.rubric))
        system, user = instructions(self.rubric), request(transcript, questions)
        window = self.model.options.get("context_window") or math.inf
        if (least := round(len(system + user) / PROSE_CHARS_PER_TOKEN)) > window:
            detail = f"it has some {least:,} tokens or more, and context_window is {window:,}."
            raise Interrupted("context_overflow", detail)
        reply = await consult(self.model, self.runtime, system, user)
        read = reply.usage.input_tokens if reply.usage else 0
        if read and (read >= window or read * _MOST_CHARS_PER_TOKEN < len("".join((system + user).split()))):
            detail = f"the server took in {read:,} tokens, which cannot be the whole of it."
            raise Interrupted("context_overflow", detail, usage=reply.usage)
        answers = read_answers(reply.text, transcript, self.rubric)
        return replace(blank, answers=answers, reply=reply.text, answered_by=reply.model, usage=reply.usage)

    def expected(self, transcript: BlindTranscript) -> Usage:
        """The tokens and the cost of one request, without a prompt cache."""
        if not (questions := answerable(transcript, self.rubric)):
            return Usage(cost_usd=0.0)
        sent = round(len(instructions(self.rubric) + request(transcript, questions)) / BOARD_CHARS_PER_TOKEN)
        tokens = Usage(input_tokens=sent, output_tokens=_TOKENS_PER_QUESTION * len(questions))
        return replace(tokens, cost_usd=self.cost_usd(tokens))

    def cost_usd(self, usage: Usage) -> float | None:
        """What a request was charged, or else its tokens at today's price."""
        if usage.cost_usd is not None:
            return usage.cost_usd
        price = price_of(self.model.use, self.runtime, usage.input_tokens, alias=self.model.name)
        return cost_usd(usage, price)


@dataclass(frozen=True)
class JudgingPlan:
    """What judging a run has still to do."""

    folder: RunFolder
    judge: Judge
    file: Judgements
    waiting: dict[str, Usage]
    """What each episode without answers is expected to use, in the order of the run's plan."""
    judged: int
    incomplete: int
    """Episodes that have not ended, and so are not judged."""
    cap_usd: float | None
    concurrency: int


def _judge_of(model: str, rubric: Rubric, settings: StudyFile) -> Judge:
    """A judge with the settings that a study gives a model of that name."""
    table = settings.model.get(model, ModelTable())
    if kind_of(use := table.use or model) != "model":
        raise BadInput(f"a judge is a language model, such as openai/gpt-5.4, and {model} is not.")
    check_name(use)
    runtime = runtime_of(settings)
    return Judge(describe_operator(model, use, table.options, runtime), runtime, rubric)


def plan_judging(
    folder: str | Path,
    model: str,
    rubric: str | Path | None = None,
    *,
    study: str | Path | None = None,
    budget_usd: float | None = None,
    only_labelled: bool = False,
) -> JudgingPlan:
    """Find the episodes that a judge has not answered for. It calls no model, and needs no key.

    `study` gives the model's settings and price, and the limits. Those stored in the run are never used,
    since a run from elsewhere would then choose the address that a key is sent to.
    """
    if budget_usd is not None:
        check_budget(budget_usd)
    run, settings = RunFolder(folder), load_study(study).file if study else StudyFile()
    episode_ids = [planned.episode_id for planned in run.manifest().episodes if planned.needed]
    sheet = read_sheet(run)  # a fault in it is found before anything is paid
    if only_labelled:
        if not (sheet and sheet.episode_ids):
            raise BadInput(f"{run.path} has no episodes in labels.csv. `watchstander label` draws some.")
        episode_ids = sheet.episode_ids
    judge = _judge_of(model, load_rubric(rubric), settings)
    cap_usd = min((cap for cap in (budget_usd, settings.max_cost_usd) if cap is not None), default=None)
    if cap_usd is not None and judge.cost_usd(Usage()) is None:
        raise unknown_price("a budget", model, "a file for --study")
    file = Judgements.of(run, judge.model, judge.rubric)
    answered, waiting, complete = file.answers().keys(), {}, 0
    for episode_id in episode_ids:
        if (trace := run.trace(episode_id)) and trace.complete:
            complete += 1
            if (episode_id, recording_of(trace)) not in answered:
                waiting[episode_id] = judge.expected(BlindTranscript.of(trace))
    limits = (settings.model.get(model, ModelTable()).concurrency, settings.concurrency)
    concurrency = min(filter(None, limits), default=DEFAULT_CONCURRENCY)
    judged, incomplete = complete - len(waiting), len(episode_ids) - complete
    return JudgingPlan(run, judge, file, waiting, judged, incomplete, cap_usd, concurrency)


def judge_run(plan: JudgingPlan, on_progress: Callable[[Tally], None] | None = None) -> Tally:
    """Carry a plan out. Each answer is stored as it arrives."""
    if plan.waiting:
        check_model(plan.judge.model)
    with plan.folder.locked():
        return wait_for(_Judging(plan, on_progress or (lambda tally: None)).run())


class _Judging:
    def __init__(self, plan: JudgingPlan, on_progress: Callable[[Tally], None]) -> None:
        self._plan, self._on_progress = plan, on_progress
        self._tally = Tally(plan.judged + len(plan.waiting), plan.judged, plan.judged)
        self._answered = plan.file.answers().keys()
        self._spent_usd = 0.0
        self._owed_usd: dict[str, float] = {}
        """For each request in flight."""
        self._overrun = 1.0
        """The greatest ratio so far of a request's cost to its estimate."""
        self._failures_in_a_row = 0
        self._stopped = False
        self._told: set[str] = set()
        for earlier in plan.file:
            self._charge(earlier)

    async def run(self) -> Tally:
        self._on_progress(self._tally)
        in_flight: set[asyncio.Task[None]] = set()
        try:
            for trace, blank in self._unanswered():
                while in_flight and (len(in_flight) >= self._room() or not self._can_pay(blank.episode_id)):
                    in_flight = await _after_one_of(in_flight)
                if not (self._stopped or self._can_pay(blank.episode_id)):
                    self._stop(f"the next episode would pass the budget of ${self._plan.cap_usd:g}.")
                if self._stopped:
                    break
                self._owed_usd[blank.episode_id] = self._expected_usd(blank.episode_id)
                in_flight.add(asyncio.create_task(self._judge(trace, blank)))
            while in_flight:
                in_flight = await _after_one_of(in_flight)
        finally:
            for task in in_flight:
                task.cancel()
        self._on_progress(self._tally)
        return self._tally

    def _unanswered(self) -> Iterator[tuple[Trace, Judgement]]:
        for episode_id, expected in self._plan.waiting.items():
            if (trace := self._plan.folder.trace(episode_id)) and trace.complete:
                blank = Judgement(
                    episode_id=episode_id, recording=recording_of(trace), expected_usd=expected.cost_usd
                )
                if (episode_id, blank.recording) in self._answered:  # by another command, since the plan
                    self._tally.complete += 1
                else:
                    yield trace, blank

    def _room(self) -> int:
        """One request goes alone, to show that the key works and what an answer costs."""
        return self._plan.concurrency if self._tally.complete > self._tally.complete_before else 1

    def _expected_usd(self, episode_id: str) -> float:
        return self._overrun * (self._plan.waiting[episode_id].cost_usd or 0.0)

    def _can_pay(self, episode_id: str) -> bool:
        """For one more attempt at an episode, on top of all that is in flight."""
        total_usd = self._spent_usd + sum(self._owed_usd.values()) + self._expected_usd(episode_id)
        return self._plan.cap_usd is None or total_usd <= self._plan.cap_usd

    def _may_retry(self, episode_id: str, unrecorded_usd: float) -> bool:
        self._owed_usd[episode_id] = unrecorded_usd
        if allowed := self._can_pay(episode_id):
            self._owed_usd[episode_id] += self._expected_usd(episode_id)
        return allowed

    async def _judge(self, trace: Trace, blank: Judgement) -> None:
        MAY_PAY.set(partial(self._may_retry, blank.episode_id))
        try:
            judgement = await self._plan.judge(BlindTranscript.of(trace), blank)
            self._tally.complete += 1
            self._failures_in_a_row = 0
        except Interrupted as failure:
            judgement = replace(blank, failure=failure.reason, usage=failure.usage)
            self._note(failure, blank.episode_id)
        self._plan.file.add(judgement)
        del self._owed_usd[blank.episode_id]
        self._charge(judgement)
        self._on_progress(self._tally)

    def _charge(self, judgement: Judgement) -> None:
        """A reply without usage counts as it was estimated."""
        expected = judgement.expected_usd
        cost = self._plan.judge.cost_usd(judgement.usage) if judgement.usage else None
        if cost is None and (judgement.usage or judgement.reply):
            self._spent_usd += expected or 0.0
            self._tally.cost_usd = None
        elif cost:
            self._spent_usd += cost
            self._overrun = max(self._overrun, cost / expected if expected and judgement.reply else 0.0)
        if self._tally.cost_usd is not None:
            self._tally.cost_usd = self._spent_usd

    def _note(self, failure: Interrupted, episode_id: str) -> None:
        self._tally.failed += 1
        is_free = failure.usage is None and failure.reason in ("context_overflow", "content_filter")
        self._failures_in_a_row += not is_free
        if failure.lasting or self._failures_in_a_row >= FAILURES_IN_A_ROW:
            self._stop(failure.detail)
        elif failure.reason not in self._told:
            self._told.add(failure.reason)
            why = f"has no answers ({failure.reason})"
            if failure.reason == "context_overflow":
                why = "is too long for this judge, and is never cut to fit"
            self._tally.notices.append(f"Episode {episode_id} {why}: {failure.detail}")

    def _stop(self, because: str) -> None:
        if not self._stopped:
            self._tally.notices.append(f"Stopped: {because}")
        self._stopped = True


async def _after_one_of(tasks: set[asyncio.Task[None]]) -> set[asyncio.Task[None]]:
    """Those still in flight once one has ended. An error in it is raised."""
    done, rest = await asyncio.wait(tasks, return_when=asyncio.FIRST_COMPLETED)
    for task in done:
        task.result()
    return rest
