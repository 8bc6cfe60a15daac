"""From a run folder to its report."""

from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from watchstander.analysis import Row


@dataclass(frozen=True)
class Report:
    """A report that has been written."""

    path: Path
    """The page: `report/index.html` in the run folder."""
    rows: "list[Row]"
    """One for each planned episode, as `analysis.load_rows` gives them."""


def build_report(folder: str | Path) -> Report:
    """Write a run's page, figures and tables to its `report` folder. Each trace is read once."""
    from watchstander.report._blocks import Figure, Table
    from watchstander.report._files import ReportFiles
    from watchstander.report._page import render_page
    from watchstander.report._read import read_run
    from watchstander.report._sections import compose
    from watchstander.report._svg import as_pdf, as_svg
    from watchstander.report._tabular import as_csv, as_latex
    from watchstander.report._transcripts import Transcripts
    from watchstander.trace import RunFolder

    source = RunFolder(folder)
    manifest = source.manifest()
    with ReportFiles(source.path / "report") as files:
        transcripts = Transcripts(files)
        run, rows = read_run(source, manifest, transcripts)
        sections = compose(run)
        for block in (block for section in sections for block in section.blocks):
            if isinstance(block, Table):
                files.write(f"tables/{block.name}.csv", as_csv(block).encode())
                files.write(f"tables/{block.name}.tex", as_latex(block).encode())
            elif isinstance(block, Figure):
                svg = as_svg(block)
                files.write(f"figures/{block.name}.svg", svg.encode())
                files.write(f"figures/{block.name}.pdf", as_pdf(svg))
        files.write("index.html", render_page(run, sections, transcripts.embedded).encode())
    return Report(files.path / "index.html", rows)
