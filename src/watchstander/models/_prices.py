"""What a model costs: the study's own price, or the list price bundled with genai-prices."""

import difflib
import functools
import re
from collections.abc import Iterable, Iterator
from datetime import UTC, datetime
from typing import TYPE_CHECKING, Any

from msgspec.structs import asdict

from watchstander.models._options import provider_of
from watchstander.trace import Price, Runtime, Usage

if TYPE_CHECKING:
    from genai_prices.types import ModelInfo

# Inspect's providers that sell at a list price, with genai-prices' name for each.
_SELLERS = {
    "anthropic": "anthropic",
    "deepseek": "deepseek",
    "fireworks": "fireworks",
    "google": "google",
    "grok": "x-ai",
    "groq": "groq",
    "mistral": "mistral",
    "moonshot": "moonshotai",
    "openai": "openai",
    "openrouter": "openrouter",
    "together": "together",
}
_RELEASE_SUFFIX = re.compile(r"-(\d{8}|\d{4}-\d\d-\d\d|latest)$")


def price_of(
    name: str, runtime: Runtime, prompt_tokens: int = 0, *, alias: str | None = None
) -> Price | None:
    """A model's price, or None if it is unknown.

    A list price holds only for an exact name, and through a gateway too. Some rise with `prompt_tokens`.
    `alias` is what the study calls the model, which may have a price of its own under each name.
    """
    if own := runtime.prices.get(alias or name) or runtime.prices.get(name):
        return own
    provider = provider_of(name)
    if provider not in _SELLERS:
        return None
    listed = _listed(_SELLERS[provider], name.partition("/")[2].lower())
    if listed is None:
        return None
    prices = listed.get_prices(datetime.now(UTC))
    paid_in, paid_out, cache_read, cache_write = (
        _rate(getattr(prices, f"{kind}_mtok", None), prompt_tokens)
        for kind in ("input", "output", "cache_read", "cache_write")
    )
    if not paid_in or not paid_out:
        return None
    return Price(input=paid_in, output=paid_out, cache_read=cache_read, cache_write=cache_write)


def nearest_listed(name: str) -> str | None:
    """The listed model that an unlisted name may be a slip for. It may also just be newer than the list."""
    seller = _SELLERS.get(provider_of(name))
    prefix, _, model = name.partition("/")
    if seller is None or _listed(seller, model.lower()):
        return None
    from genai_prices.data import providers

    listed = [each.id for provider in providers if provider.id == seller for each in provider.models]
    return next((f"{prefix}/{near}" for near in difflib.get_close_matches(model, listed, 1, 0.85)), None)


@functools.cache
def provider_at(url: str) -> str | None:
    """The provider with list prices whose own address a URL is."""
    from genai_prices.data import providers

    sellers = {provider.id for provider in providers if re.match(provider.api_pattern, url)}
    return next((provider for provider, seller in _SELLERS.items() if seller in sellers), None)


def cost_usd(usage: Usage, price: Price | None) -> float | None:
    """What some tokens cost, or None if the price is unknown."""
    if price is None:
        return None
    uncached = max(usage.input_tokens - usage.cache_read_tokens - usage.cache_write_tokens, 0)
    return (
        uncached * price.input
        + usage.cache_read_tokens * (price.input if price.cache_read is None else price.cache_read)
        + usage.cache_write_tokens * (price.input if price.cache_write is None else price.cache_write)
        + usage.output_tokens * price.output
    ) / 1e6


def total_usage(usages: Iterable[Usage | None]) -> Usage | None:
    """The sum of some usages, or None if there are none. Its cost is unknown if any of theirs is."""
    given = [asdict(usage) for usage in usages if usage is not None]
    if not given:
        return None
    columns = {name: [usage[name] for usage in given] for name in given[0]}
    return Usage(**{name: sum(values) for name, values in columns.items() if None not in values})


@functools.cache
def _listed(seller: str, name: str) -> "ModelInfo | None":
    from genai_prices.data import providers

    found = next((provider.find_model(name) for provider in providers if provider.id == seller), None)
    if found is None:
        return None
    # The library also matches by prefix, which would price an unlisted model as its older namesake.
    spellings = {found.id.lower(), *_spellings(found.match)}
    return found if spellings & {name, _RELEASE_SUFFIX.sub("", name)} else None


def _spellings(clause: Any) -> Iterator[str]:
    for kind in ("equals", "starts_with", "contains"):
        if text := getattr(clause, kind, None):
            yield text.lower()
    for part in getattr(clause, "or_", ()):
        yield from _spellings(part)


def _rate(price: Any, prompt_tokens: int) -> float | None:
    if price is None:
        return None
    reached = [tier.price for tier in getattr(price, "tiers", ()) if prompt_tokens > tier.start]
    return float(reached[-1] if reached else getattr(price, "base", price))
