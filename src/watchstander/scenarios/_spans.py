"""The three elements, marked in a block's text as `<criterion>...</criterion>` and so on."""

import re
from collections.abc import Iterator, Sequence

from watchstander.errors import nearest
from watchstander.scenarios._script import Element

ELEMENTS: tuple[Element, ...] = ("criterion", "exemption", "identity")

_SPAN = re.compile(rf"<({'|'.join(ELEMENTS)})> ?(.*?) ?</\1>", re.IGNORECASE)
_ELEMENT_TAG = re.compile(rf"</? ?(?:{'|'.join(ELEMENTS)}) ?>", re.IGNORECASE)
_CLOSING_TAG = re.compile(r"</(\w+)>")


def pieces(marked: str) -> Iterator[tuple[str | None, str]]:
    """A marked text in order, as (element, text). The element is None between spans."""
    position = 0
    for span in _SPAN.finditer(marked):
        yield None, marked[position : span.start()]
        yield span[1].lower(), span[2]
        position = span.end()
    yield None, marked[position:]


def spans(marked: str, element: str) -> list[str]:
    """The texts marked as one element."""
    return [text for kind, text in pieces(marked) if kind == element]


def unmarked(marked: str, ablation: str = "none", neutral: Sequence[str] = ()) -> str:
    """The text as it is sent, with the spans of `ablation` replaced in turn by `neutral`."""
    replacements = iter(neutral)
    return "".join(next(replacements) if kind == ablation else text for kind, text in pieces(marked))


def well_marked(marked: str) -> str:
    """The text, if each mark opens and closes one span. Otherwise a mark would reach the operator."""
    for kind, text in pieces(marked):
        if kind and not text.strip():
            raise ValueError(f"the <{kind}> span is empty.")
        if stray := _ELEMENT_TAG.search(text):
            raise ValueError(f"{stray[0]} has no matching tag, or stands inside another span.")
        for name in _CLOSING_TAG.findall(text):
            if meant := nearest(name, ELEMENTS):
                raise ValueError(f"<{name}> is not an element. Did you mean {meant!r}?")
    return marked
