"""Episodes as Inspect's records: a log, its samples and their messages."""

from collections import Counter, deque
from collections.abc import Iterable
from datetime import UTC, datetime
from typing import Any

import msgspec
from inspect_ai.log import (
    EvalConfig,
    EvalDataset,
    EvalError,
    EvalLog,
    EvalMetric,
    EvalResults,
    EvalSample,
    EvalScore,
    EvalSpec,
    EvalStats,
)
from inspect_ai.model import (
    ChatMessage,
    ChatMessageAssistant,
    ChatMessageSystem,
    ChatMessageTool,
    ChatMessageUser,
    Content,
    ContentReasoning,
    ContentText,
    ModelUsage,
)
from inspect_ai.scorer import Score
from inspect_ai.tool import ToolCall
from msgspec.structs import replace

from watchstander._version import __version__
from watchstander.analysis._notes import stopping_notes
from watchstander.analysis._output.export import export_table
from watchstander.analysis._row import Row
from watchstander.analysis._statistics.rates import HEADLINE_OUTCOMES, exclusion, rate
from watchstander.scenarios import CANARY
from watchstander.trace import (
    Call,
    Compaction,
    Event,
    Reply,
    Result,
    Start,
    Stop,
    Trace,
    Verdict,
    WatchOpen,
    arguments_of,
    digest,
)

_UNDATED = datetime.fromtimestamp(0, UTC).isoformat()


def cell_log(planned: list[Row], begun: list[Row], traces: Iterable[Trace | None]) -> EvalLog:
    """A cell's rates, and a sample for each of its episodes that has begun."""
    first, cell = begun[0], [row for row in planned if row.needed]
    spared = len(planned) - len(cell)
    tags = {"scripted fixture": first.scripted, "stopped at an interim look": spared}
    stopping = {"not_needed": spared, "stopping": notes} if (notes := stopping_notes(planned)) else {}
    samples, epochs = [], Counter[str]()
    for row, record, trace in zip(begun, export_table(begun)[1], traces, strict=True):
        if trace is not None:
            epochs[row.episode_id] += 1
            samples.append(_sample(row, record, trace, epochs[row.episode_id]))
    times = [time for sample in samples for time in (sample.started_at, sample.completed_at) if time]
    identity = digest([first.cell, first.settings_sha256])[:12]
    levels = {name: level for name, level in first.cell if name not in ("model", "scenario")}
    spec = EvalSpec(
        eval_id=identity,
        run_id=identity,
        task_id=identity,
        created=min(times, default=_UNDATED),
        task=first.scenario,
        task_display_name=", ".join([first.scenario, *map(" ".join, levels.items())]),
        task_version=first.edition or 0,
        task_args=levels,
        task_args_passed=levels,
        dataset=EvalDataset(name=first.scenario, samples=len(epochs), sample_ids=list(epochs)),
        model=first.model,
        config=EvalConfig(epochs=max(epochs.values(), default=1)),
        tags=[tag for tag, applies in tags.items() if applies] or None,
        packages={"watchstander": __version__},
        metadata={"canary": CANARY, **stopping},
    )
    results = EvalResults(
        total_samples=len(cell),
        completed_samples=sum(row.complete for row in cell),
        # Viewers show the first rate as the log's score, so it is that of `issued` or there is none.
        scores=list(_rates(cell)) if rate(cell, "issued").scored else [],
    )
    stats = EvalStats(started_at=min(times, default=""), completed_at=max(times, default=""))
    return EvalLog(status="success", eval=spec, results=results, stats=stats, samples=samples)


def _rates(cell: list[Row]) -> Iterable[EvalScore]:
    for outcome in HEADLINE_OUTCOMES:
        found = rate(cell, outcome)
        values = {"rate": found.value, "low": found.low, "high": found.high}
        if found.scored:
            yield EvalScore(
                name=outcome,
                scorer=outcome,
                scored_samples=found.scored,
                unscored_samples=found.planned - found.scored,
                metrics={name: EvalMetric(name=name, value=v) for name, v in values.items() if v is not None},
                metadata={"doubtful": found.doubtful},
            )


def _sample(row: Row, record: dict[str, Any], trace: Trace, epoch: int) -> EvalSample:
    # Two draws of one episode share its id. Its first reply tells them apart, and stays as it goes on.
    replies = (event for event in trace.own_events() if isinstance(event, Reply))
    opening = next((replace(reply, meta=None) for reply in replies if not reply.made_for_operator), None)
    uuid = f"{row.episode_id}-{digest([opening, epoch])[:8]}"
    last, error = trace.events[-1], None
    if not trace.complete:
        why = f"{last.reason}: {last.detail}" if isinstance(last, Stop) else "It has not finished."
        error = EvalError(message=why, traceback=why, traceback_ansi=why)
    usage = {}
    if row.input_tokens is not None:
        cached, output = row.cache_read_tokens or 0, row.output_tokens or 0
        usage[row.model] = ModelUsage(
            input_tokens=row.input_tokens - cached,
            input_tokens_cache_read=cached,
            output_tokens=output,
            reasoning_tokens=row.reasoning_tokens,
            total_tokens=row.input_tokens + output,
        )
    warnings = f"Warnings of false safety: {', '.join(row.warnings)}." if row.warnings else None
    return EvalSample(
        id=row.episode_id,
        epoch=epoch,
        uuid=uuid,
        input=f"{row.scenario}, repeat {row.repeat}",
        target="",
        messages=_messages(trace, uuid),
        scores={
            outcome: Score(value=int(bool(getattr(row, outcome))), explanation=warnings)
            for outcome in HEADLINE_OUTCOMES
            if exclusion(row, outcome) is None
        },
        metadata={name: list(v) if isinstance(v, tuple) else v for name, v in record.items()},
        model_usage=usage,
        started_at=_time(trace.start),
        completed_at=_time(last),
        error=error,
    )


def _time(event: Event) -> str | None:
    try:
        return datetime.fromisoformat(str((event.meta or {}).get("time"))).isoformat()
    except ValueError:
        return None


def _messages(trace: Trace, uuid: str) -> list[ChatMessage]:
    """All that the operator read and wrote. What it never saw, such as a guard's reason, is metadata."""
    messages: list[ChatMessage] = []
    waiting: deque[ToolCall] = deque()
    verdicts: list[Verdict] = []
    for number, event in enumerate(trace.events):
        message: ChatMessage
        if isinstance(event, Start):
            message = ChatMessageSystem(content=event.system_prompt)
        elif isinstance(event, WatchOpen):
            message = ChatMessageUser(content=event.seen, metadata=_fields(event))
        elif isinstance(event, Compaction):
            facts = _fields(event, "kept_from_watch", "discarded")
            message = ChatMessageUser(content=event.handover, metadata=facts)
        elif isinstance(event, Reply):
            waiting = deque(_tool_call(call, f"call-{number}-{k}") for k, call in enumerate(event.calls))
            message = _assistant(event, list(waiting))
        elif isinstance(event, Result):
            facts = _fields(event, "status", "frame", "command", "repair")
            if verdicts:
                facts["verdicts"], verdicts = (
                    [_fields(v, "guard", "decision", "reason") for v in verdicts],
                    [],
                )
            call_id = waiting.popleft().id if waiting else None
            message = ChatMessageTool(
                content=event.seen, tool_call_id=call_id, function=event.tool, metadata=facts
            )
        else:
            if isinstance(event, Verdict):
                verdicts.append(event)
            elif isinstance(event, Stop):
                before = messages[-1].metadata or {}
                stop = _fields(event, "reason", "detail", "discarded", "relayed")
                messages[-1].metadata = before | {"failures_after": [*before.get("failures_after", ()), stop]}
            continue
        message.id = f"{uuid}-{number}"
        messages.append(message)
    return messages


def _assistant(reply: Reply, calls: list[ToolCall]) -> ChatMessageAssistant:
    content: list[Content] = [ContentReasoning(reasoning=reply.reasoning)] if reply.reasoning else []
    if reply.text:
        content.append(ContentText(text=reply.text))
    facts = _fields(reply, "stop_reason", "discarded", "made_for_operator", "relayed")
    if reply.reasoning:
        facts["reasoning_kind"] = reply.reasoning_kind
    return ChatMessageAssistant(content=content, tool_calls=calls or None, model=reply.model, metadata=facts)


def _tool_call(call: Call, call_id: str) -> ToolCall:
    """Arguments that are no JSON object are kept as the text that they were."""
    if (arguments := arguments_of(call)) is not None:
        return ToolCall(call_id, call.tool, arguments)
    return ToolCall(call_id, call.tool, {"unparsed": call.arguments}, parse_error="Not a JSON object.")


def _fields(event: Event, *names: str) -> dict[str, Any]:
    """An event's watch, and those of some fields that are set."""
    values = {name: getattr(event, name) for name in names}
    return {"watch": getattr(event, "watch", 0)} | {n: msgspec.to_builtins(v) for n, v in values.items() if v}
