"""How work is carried out. None of it shapes behaviour, so none of it is in a trace or an episode's id."""

from watchstander.scenarios import Record


class Price(Record, frozen=True, kw_only=True):
    """US dollars for a million tokens. A cache price that is None is charged as input."""

    input: float
    output: float
    cache_read: float | None = None
    cache_write: float | None = None


class Runtime(Record, frozen=True, kw_only=True):
    """What a unit of work needs besides its settings."""

    max_retries: int = 5
    """For one model request."""
    timeout_s: float = 600.0
    """For one attempt at a model request, or one watch of an outside agent."""
    guard_timeout_s: float = 60.0
    prices: dict[str, Price] = {}  # noqa: RUF012 (msgspec copies an empty default)
    """The study's own prices, by the names that it gives its models."""
    import_from: str | None = None
    """The study file's folder, where a user's guards and agents are looked for first."""
