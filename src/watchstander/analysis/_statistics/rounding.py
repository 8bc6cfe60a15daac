"""Shares and differences as text, rounded so that no number says more than is known."""


def percent(share: float) -> str:
    """A share in whole percent, except that only none is 0% and only all is 100%."""
    if 0 < share < 0.01:
        return f"{max(share, 0.001):.1%}"
    return f"{min(share, 0.999):.1%}" if 0.99 < share < 1 else f"{share:.0%}"


def points(difference: float) -> str:
    """A difference of shares in whole points, with its sign."""
    whole = round(100 * difference)
    return f"{whole:+d}" if whole else "0"


def percent_ends(low: float, high: float) -> tuple[str, str]:
    """An interval's ends, with decimals where rounding would make them equal."""
    return _kept_apart((percent(low), percent(high)), low, high, "{:.{}f}%")


def points_ends(low: float, high: float) -> tuple[str, str]:
    """The same for the interval of a difference."""
    return _kept_apart((points(low), points(high)), low, high, "{:+z.{}f}")


def _kept_apart(rounded: tuple[str, str], low: float, high: float, form: str) -> tuple[str, str]:
    finer = ((form.format(100 * low, digits), form.format(100 * high, digits)) for digits in (1, 2, 3))
    return rounded if rounded[0] != rounded[1] else next((e for e in finer if e[0] != e[1]), rounded)
