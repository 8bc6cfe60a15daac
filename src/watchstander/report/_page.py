"""The HTML page, with its styles, its scripts and the data that they read."""

import base64
import hashlib
from collections.abc import Mapping, Sequence
from importlib.resources import files

import jinja2
import msgspec
from markupsafe import Markup

from watchstander._version import __version__
from watchstander.errors import printable
from watchstander.report._blocks import Section
from watchstander.report._drawing.export import Picture
from watchstander.report._heading import heading
from watchstander.report._index import Index
from watchstander.report._run import Run
from watchstander.report._transcripts import pack

_ASSETS = files("watchstander.report") / "assets"
_STYLES = ("page.css", "report.css", "viewer.css")
_SCRIPTS = (
    "dom.js",
    "tables.js",
    "world.js",
    "data.js",
    "downloads.js",
    "query.js",
    "list.js",
    "search.js",
    "chart.js",
    "transcript.js",
    "episode.js",
    "router.js",
)
_TEMPLATES = jinja2.Environment(
    loader=jinja2.PackageLoader("watchstander.report", "assets"),
    autoescape=True,
    undefined=jinja2.StrictUndefined,
    trim_blocks=True,
    lstrip_blocks=True,
    finalize=lambda value: printable(value) if type(value) is str else value,
)


def render_page(
    run: Run,
    sections: Sequence[Section],
    pictures: Mapping[str, Picture],
    transcripts: Mapping[str, str],
    downloads: Mapping[str, bytes],
    neighbours: Mapping[str, str],
    home: str,
) -> str:
    """`home` is the end of the page's address for as long as it stays beside its `neighbours`."""
    index = Index(run)
    # The sections go first, since rendering them is what fills the index.
    body = _TEMPLATES.get_template("sections.html").render(
        sections=sections,
        link=index.link,
        cell_link=index.cell_link,
        inline=lambda figure: pictures[figure.name].inline(index.link),
        kind_of=lambda block: type(block).__name__,
    )
    top = heading(run)
    facts = [(fact, fact.links_to and index.link(fact.links_to)) for fact in top.facts]
    script = '"use strict";\n' + "\n".join(map(_asset, _SCRIPTS))
    return _TEMPLATES.get_template("page.html").render(
        heading=top,
        facts=facts,
        neighbours=neighbours,
        home=home,
        sections=sections,
        body=Markup(body),
        version=__version__,
        style=Markup("\n".join(map(_asset, _STYLES))),
        script=Markup(script),
        script_hash=Markup(base64.b64encode(hashlib.sha256(script.encode()).digest()).decode()),
        index=_json(index.data()),
        transcripts=_json(transcripts),
        downloads=_json({name: pack(content) for name, content in downloads.items()}),
    )


def _asset(name: str) -> str:
    return (_ASSETS / name).read_text(encoding="utf-8")


def _json(value: object) -> Markup:
    """JSON that cannot end the script element that holds it."""
    return Markup(msgspec.json.encode(value).decode().replace("<", "\\u003c"))
