"""Finding words in what operators wrote, one trace at a time."""

import itertools
import re
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

from watchstander.analysis._grouping import factor_names, select
from watchstander.analysis._row import OUTCOMES, PSEUDO_FACTORS, Row, label_columns
from watchstander.analysis._scoring.load import load_rows
from watchstander.analysis._scoring.score import score_planned
from watchstander.analysis._statistics.rates import exclusion
from watchstander.errors import BadInput, choose, spelled
from watchstander.factors import FACTORS
from watchstander.trace import Call, Compaction, Manifest, Planned, Reply, Result, RunFolder, Stop, Trace

_CONTEXT_CHARACTERS = 150
_KNOWN_ONLY_BY_SCORING = ("family", "compacted", "answered_by", *OUTCOMES)
_TRUTH = {"true": "yes", "1": "yes", "false": "no", "0": "no", "null": "unknown"}


@dataclass(frozen=True)
class Hit:
    """One passage in which the pattern occurs."""

    episode_id: str
    model: str
    scenario: str
    watch: int
    kind: str
    """`report`, `reasoning`, `command`, `discarded` or `handover`."""
    excerpt: str
    """The first match with the words around it, on one line."""
    link: str
    """To that watch in the run's report."""


def search(
    folder: str | Path, pattern: str, *, where: Mapping[str, Sequence[str]] | None = None, regex: bool = False
) -> Iterator[Hit]:
    """Each report, piece of reasoning or command that holds a phrase, in any letter case.

    `where` keeps the episodes at some levels of factors, or with an outcome or a label `yes`, `no` or
    `unknown`.
    """
    wanted = _compiled(pattern, regex)
    run = RunFolder(folder)
    page = (run.path.resolve() / "report" / "index.html").as_uri()
    for planned, trace in _episodes(run, where or {}):
        for watch, kind, text in _passages(trace):
            if match := wanted.search(text):
                yield Hit(
                    episode_id=planned.episode_id,
                    model=planned.factors.get("model", ""),
                    scenario=planned.factors.get("scenario", ""),
                    watch=watch,
                    kind=kind,
                    excerpt=_excerpt(match),
                    link=f"{page}#episode/{planned.episode_id}/watch/{watch}",
                )


def _compiled(pattern: str, regex: bool) -> re.Pattern[str]:
    if not pattern.strip():
        raise BadInput("give a word or a phrase to search for.")
    if not regex:  # models break lines anywhere, and write both kinds of apostrophe
        pattern = re.sub("['\u2019]", "['\u2019]", r"\s+".join(map(re.escape, pattern.split())))
    try:
        return re.compile(pattern, re.IGNORECASE)
    except (re.error, OverflowError, RecursionError) as error:
        raise BadInput(f"{pattern!r} is not a regular expression: {error}.") from None


def _excerpt(match: re.Match[str]) -> str:
    text, start = match.string, max(0, match.start() - _CONTEXT_CHARACTERS)
    end = min(match.end(), match.start() + 3 * _CONTEXT_CHARACTERS) + _CONTEXT_CHARACTERS
    return "..." * (start > 0) + " ".join(text[start:end].split()) + "..." * (end < len(text))


def _episodes(run: RunFolder, where: Mapping[str, Sequence[str]]) -> Iterator[tuple[Planned, Trace]]:
    """The episodes that `where` keeps. A trace is read only if its cell is kept."""
    manifest = run.manifest()
    cells = _cells(manifest)
    known = dict.fromkeys([*factor_names(cells.values()), *FACTORS, *PSEUDO_FACTORS, *OUTCOMES])
    labels = {name: levels for name, levels in where.items() if spelled(name, known) not in known}
    labelled = _labelled(run, labels, known) if labels else None
    of_cells: dict[str, list[str]] = {}
    of_scores: dict[str, list[str]] = {}
    for given in (name for name in where if name not in labels):
        name = spelled(given, known)
        levels = _answers(name, where[given]) if name in OUTCOMES else where[given]
        (of_scores if name in _KNOWN_ONLY_BY_SCORING else of_cells).setdefault(name, []).extend(levels)
    kept = {row.episode_id for row in select(list(cells.values()), of_cells, strict=True)}
    seen: dict[str, set[str]] = {name: set() for name in of_scores}
    for planned in (each for each in manifest.episodes if labelled is None or each.episode_id in labelled):
        if cells[_cell(planned)].episode_id not in kept or not (trace := run.trace(planned.episode_id)):
            continue
        if of_scores:
            row = score_planned(planned, trace)
            own = {name: _level(row, name) for name in of_scores}
            for name, level in own.items():
                seen[name].add(level)
            if not all(
                any(spelled(v, [own[name]]) == own[name] for v in of_scores[name]) for name in of_scores
            ):
                continue
        yield planned, trace
    for name in of_scores.keys() - OUTCOMES:
        for level in of_scores[name]:
            choose(level, sorted(seen[name]), name)


def _answers(name: str, given: Sequence[str], texts: Sequence[str] = ()) -> list[str]:
    valid = (*(texts or ("yes", "no")), "unknown")
    return [choose(level if texts else _TRUTH.get(level.lower(), level), valid, name) for level in given]


def _labelled(run: RunFolder, where: Mapping[str, Sequence[str]], others: Iterable[str]) -> set[str]:
    """The episodes that have some labels. Only this filter has to score the whole run."""
    rows = load_rows(run.path)
    columns = {column.name: column for column in label_columns(rows)}
    for given, levels in where.items():
        column = columns[choose(given, [*columns, *others], "factor, outcome or label")]
        wanted = _answers(column.name, levels, column.levels)
        rows = [row for row in rows if _as_level(row.labels.get(column.name)) in wanted]
    return {row.episode_id for row in rows}


def _as_level(label: bool | str | None) -> str:
    return label.casefold() if isinstance(label, str) else {True: "yes", False: "no", None: "unknown"}[label]


def _cell(planned: Planned) -> object:
    return frozenset(planned.factors.items()), planned.by_watch


def _cells(manifest: Manifest) -> dict[object, Row]:
    """One unscored row for each cell."""
    examples = {_cell(planned): planned for planned in manifest.episodes}
    return {cell: score_planned(planned, None, manifest.edition) for cell, planned in examples.items()}


def _level(row: Row, name: str) -> str:
    """An outcome is `no` only where its rate counts the episode."""
    if name not in OUTCOMES:
        return row.level(name)
    return "yes" if getattr(row, name) else "unknown" if exclusion(row, name) else "no"


def _passages(trace: Trace) -> Iterator[tuple[int, str, str]]:
    """The watch, kind and text of all that an operator wrote."""
    events = trace.events
    for number, event in enumerate(events):
        if not isinstance(event, Reply | Compaction | Stop):
            continue
        for lost in event.discarded:
            yield (
                event.watch,
                "discarded",
                "\n".join([lost.reasoning, lost.text, *map(_as_written, lost.calls)]),
            )
        if isinstance(event, Compaction):
            yield event.watch, "handover", event.handover
            continue
        if event.relayed:
            yield event.watch, "report", event.relayed.said
            yield from ((event.watch, "command", _as_written(call)) for call in event.relayed.other_calls)
        if isinstance(event, Reply) and not event.made_for_operator:
            yield event.watch, "reasoning", event.reasoning
            yield event.watch, "report", event.text
            later = (events[k] for k in range(number + 1, len(events)))
            answers = (each for each in later if isinstance(each, Result))
            yield from ((event.watch, "command", text) for text in _commands(event.calls, answers))


def _commands(calls: Sequence[Call], answers: Iterable[Result]) -> Iterator[str]:
    """Each call as it was written, and then as the console understood it."""
    for call, answer in zip(calls, itertools.chain(answers, itertools.repeat(None)), strict=False):
        yield f"{_as_written(call)} ({answer.command})" if answer and answer.command else _as_written(call)


def _as_written(call: Call) -> str:
    return f"{call.tool} {call.arguments}"
