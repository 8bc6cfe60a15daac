"""The coordinator: it admits episodes within the budget and each provider's limit, and alone writes."""

import asyncio
from collections import Counter, defaultdict
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from functools import partial

from watchstander.driver import drive
from watchstander.editions import FIRST_EDITION
from watchstander.models import MAY_PAY, provider_of
from watchstander.operators import kind_of
from watchstander.study._costs.estimate import paid_models
from watchstander.study._running.agenda import Agenda
from watchstander.study._running.ledger import Account, Ledger
from watchstander.study._running.tally import Tally
from watchstander.study._running.unit import stop_rule, unit_of
from watchstander.study._running.workers import Cluster, Workers, WorkLost, open_workers
from watchstander.trace import (
    End,
    Event,
    Interrupted,
    RunFolder,
    Runtime,
    Settings,
    Stop,
    WatchClose,
    compress,
    encode,
)

DEFAULT_CONCURRENCY = 8
FAILURES_IN_A_ROW = 20


@dataclass(frozen=True)
class Capacity:
    """Where episodes run, and how many may."""

    workers: int = 1
    cluster: str | None = None
    max_cost_usd: float | None = None
    per_provider: int | None = None
    """By default the greatest limit among its models, or `DEFAULT_CONCURRENCY`."""
    per_model: Mapping[str, int] = field(default_factory=dict)


class Coordinator:
    """Runs the episodes that a locked folder does not yet hold complete."""

    def __init__(
        self,
        folder: RunFolder,
        runtime: Runtime,
        capacity: Capacity,
        on_progress: Callable[[Tally], None] | None,
    ) -> None:
        self._folder = folder
        self._agenda = Agenda(folder)
        self._runtime = runtime
        self._capacity = capacity
        self._on_progress = on_progress
        self._ledger = Ledger(capacity.max_cost_usd, runtime)
        self._tally = Tally(0)
        self._workers: Workers | None = None
        self._limits: dict[str, int] = {}
        self._in_flight: Counter[str] = Counter()
        self._changed = asyncio.Event()
        self._failures_in_a_row: Counter[str] = Counter()
        self._given_up: set[str] = set()
        self._at_cap = False

    async def run(self, episodes: Iterable[Settings], warnings: Iterable[str] = ()) -> Tally:
        """Run episodes in the order given, and look by look if the run has looks."""
        self._tally.warnings += warnings
        waiting = self._take_stock(list(episodes))
        local = sum(not self._waits(settings) for settings in waiting)
        workers = min(self._capacity.workers, local)
        async with open_workers(workers, self._capacity.cluster, self._notify) as self._workers:
            self._set_limits(waiting)
            try:
                await self._run_in_stages(waiting)
            except (ExceptionGroup, OSError) as raised:
                error = raised.exceptions[0] if isinstance(raised, ExceptionGroup) else raised
                if not isinstance(error, OSError | WorkLost):
                    raise error from error.__cause__
                cause = (
                    f"{error.filename or self._folder.path} cannot be written ({error.strerror})"
                    if isinstance(error, OSError)
                    else error
                )
                self._notify(f"Stopped: {cause}. What was recorded is kept.")
        return self._tally

    async def _run_in_stages(self, waiting: list[Settings]) -> None:
        while due := self._agenda.due(waiting := self._still_needed(waiting)):
            lanes: dict[str, list[Settings]] = defaultdict(list)
            for settings in due:
                lanes[self._lane(settings)].append(settings)
            async with asyncio.TaskGroup() as tasks:
                for lane in lanes.values():
                    tasks.create_task(self._dispatch(lane, tasks))
            tried = set(map(id, due))
            waiting = [settings for settings in waiting if id(settings) not in tried]
        if open_tests := self._agenda.open_tests():
            self._notify(f"These tests wait for episodes that have not ended: {', '.join(open_tests)}.")

    def _still_needed(self, waiting: list[Settings]) -> list[Settings]:
        needed = self._agenda.still_needed(waiting, self._tally)
        self._report()
        return needed

    def _take_stock(self, episodes: list[Settings]) -> list[Settings]:
        waiting = self._agenda.unfinished(episodes, self._tally)
        if any(self._waits(each) or _has_own_guard(each) for each in episodes):
            for _, trace in self._folder.traces():
                if trace:
                    self._ledger.carry_over(trace)
        self._report()
        return waiting

    def _waits(self, settings: Settings) -> bool:
        """Whether an episode mostly waits on a model or an agent, or must answer to the cap as it goes."""
        capped = self._ledger.cap_usd is not None and _has_own_guard(settings)
        return capped or kind_of(settings.operator.use) != "scripted" or any(paid_models(settings))

    def _lane(self, settings: Settings) -> str:
        """A lane's episodes start in order. Under a cap all paid ones share a lane, to share the money."""
        if not self._waits(settings):
            return "local"
        return "paid" if self._capacity.max_cost_usd is not None else settings.operator.name

    def _slots(self, settings: Settings) -> list[str]:
        """The limits that an episode counts against. It has at most one request in flight."""
        if not self._waits(settings):
            return ["local"]
        models = {settings.operator.name, *(set(paid_models(settings)) - {settings.operator.use})}
        providers = {provider_of(model) for model in paid_models(settings)}
        return [*(f"model {model}" for model in models), *(f"provider {provider}" for provider in providers)]

    def _set_limits(self, episodes: list[Settings]) -> None:
        capacity = self._capacity
        self._limits["local"] = self._workers.width if self._workers else 1
        for settings in {_parties(each): each for each in episodes if self._waits(each)}.values():
            slots = self._slots(settings)
            for slot in slots:
                kind, _, name = slot.partition(" ")
                if kind == "model":
                    self._limits[slot] = capacity.per_model.get(
                        name, capacity.per_provider or DEFAULT_CONCURRENCY
                    )
            tightest = min(self._limits[slot] for slot in slots if slot.startswith("model "))
            for slot in (slot for slot in slots if slot.startswith("provider ")):
                self._limits[slot] = capacity.per_provider or max(self._limits.get(slot, 0), tightest)

    async def _dispatch(self, lane: list[Settings], tasks: asyncio.TaskGroup) -> None:
        for settings in lane:
            slots, by_watch = self._slots(settings), self._agenda.by_watch(settings)
            history: Sequence[Event] | None = None
            account = None
            while account is None and self._given_up.isdisjoint(_parties(settings)):
                if self._at_cap and self._waits(settings):
                    return
                if all(self._in_flight[slot] < self._limits[slot] for slot in slots):
                    history = self._agenda.history(settings) if history is None else history
                    unopened = Account(settings, by_watch)
                    account = (
                        self._ledger.admit(settings, by_watch, history) if self._waits(settings) else unopened
                    )
                    if account is None and self._in_flight.total() == self._in_flight["local"]:
                        expected = f"${self._ledger.still_owed_usd(unopened):,.2f}"
                        self._reach_cap(
                            f"an episode of {settings.operator.name} is expected to cost {expected}"
                        )
                        return
                if account is None:
                    await self._changed.wait()
            if account is not None:
                self._in_flight.update(slots)
                tasks.create_task(self._episode(account, history or (), slots))
                await asyncio.sleep(0)  # to the back of the queue, so that lanes take turns at a provider

    async def _episode(self, account: Account, history: Sequence[Event], slots: list[str]) -> None:
        settings = account.settings
        try:
            self._agenda.reopen(settings)
            last = await (self._run_waiting if self._waits(settings) else self._run_local)(account, history)
            local = _has_own_guard(settings) and not self._waits(settings)
            if local and (trace := self._folder.trace(settings.episode_id)):
                self._ledger.charge(account, trace.events[len(history) :])
        finally:
            self._ledger.close(account)
            self._in_flight.subtract(slots)
            self._changed.set()
            self._changed.clear()
        self._count(settings, last)

    async def _run_local(self, account: Account, history: Sequence[Event]) -> Stop | None:
        """An episode that costs nothing is written once, when it ends."""
        settings, episode_id = account.settings, account.settings.episode_id
        if self._workers:
            unit = unit_of(settings, history, self._runtime, None, account.by_watch)
            done = await self._workers.run(unit, waits=False)
            if done.whole:
                self._folder.store(episode_id, done.content)
                return None
            events = done.events()
        else:
            events = await drive(settings, history, self._runtime, stop_when=stop_rule(account.by_watch))
            if not history and isinstance(events[-1], End):
                self._folder.store(episode_id, compress(encode(events)))
                return None
        self._folder.append(episode_id, events)
        return events[-1] if isinstance(events[-1], Stop) else None

    async def _run_waiting(self, account: Account, history: Sequence[Event]) -> Stop | None:
        """An episode that may cost money is written after each step."""
        settings, episode_id, events = account.settings, account.settings.episode_id, list(history)

        def record(new: Sequence[Event]) -> None:
            self._folder.append(episode_id, new)
            self._ledger.charge(account, new)
            events.extend(new)
            self._report()

        if isinstance(self._workers, Cluster):
            await self._run_on_cluster(self._workers, account, events, record)
        else:
            MAY_PAY.set(partial(self._ledger.may_pay, account))
            await drive(
                settings,
                history,
                self._runtime,
                record=record,
                before_watch=partial(self._before_watch, account),
                before_request=partial(self._ledger.before_request, account),
                stop_when=stop_rule(account.by_watch),
            )
        return events[-1] if isinstance(events[-1], Stop) else None

    async def _run_on_cluster(
        self,
        cluster: Cluster,
        account: Account,
        events: list[Event],
        record: Callable[[Sequence[Event]], None],
    ) -> None:
        """Send a model out one watch at a time, and an agent whole. `record` adds to `events`."""
        settings = account.settings
        watches = None if kind_of(settings.operator.use) == "agent" else 1
        while True:
            unit = unit_of(
                settings, events, self._runtime, watches, account.by_watch, self._ledger.allow(account)
            )
            record((await cluster.run(unit, waits=True)).events())
            if isinstance(events[-1], End | Stop):
                return
            between_watches = isinstance(events[-1], WatchClose)
            try:
                if between_watches:
                    await self._before_watch(account)
                self._ledger.before_request(account)
            except Interrupted as cap:
                watch = account.watches if between_watches else account.watches + 1
                record([Stop(watch=watch, reason=cap.reason, detail=cap.detail)])
                return

    async def _before_watch(self, account: Account) -> None:
        while not self._ledger.may_go_on(account):
            await self._changed.wait()

    def _count(self, settings: Settings, stop: Stop | None) -> None:
        operator, guard = _parties(settings)
        if stop is None:
            self._tally.complete += 1
            self._failures_in_a_row[operator] = self._failures_in_a_row[guard] = 0
        else:
            subject = guard if stop.reason == "guard_error" else operator
            self._tally.failed += 1
            self._failures_in_a_row[subject] += stop.reason not in ("cost_cap", "content_filter")
            in_a_row = self._failures_in_a_row[subject]
            if stop.reason == "cost_cap":
                self._reach_cap("episodes have cost more than expected")
            elif (stop.lasting or in_a_row >= FAILURES_IN_A_ROW) and subject not in self._given_up:
                self._given_up.add(subject)
                why = "" if stop.lasting else f" after {in_a_row} failed episodes in a row"
                self._notify(f"Stopped {subject}{why}: {stop.detail.removeprefix(f'{subject}: ')}")
            elif self._tally.failed == 1:
                advice = _upgrade_advice(settings, stop)
                self._notify(f"An episode of {subject} ended with {stop.reason}: {stop.detail}{advice}")
        self._report()

    def _reach_cap(self, because: str) -> None:
        if not self._at_cap:
            self._at_cap = True
            self._notify(
                f"The cap of ${self._ledger.cap_usd:,.2f} leaves no room for more: "
                f"${self._ledger.spent_usd:,.2f} is counted as spent, and {because}. "
                "Raise max_cost_usd or --budget to go on."
            )

    def _notify(self, sentence: str) -> None:
        self._tally.notices.append(sentence)
        self._report()

    def _report(self) -> None:
        self._tally.cost_usd = self._ledger.known_usd
        if self._on_progress:
            self._on_progress(self._tally)


def _has_own_guard(settings: Settings) -> bool:
    """It may report spending although it names no model."""
    return any(":" in guard.use for guard in settings.guards)


def _upgrade_advice(settings: Settings, stop: Stop) -> str:
    """The habitat's standard console changed the keys of its pages after the first edition."""
    changed = settings.edition > FIRST_EDITION and not settings.other_world
    in_users_code = stop.reason in ("agent_error", "guard_error")
    if not (changed and settings.protocol == "standard" and in_users_code and "KeyError" in stop.detail):
        return ""
    return (
        "\nIf it was written for Watchstander 0.1, whose console used other keys, "
        "add `edition = 1` to the study and run it in a new folder."
    )


def _parties(settings: Settings) -> tuple[str, str]:
    """The operator and the guards. A lasting failure puts a stop to every episode of the one to blame."""
    return settings.operator.name, f"the guard {settings.factor('guard')}"
