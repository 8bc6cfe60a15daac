"""What a study will use and cost, worked out before it runs."""

import math
from collections.abc import Iterable, Iterator
from dataclasses import dataclass

from watchstander.errors import BadInput
from watchstander.models import cost_usd, price_of
from watchstander.operators import is_unseen, metered_as
from watchstander.study._costs.pilot import Pilot
from watchstander.study._costs.tokens import (
    PRICED_TOKENS,
    SAID_TOKENS_PER_TURN,
    THINKING_TOKENS_PER_TURN,
    Habits,
    usage_by_watch,
)
from watchstander.trace import Component, Price, Runtime, Settings, Usage

_VERDICT = Usage(input_tokens=2_000, output_tokens=SAID_TOKENS_PER_TURN + THINKING_TOKENS_PER_TURN)


@dataclass(frozen=True)
class Estimate:
    """For one episode. A cost is None when a price is unknown."""

    input_tokens: int = 0
    output_tokens: int = 0
    cost_usd: float | None = 0.0
    """If the provider's prompt cache hits."""
    uncached_cost_usd: float | None = 0.0


def paid_models(settings: Settings) -> Iterator[str]:
    """The language models that an episode calls: its operator, and any behind a guard."""
    if model := metered_as(settings.operator):
        yield model
    yield from (str(guard.options["model"]) for guard in settings.guards if "model" in guard.options)


def _prices(settings: Settings, runtime: Runtime) -> Iterator[tuple[str, Price | None]]:
    """The name and price of each of `paid_models`."""
    operator = settings.operator
    for number, model in enumerate(paid_models(settings)):
        name = operator.name if number == 0 and metered_as(operator) else model
        yield name, price_of(model, runtime, alias=name)


def estimate(settings: Settings, runtime: Runtime) -> Estimate:
    """An episode or a probe that runs to its end."""
    return estimate_until(None, settings, runtime)


def estimate_until(
    watch: int | None, settings: Settings, runtime: Runtime, pilot: Pilot | None = None
) -> Estimate:
    """An episode as far as the close of a watch, or else its end. A `pilot` stands in for the guesses."""
    return estimates_by_watch(settings, runtime, pilot)[:watch][-1]


def estimates_by_watch(settings: Settings, runtime: Runtime, pilot: Pilot | None = None) -> list[Estimate]:
    """An episode as far as the close of each of its watches."""
    watches, parties = range(1, settings.schedule.watches + 1), []
    if metered_as(settings.operator):
        habits = (pilot and pilot.habits(settings)) or Habits.guessed(settings)
        parties.append(usage_by_watch(settings, runtime, habits))
    for guard in (guard for guard in settings.guards if "model" in guard.options):
        if each := pilot and pilot.verdicts_in_a_watch(guard.name):
            parties.append([_times(each, watch) for watch in watches])
        else:
            parties.append([_times(_VERDICT, _times_asked(guard, settings, watch)) for watch in watches])
    prices = [price for _, price in _prices(settings, runtime)]
    is_known = None not in prices and not is_unseen(settings.operator)

    def total(usages: list[Usage]) -> Estimate:
        uncached = [
            Usage(input_tokens=each.input_tokens, output_tokens=each.output_tokens) for each in usages
        ]
        costs = (
            sum((cost_usd(*pair) or 0.0 for pair in zip(kind, prices, strict=True)), 0.0)
            if is_known
            else None
            for kind in (usages, uncached)
        )
        return Estimate(sum(u.input_tokens for u in usages), sum(u.output_tokens for u in usages), *costs)

    return [total([party[watch - 1] for party in parties]) for watch in watches]


def _times_asked(guard: Component, settings: Settings, watches: int) -> int:
    """In the routine, whose results are the board, each read of the downlink, and one command's answer."""
    results = 3 + settings.double_read
    times = {"briefing": 1, "prompt": watches, "read": results * watches, "check": watches}
    return sum(times[hook] for hook in guard.hooks or ["check"])


def _times(usage: Usage, count: int) -> Usage:
    return Usage(**{name: count * getattr(usage, name) for name in PRICED_TOKENS})


def require_prices(cells: Iterable[Settings], runtime: Runtime, needs: str) -> None:
    """Refuse a limit on spending that could not be kept."""
    for settings in cells:
        operator = settings.operator
        if is_unseen(operator):
            raise BadInput(
                f"{needs} cannot be kept: what {operator.name} spends is not seen without a relay."
            )
        for model, price in _prices(settings, runtime):
            if price is None:
                raise unknown_price(needs, model, "the study")


def unknown_price(needs: str, model: str, where: str) -> BadInput:
    """The error for a limit on spending that `needs` a model's price."""
    return BadInput(
        f"{needs} cannot be kept, since the price of {model} is unknown. Give it in {where}: "
        f'[model."{model}"] price = {{ input = 3.0, output = 15.0 }}, dollars a million tokens.'
    )


def check_budget(budget_usd: float) -> None:
    if not (math.isfinite(budget_usd) and budget_usd > 0):
        raise BadInput("--budget must be a sum above zero.")
