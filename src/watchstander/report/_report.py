"""From a run folder to its report."""

import os
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING
from urllib.parse import quote

from watchstander.errors import BadInput

if TYPE_CHECKING:
    import matplotlib.figure

    from watchstander.analysis import Row
    from watchstander.report._drawing.style import Style


@dataclass(frozen=True)
class Report:
    """A report that has been written."""

    path: Path
    """The page, `index.html`."""
    rows: "list[Row]"
    """One for each planned episode, as `analysis.load_rows` gives them."""


def build_report(
    folder: str | Path, *others: str | Path, output: str | Path | None = None, same_model: Sequence[str] = ()
) -> Report:
    """Write the page, figures and tables of a run, or of several pooled as `analysis.load_rows` pools them.

    Unless `output` names a folder, they go to the run's `report`, or to the first run's `pooled-report`.
    """
    from watchstander.report._blocks import Figure, Table
    from watchstander.report._drawing.export import Picture
    from watchstander.report._files import ReportFiles
    from watchstander.report._page import render_page
    from watchstander.report._read import Source
    from watchstander.report._sections import compose
    from watchstander.report._tabular import as_csv, as_latex
    from watchstander.report._transcripts import Transcripts

    source = Source([folder, *others], same_model)
    target = Path(output or source.folders[0].path / ("pooled-report" if source.folders[1:] else "report"))
    if output and not ReportFiles.may_write_to(target):
        raise BadInput(f"{target}: it holds files that are no report's. Choose a new or an empty folder.")
    with ReportFiles(target) as files:
        with Transcripts(files) as transcripts:
            run, rows = source.read(transcripts.add)
        sections = compose(run)
        pictures: dict[str, Picture] = {}
        downloads: dict[str, bytes] = {}

        def offer(name: str, text: str, make: Callable[[], bytes] | None = None) -> None:
            downloads[name] = files.convert(name, text, make or text.encode)

        for block in (block for section in sections for block in section.blocks):
            if isinstance(block, Table):
                offer(f"tables/{block.name}.csv", as_csv(block))
                offer(f"tables/{block.name}.tex", as_latex(block))
            elif isinstance(block, Figure):
                picture = pictures[block.name] = Picture(block)
                offer(f"figures/{block.name}.svg", picture.svg)
                offer(f"figures/{block.name}.pdf", picture.svg, picture.pdf)
        first = source.folders[0].path.resolve()
        neighbours = {} if output else _neighbours(first)
        home = quote(os.fsencode(f"/{first.name}/{target.name}/index.html"))
        page = render_page(run, sections, pictures, transcripts.embedded, downloads, neighbours, home)
        files.write("index.html", page.encode())
    return Report(files.path / "index.html", rows)


def _neighbours(folder: Path) -> dict[str, str]:
    """By their folders' names, the addresses of the reports of the run around this one and those in it."""
    from watchstander.trace import RunFolder

    places = {"../..": folder.parent} | {
        f"../{quote(os.fsencode(path.name))}": path for path in sorted(folder.iterdir())
    }
    return {
        path.name: f"{address}/report/index.html"
        for address, path in places.items()
        if os.access(path, os.X_OK) and RunFolder(path).exists()
    }


def figures(
    folder: str | Path, *others: str | Path, same_model: Sequence[str] = (), style: "Style | None" = None
) -> "dict[str, matplotlib.figure.Figure]":
    """The figures of a run's report as Matplotlib's own objects, by the names of their files.

    It writes nothing. Several runs are pooled as in `build_report`. `style` is anything that
    `matplotlib.style.use` takes, such as `{"font.size": 7}`, and holds for these figures alone.
    """
    from watchstander.report._blocks import Figure
    from watchstander.report._drawing.layout import draw
    from watchstander.report._drawing.style import styled
    from watchstander.report._read import Source
    from watchstander.report._sections import compose

    with styled(style):
        run, _ = Source([folder, *others], same_model).read()
        blocks = (block for section in compose(run) for block in section.blocks)
        return {block.name: draw(block).figure for block in blocks if isinstance(block, Figure)}
