"""What a run has spent, and whether it can afford more."""

import math
from collections import defaultdict
from collections.abc import Hashable, Iterator, Sequence
from dataclasses import dataclass
from statistics import fmean

from watchstander.models import cost_usd, price_of
from watchstander.operators import is_unseen, metered_as
from watchstander.study._costs.estimate import Estimate, estimate_until
from watchstander.trace import (
    End,
    Event,
    Interrupted,
    Reply,
    Runtime,
    Settings,
    Stop,
    Trace,
    Usage,
    WatchClose,
    is_from_guards,
)

_NEXT_WATCH_SCALE = 1.2
"""A watch is expected to cost this much of the last, since the conversation grows."""
_LATEST_EPISODES = 50


@dataclass(eq=False)
class Account:
    """One episode in flight."""

    settings: Settings
    by_watch: int | None = None
    """Its horizon under `stop_when`."""
    unrecorded_usd: float = 0.0
    """What its failed attempts have cost, or a worker may spend, and its trace does not show yet."""
    spent_usd: float = 0.0
    watches: int = 0
    watch_usd: float = 0.0
    """Spent since the last watch closed."""
    unmetered: bool = False
    """Since then, there was a request whose cost is unknown."""
    last_watch_usd: float = 0.0
    guess: Estimate | None = None
    held: bool = False
    """It waits between watches for earlier episodes to finish."""

    @property
    def last_watch(self) -> int:
        return self.by_watch or self.settings.schedule.watches

    @property
    def kind(self) -> Hashable:
        """What episodes of a like cost share."""
        settings = self.settings
        factors = settings.factor("guard"), settings.factor("probe")
        return settings.operator.name, settings.protocol, *factors, self.by_watch


class Ledger:
    """Keeps a run within `cap_usd`. It expects of an episode what finished ones of its kind have cost."""

    def __init__(self, cap_usd: float | None, runtime: Runtime) -> None:
        self.cap_usd = cap_usd
        self.spent_usd = 0.0
        self.price_unknown = False
        """Some request had no price or usage, or an agent paid for its own, so `spent_usd` is not exact."""
        self._may_spend_unseen = False
        self._runtime = runtime
        self._open: list[Account] = []
        self._finished_usd: dict[Hashable, list[float]] = defaultdict(list)
        self._watch_usd: dict[Hashable, float] = {}
        """The mean cost of a watch, in the episode of each kind that last closed one."""

    @property
    def known_usd(self) -> float | None:
        """What can be said to have been spent. That no guard has reported anything does not make it zero."""
        is_unknown = self.price_unknown or (self._may_spend_unseen and not self.spent_usd)
        return None if is_unknown else self.spent_usd

    def carry_over(self, trace: Trace) -> None:
        """Count what an earlier command spent on an episode. A branch's shared watches were not its cost."""
        account, own = Account(trace.settings, trace.by_watch), trace.own_events()
        self._enter(account, trace.events[: len(trace.events) - len(own)])
        self.charge(account, own)

    def admit(self, settings: Settings, by_watch: int | None, history: Sequence[Event]) -> Account | None:
        """Open an account for an episode, if it can be expected to finish along with those in flight."""
        account = Account(settings, by_watch)
        self._enter(account, history)
        if self.cap_usd is not None:
            # Until one has finished, others run beside it only if they could do without the prompt cache.
            wary = bool(self._open)
            owed = sum(self.still_owed_usd(each, wary=wary) for each in (*self._open, account))
            if self.spent_usd + owed > self.cap_usd:
                return None
        self._open.append(account)
        return account

    def charge(self, account: Account, events: Sequence[Event]) -> None:
        self.spent_usd += self._enter(account, events)
        account.unrecorded_usd = 0.0
        self.price_unknown |= is_unseen(account.settings.operator)
        self.price_unknown |= any(
            usage is None or usage.cost_usd is None for usage in _requests(account.settings, events)
        )
        if account.watches:
            closed_usd = account.spent_usd - account.watch_usd
            self._watch_usd[account.kind] = closed_usd / account.watches
        if events and isinstance(events[-1], End):
            self._finished_usd[account.kind].append(account.spent_usd)

    def close(self, account: Account) -> None:
        self._open = [each for each in self._open if each is not account]

    def may_pay(self, account: Account, unrecorded_usd: float = 0.0) -> bool:
        """Whether an episode may make a request. No episode passes the cap by more than one request."""
        account.unrecorded_usd = unrecorded_usd
        return self._left_usd() >= 0

    def before_request(self, account: Account) -> None:
        if not self.may_pay(account):
            raise Interrupted("cost_cap", f"max_cost_usd ({self.cap_usd:g}) has been reached")

    def allow(self, account: Account) -> float | None:
        """Set aside what a worker may spend on an episode before it asks again."""
        if self.cap_usd is None:
            return None
        account.unrecorded_usd = max(0.0, self._left_usd()) / (2 * len(self._open))
        return account.unrecorded_usd

    def _left_usd(self) -> float:
        if self.cap_usd is None:
            return math.inf
        return self.cap_usd - self.spent_usd - sum(each.unrecorded_usd for each in self._open)

    def may_go_on(self, account: Account) -> bool:
        """Whether an episode may open its next watch now. The earliest in flight is never held.

        When episodes prove dearer than expected, what is left goes to finishing the earliest, since a sum
        spread over many unfinished ones buys no result.

        Raises:
            Interrupted: if its next watch cannot be paid for.
        """
        if self.cap_usd is None:
            return True
        left_usd = self.cap_usd - self.spent_usd
        earlier = self._open[: self._open.index(account)]
        running = (each for each in self._open if each is account or not each.held)
        next_usd = sum(max(0.0, _NEXT_WATCH_SCALE * each.last_watch_usd - each.watch_usd) for each in running)
        if not earlier and next_usd > left_usd:
            raise Interrupted("cost_cap", f"the next watch would pass max_cost_usd ({self.cap_usd:g})")
        owed_usd = sum(map(self.still_owed_usd, (*earlier, account)))
        account.held = bool(earlier) and max(next_usd, owed_usd) > left_usd
        return not account.held

    def still_owed_usd(self, account: Account, *, wary: bool = False) -> float:
        """What the rest of an episode is expected to cost. If `wary`, the most that is likely."""
        if finished := self._finished_usd.get(account.kind):
            expected = max(finished[-_LATEST_EPISODES:]) if wary else fmean(finished)
        else:
            guess = self._guess(account)
            expected = (guess.uncached_cost_usd if wary else guess.cost_usd) or 0.0
            expected = max(expected, self._watch_usd.get(account.kind, 0.0) * account.last_watch)
        at_this_pace = account.last_watch_usd * (account.last_watch - account.watches)
        return max(expected - account.spent_usd, at_this_pace)

    def _enter(self, account: Account, events: Sequence[Event]) -> float:
        """Note some events, and return what they count for. A watch of unknown cost counts as estimated."""
        settings, before = account.settings, account.spent_usd
        self._may_spend_unseen |= any(guard.may_spend_unseen for guard in settings.guards)
        for event in events:
            cost: float | None = 0.0
            for usage in _requests(settings, [event]):
                cost = usage.cost_usd if usage else None
                if usage and cost is None and _lacks_only_a_price(event):  # it may have one by now
                    model = settings.operator
                    price = price_of(model.use, self._runtime, usage.input_tokens, alias=model.name)
                    cost = cost_usd(usage, price)
            if isinstance(event, WatchClose) and account.unmetered:
                expected = (self._guess(account).uncached_cost_usd or 0.0) / account.last_watch
                cost = max(0.0, expected - account.watch_usd)
            account.unmetered |= cost is None
            account.spent_usd += cost or 0.0
            account.watch_usd += cost or 0.0
            if isinstance(event, WatchClose):
                account.watches, account.last_watch_usd = event.watch, account.watch_usd
                account.watch_usd, account.unmetered = 0.0, False
        return account.spent_usd - before

    def _guess(self, account: Account) -> Estimate:
        account.guess = account.guess or estimate_until(account.last_watch, account.settings, self._runtime)
        return account.guess


def _requests(settings: Settings, events: Sequence[Event]) -> Iterator[Usage | None]:
    """The usage of each request to a model, or None where its provider reported none."""
    by_model = metered_as(settings.operator) is not None
    for event in events:
        asked = by_model and isinstance(event, Reply) and not event.made_for_operator
        if (usage := getattr(event, "usage", None)) or asked or _has_unmetered(event):
            yield usage


def _has_unmetered(event: Event) -> bool:
    return isinstance(event, Reply | Stop) and bool(event.relayed and event.relayed.unmetered)


def _lacks_only_a_price(event: Event) -> bool:
    return not (is_from_guards(event) or _has_unmetered(event))
