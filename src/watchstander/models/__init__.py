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
)
from watchstander.models._eval import lend, messages_of
from watchstander.models._options import Address as Address, ModelOptions, provider_of
from watchstander.models._prices import cost_usd, nearest_listed, price_of, total_usage as total_usage
from watchstander.models._secrets import REMOVED as REMOVED, holds_secret, scrub
from watchstander.models._tool import acceptable_name as acceptable_name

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
