"""Language models, through Inspect AI: their settings, prices, requests and failures.

Inspect and the providers' SDKs load on first use.
"""

from watchstander.models._client import (
    MAY_PAY as MAY_PAY,
    Client,
    ask,
    check_model,
    check_name,
    consult as consult,
    lend,
    messages_of,
)
from watchstander.models._options import Address as Address, ModelOptions, provider_of
from watchstander.models._prices import cost_usd, nearest_listed, price_of
from watchstander.models._secrets import holds_secret, scrub

__all__ = [
    "Client",
    "ModelOptions",
    "ask",
    "check_model",
    "check_name",
    "cost_usd",
    "holds_secret",
    "lend",
    "messages_of",
    "nearest_listed",
    "price_of",
    "provider_of",
    "scrub",
]
