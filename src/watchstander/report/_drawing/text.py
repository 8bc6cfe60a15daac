"""Text for figures: fonts that have its characters, its measured width, and lines that lose none of it."""

import contextlib
import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import lru_cache
from typing import Any

from matplotlib.font_manager import FontPath, FontProperties, findfont, fontManager, get_font
from matplotlib.textpath import text_to_path

from watchstander.errors import printable
from watchstander.report._blocks import Phrase
from watchstander.report._drawing.style import setting

_LEADING = 1.22
_PIECE = re.compile(r"[^ /_:+-]*[ /_:+-]*")
"""A line may end after one."""


@dataclass(frozen=True)
class Line:
    text: str
    font: FontProperties
    colour: Any

    @property
    def width_pt(self) -> float:
        return _width_pt(self.text, self.font)

    @property
    def height_pt(self) -> float:
        return _LEADING * self.font.get_size_in_points()


def height_pt(lines: Sequence[Line]) -> float:
    return sum(line.height_pt for line in lines)


def widest_pt(lines: Sequence[Line]) -> float:
    return max((line.width_pt for line in lines), default=0)


def wrapped(
    text: str,
    room_pt: float = float("inf"),
    size: str | float = "medium",
    weight: str = "normal",
    *,
    muted: bool = False,
) -> list[Line]:
    """As many lines as it takes. Nothing is cut off, so two names never look like one."""
    text = re.sub(r"[\t\n\ufffe\uffff]", lambda found: ascii(found[0])[1:-1], printable(text))
    chosen, colour = font(text, size, weight), setting("axes.labelcolor" if muted else "text.color")
    lines, used_pt = [""], 0.0
    for piece in _pieces(text, room_pt, chosen):
        if lines[-1] and used_pt + _width_pt(piece.rstrip(" "), chosen) > room_pt:
            lines, used_pt = [*lines, ""], 0.0
        lines[-1] += piece
        used_pt += _width_pt(piece, chosen)
    return [Line(line.rstrip(" "), chosen, colour) for line in lines if line]


def label_lines(label: Phrase, room_pt: float, size: str = "medium", weight: str = "normal") -> list[Line]:
    """A name, and under it its tag and its detail."""
    under = ", ".join(filter(None, [label.tag, label.detail]))
    return [*wrapped(label.text, room_pt, size, weight), *wrapped(under, room_pt, "small", muted=True)]


def _pieces(text: str, room_pt: float, chosen: FontProperties) -> Iterator[str]:
    for piece in filter(None, _PIECE.findall(text)):
        yield from [piece] if _width_pt(piece, chosen) <= room_pt else piece


def _width_pt(text: str, chosen: FontProperties) -> float:
    """Measured between two bars, since the library measures ink and a space has none."""
    return _ink_pt(f"|{text}|", chosen) - _ink_pt("||", chosen)


@lru_cache(maxsize=4096)
def _ink_pt(text: str, chosen: FontProperties) -> float:
    return float(text_to_path.get_text_width_height_descent(text, chosen, ismath=False)[0])


def font(text: str = "", size: str | float = "medium", weight: str = "normal") -> FontProperties:
    """The style's font by its own name, so that it is still the measured one when the figure is shown."""
    first = get_font(findfont(FontProperties()))
    lacking = (sign for sign in dict.fromkeys(text) if not first.get_char_index(ord(sign)))
    others = list(dict.fromkeys(filter(None, map(_family_with, lacking))))
    if not all(map(_has_bold, others)):
        weight = "normal"
    # The style's generic family is for the reader of an SVG who lacks our font.
    families = dict.fromkeys([first.family_name, *others, *setting("font.family")])
    return FontProperties(family=list(families), size=size, weight=weight)


def borrows_letters(chosen: FontProperties) -> bool:
    """Whether it needs another font beside the style's own."""
    return not set(chosen.get_family()) <= set(font().get_family())


@lru_cache(maxsize=4096)
def _family_with(sign: str) -> str | None:
    """An installed font that has a character, without serifs if there is one."""
    regular = (f for f in fontManager.ttflist if (f.style, f.weight, f.stretch) == ("normal", 400, "normal"))
    for entry in sorted(regular, key=lambda f: ("Sans" not in f.name, "Mono" in f.name, f.name)):
        # The list of fonts is a cache, and may name a file that has gone.
        with contextlib.suppress(OSError):
            has_it = get_font(FontPath(entry.fname, entry.index)).get_char_index(ord(sign))
            if has_it and "Last Resort" not in entry.name:
                return entry.name
    return None


def _has_bold(family: str) -> bool:
    return any((entry.name, entry.weight) == (family, 700) for entry in fontManager.ttflist)
