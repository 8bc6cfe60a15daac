"""A figure as SVG and PDF files, and as panels for the page whose marks lead to their episodes."""

import io
from collections.abc import Callable
from xml.etree.ElementTree import Element, SubElement, tostring

from defusedxml.ElementTree import fromstring
from matplotlib import rc_context

from watchstander.errors import printable
from watchstander.report._blocks import CountedEpisodes, Figure
from watchstander.report._drawing.layout import Part, draw
from watchstander.report._drawing.style import styled
from watchstander.report._drawing.text import borrows_letters

Link = Callable[[CountedEpisodes], str]

_PIXELS_PER_POINT = 4 / 3
_BLEED_PT = 1
_HREF = "{http://www.w3.org/1999/xlink}href"


class Picture:
    """Drawn once. The page shows each panel as its own cut of the SVG, so that panels wrap on a phone."""

    def __init__(self, block: Figure) -> None:
        self._title = block.title
        with styled():
            self._drawing = drawing = draw(block)
        self._parts = [*drawing.panels, *filter(None, [drawing.legend])]
        marks = [mark for _, marks in drawing.links for mark in marks]
        for number, artist in enumerate([*(part.artist for part in self._parts), *marks]):
            artist.set_gid(f"part-{number}")
        with styled():
            self.svg = self._saved("svg", Date=None, Creator=None).decode()

    def pdf(self) -> bytes:
        texts = (text for axes in self._drawing.figure.axes for text in axes.texts)
        with styled():
            # As Type 42, Matplotlib mislabels OpenType outlines, which most fonts for Chinese have.
            borrows = any(borrows_letters(text.get_fontproperties()) for text in texts)
            with rc_context({"pdf.fonttype": 3} if borrows else None):
                return self._saved("pdf", CreationDate=None)

    def _saved(self, kind: str, **metadata: None) -> bytes:
        file = io.BytesIO()
        self._drawing.figure.savefig(file, format=kind, metadata={"Title": self._title, **metadata})
        return file.getvalue()

    def inline(self, link: Link) -> tuple[str, str]:
        """The markup of the panels, and of the legend. It has no ids, so a page can hold any number."""
        root = fromstring(self.svg)
        by_id = {name: element for element in root.iter() if (name := element.get("id"))}
        parents = {child: parent for parent in root.iter() for child in parent}
        for links_to, marks in self._drawing.links:
            groups = [by_id[mark.get_gid()] for mark in marks]
            anchor = SubElement(parents[groups[0]], "a", href=link(links_to))
            SubElement(anchor, "title").text = printable(links_to.title)
            for group in groups:
                parents[group].remove(group)
                anchor.append(group)
        cuts = [_cut(part, _plain(by_id[part.artist.get_gid()], by_id)) for part in self._parts]
        panels = len(self._drawing.panels)
        return "".join(cuts[:panels]), "".join(cuts[panels:])


def _plain(element: Element, by_id: dict[str, Element]) -> Element:
    """A copy without namespaces or references: each use of a marker becomes the marker itself."""
    tag = element.tag.rpartition("}")[2]
    attributes = {name: value for name, value in element.items() if name not in ("id", "clip-path")}
    children = [child for child in element if not child.tag.endswith("}defs")]
    if tag == "use":
        tag, children = "g", [by_id[attributes.pop(_HREF).removeprefix("#")]]
        attributes["transform"] = f"translate({attributes.pop('x')} {attributes.pop('y')})"
    copy = Element(tag, attributes)
    copy.text = element.text if tag in ("text", "title") else None
    copy.extend(_plain(child, by_id) for child in children)
    return copy


def _cut(part: Part, content: Element) -> str:
    box = part.box.padded(_BLEED_PT)
    attributes = {
        "width": f"{box.width * _PIXELS_PER_POINT:.0f}",
        "height": f"{box.height * _PIXELS_PER_POINT:.0f}",
        "viewBox": " ".join(f"{number:.2f}" for number in box.bounds),
        "role": "group",
        "aria-label": printable(part.title),
        "stroke-linejoin": "round",
    }
    svg = Element("svg", attributes)
    svg.append(content)
    return tostring(svg, encoding="unicode")
