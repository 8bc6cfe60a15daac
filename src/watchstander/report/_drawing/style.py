"""How figures look, as Matplotlib's own settings. Sizes are in points, and follow `font.size`."""

import contextlib
import warnings
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any

import matplotlib
import matplotlib.rcsetup
import matplotlib.style

from watchstander.errors import BadInput

Style = str | Path | Mapping[str, Any] | Sequence[str | Path | Mapping[str, Any]]

_INK, _MUTED, _RULE = "#1c2430", "#5b6573", "#dfe3e8"
_OURS = {
    "figure.figsize": (9.4, 4),
    "font.size": 9.5,
    "font.sans-serif": ["Arial", "Liberation Sans", "Helvetica", "DejaVu Sans"],
    "text.color": _INK,
    "axes.prop_cycle": matplotlib.rcsetup.cycler(
        color=["#0072b2", "#d55e00", "#009e73", _INK]
    ),  # Okabe and Ito's
    "axes.labelcolor": _MUTED,
    "axes.labelsize": "small",
    "axes.titlesize": "medium",
    "axes.titleweight": "bold",
    "axes.axisbelow": True,
    "axes.grid": True,
    "grid.color": _RULE,
    "grid.linewidth": 0.75,
    "lines.linewidth": 1.4,
    "lines.markersize": 6,
    "legend.frameon": False,
    "legend.handlelength": 2.4,
    **{f"axes.spines.{side}": False for side in ("left", "right", "top", "bottom")},
    **{f"{axis}tick.color": _MUTED for axis in "xy"},
    **{f"{axis}tick.labelsize": "small" for axis in "xy"},
    **{f"{axis}tick.major.size": 0 for axis in "xy"},
    "svg.fonttype": "none",
    "svg.hashsalt": "watchstander",
    "pdf.fonttype": 42,
}
_ALWAYS = {
    # A name is text, whatever signs it has.
    "text.usetex": False,
    "text.parse_math": False,
    "figure.autolayout": False,
    "figure.constrained_layout.use": False,
}


@contextlib.contextmanager
def styled(style: Style | None = None) -> Iterator[None]:
    """Our settings in place of the user's global ones, and `style` on top of ours."""
    with matplotlib.style.context(_OURS, after_reset=True), warnings.catch_warnings():
        # An SVG keeps such a character for the reader's fonts, and a PDF shows a box.
        warnings.filterwarnings("ignore", "Glyph .* missing from font")
        try:
            matplotlib.style.use(style or {})  # type: ignore[arg-type]
        except (OSError, KeyError, ValueError) as error:
            raise BadInput(f"style: {error}") from error
        matplotlib.style.use(_ALWAYS)
        yield


def setting(name: str) -> Any:
    return matplotlib.rcParams[name]  # type: ignore[index]


def em(count: float = 1) -> float:
    """So many times the size of the font, in points."""
    return count * float(setting("font.size"))


def colour(number: int) -> Any:
    """As a value, since a name such as "C0" would follow the global settings when the figure is shown."""
    colours = setting("axes.prop_cycle").by_key().get("color") or [setting("text.color")]
    return colours[number % len(colours)]
