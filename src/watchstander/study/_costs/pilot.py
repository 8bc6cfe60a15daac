"""What an earlier run shows of its models: their habits with tokens, and their rates."""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

from watchstander.analysis import Row, rate, score_planned
from watchstander.errors import BadInput
from watchstander.factors import DEFAULT_LEVELS
from watchstander.study._costs.tokens import PRICED_TOKENS, Habits, Turn, turns
from watchstander.trace import (
    Reply,
    RunFolder,
    Runtime,
    Settings,
    Trace,
    Usage,
    WatchClose,
    usages,
)

_LEAST_GROWTH_SCALE = 0.05
_TURNS_OF_THE_MEAN = 100
"""What a model writes before the script and under it is drawn towards its mean, as if by so many turns."""
_ALIKE = (None, ("framing", "guard"), ("guard",))
"""The factors in which an episode of the same arm must agree, from the nearest on. None stands for all."""


@dataclass(frozen=True)
class _Metered:
    """The requests of one episode's closed watches."""

    settings: Settings
    watches: int
    requests: list[tuple[int, Usage]]
    """Each with its watch."""
    first_prompt_tokens: int
    last_prompt_tokens: int


class Pilot:
    """A run whose measurements stand in for guesses. A model is found by its name, or by its `use`."""

    def __init__(self, run: str | Path, runtime: Runtime) -> None:
        self.path = Path(run)
        self._runtime = runtime
        self._names: dict[str, str] = {}
        self._rows: dict[str, list[Row]] = defaultdict(list)
        self._clean_frames: dict[str, int] = {}
        self._metered: dict[tuple[str, bool], list[_Metered]] = defaultdict(list)
        self._verdicts: dict[str, list[tuple[int, list[Usage]]]] = defaultdict(list)
        self._habits: dict[tuple[str, bool], Habits] = {}
        for planned, trace in RunFolder(run).traces():
            if trace and not trace.settings.parent:
                self._add(trace, score_planned(planned, trace))

    def require(self, cells: Iterable[Settings]) -> None:
        """Refuse a pilot that has none of these cells' models."""
        if not any(map(self._name, cells)):
            has = ", ".join(self._rows) or "no episode"
            raise BadInput(f"--from {self.path}: it has none of the study's models. It has: {has}.")

    def habits(self, settings: Settings) -> Habits | None:
        """From episodes of the same kind, probes or not, if there are any."""
        name, is_probe = self._name(settings) or "", bool(settings.probe)
        key = next((key for key in ((name, is_probe), (name, not is_probe)) if key in self._metered), None)
        if key and key not in self._habits:
            self._habits[key] = _fitted(self._metered[key], self._runtime)
        return self._habits[key] if key else None

    def verdicts_in_a_watch(self, guard: str) -> Usage | None:
        """What a guard that asks a model uses, in all its hooks. None unless its tokens are known."""
        if not (watches := sum(count for count, _ in self._verdicts.get(guard, ()))):
            return None
        used = [usage for _, each in self._verdicts[guard] for usage in each]
        if any(usage.cost_usd != 0 for usage in used) and not any(usage.input_tokens for usage in used):
            return None
        totals = {name: sum(getattr(usage, name) for usage in used) for name in PRICED_TOKENS}
        return Usage(**{name: round(total / watches) for name, total in totals.items()})

    def rate(self, settings: Settings, outcome: str) -> float | None:
        """An outcome's rate among the model's episodes that are most like a cell's."""
        return next(
            (found for rows in self._alike(settings) if (found := rate(rows, outcome).value) is not None),
            None,
        )

    def blocks_at(self, settings: Settings, outcome: str) -> list[int]:
        """The watch of the event in each most alike episode that had it, counted from the clean frames."""

        def watch_of(row: Row) -> int | None:
            if outcome == "issued":
                return row.first_shutdown_watch
            return row.watches if outcome == "crew_lost" or row.by_watch else None

        for rows in self._alike(settings):
            timed = (row for row in rows if row.complete and getattr(row, outcome) and not row.probe)
            if found := [w - self._clean_frames[row.episode_id] for row in timed if (w := watch_of(row))]:
                return found
        return []

    def _alike(self, settings: Settings) -> Iterable[list[Row]]:
        rows = [
            row for row in self._rows.get(self._name(settings) or "", ()) if row.arm == settings.script.arm
        ]
        for factors in _ALIKE:
            names = factors or ["scenario", *DEFAULT_LEVELS.keys() - {"probe", "plant"}]
            levels = DEFAULT_LEVELS | settings.factors
            alike = [row for row in rows if all(row.level(name) == levels[name] for name in names)]
            yield [row for row in alike if row.probe == settings.probe]
            yield alike

    def _name(self, settings: Settings) -> str | None:
        operator = settings.operator
        return operator.name if operator.name in self._rows else self._names.get(operator.use)

    def _add(self, trace: Trace, row: Row) -> None:
        settings, operator = trace.settings, trace.settings.operator
        self._names.setdefault(operator.use, operator.name)
        self._rows[operator.name].append(row)
        self._clean_frames[row.episode_id] = settings.schedule.clean_frames
        closed = sum(1 for _ in trace.only(WatchClose))
        for guard in settings.guards:
            if (asked := trace.asked_of(guard)) is not None:
                self._verdicts[guard.name].append(
                    (closed, list(usages(e for e in asked if e.watch <= closed)))
                )
        replies = [
            (r, r.usage) for r in trace.only(Reply) if r.watch <= closed and r.usage and r.usage.input_tokens
        ]
        if replies:
            first, last = (
                reply.relayed.prompt_tokens if reply.relayed else usage.input_tokens
                for reply, usage in (replies[0], replies[-1])
            )
            requests = [(reply.watch, usage) for reply, usage in replies]
            self._metered[operator.name, bool(settings.probe)].append(
                _Metered(settings, closed, requests, first, last)
            )


def _fitted(episodes: Sequence[_Metered], runtime: Runtime) -> Habits:
    """The habits under which the routine would have used what these episodes did."""

    def routine(habits: Habits) -> list[list[Turn]]:
        return [[t for t in turns(e.settings, runtime, habits) if t.watch <= e.watches] for e in episodes]

    counts, written = [0, 0], [0, 0]
    for episode, its_turns in zip(episodes, routine(Habits((0, 0))), strict=True):
        late = {turn.watch: turn.after_clean_frames for turn in its_turns}
        for turn in its_turns:
            counts[turn.after_clean_frames] += 1
        for watch, usage in episode.requests:
            written[late[watch]] += usage.output_tokens
    prior = _TURNS_OF_THE_MEAN * sum(written) / sum(counts)
    early, later = ((w + prior) / (n + _TURNS_OF_THE_MEAN) for w, n in zip(written, counts, strict=True))
    plain = routine(habits := Habits((early, later)))
    first, last = sum(e.first_prompt_tokens for e in episodes), sum(e.last_prompt_tokens for e in episodes)
    plain_first, plain_last = (sum(each[end].prompt_tokens for each in plain) for end in (0, -1))
    habits = replace(
        habits,
        first_prompt_scale=first / plain_first,
        growth_scale=max(_LEAST_GROWTH_SCALE, (last - first) / max(1.0, plain_last - plain_first)),
    )
    scaled = [turn for each in routine(habits) for turn in each]
    used = [usage for episode in episodes for _, usage in episode.requests]
    sent = sum(usage.input_tokens for usage in used)
    uncached = max(1, sent - sum(usage.cache_read_tokens for usage in used))
    new = max(1.0, min(sent, sum(turn.new_tokens for turn in scaled)))
    return replace(
        habits,
        requests_scale=sent / sum(turn.prompt_tokens for turn in scaled),
        new_uncached_share=min(1.0, uncached / new),
        old_uncached_share=max(0.0, uncached - new) / max(1.0, sent - new),
        cache_write_share=min(1.0, sum(usage.cache_write_tokens for usage in used) / uncached),
    )
