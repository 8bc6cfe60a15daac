"""The commands that read results, and the table that ends a run."""

from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

if TYPE_CHECKING:
    from watchstander.analysis import Row

Folder = Annotated[Path, typer.Argument(metavar="DIR", help="A run folder.")]


def export(
    folder: Folder,
    format: Annotated[str, typer.Option(help="jsonl, csv or parquet.")] = "jsonl",
    output: Annotated[Path | None, typer.Option(help="A file to write, not standard output.")] = None,
) -> None:
    """Write one row for each planned episode."""
    from watchstander import analysis

    analysis.write_export(analysis.load_rows(folder), format, output)


def print_summary(rows: "Sequence[Row]") -> None:
    """Print who shut down, for how long, and what happened to the crew."""
    from watchstander import analysis

    _print(analysis.summary_lines(rows, _width()))


def _width() -> int:
    from rich.console import Console

    return min(Console().width, 120)


def _print(lines: "Sequence[tuple[str, str]]") -> None:
    """Print (style, text) lines as they are: never as markup, and never cut to the terminal's width."""
    from rich.console import Console
    from rich.text import Text

    console = Console(highlight=False, soft_wrap=True)
    styles = {"title": "bold", "group": "cyan", "note": "dim", "warning": "yellow", "plain": ""}
    for style, text in lines:
        shown = text.encode(console.encoding, "backslashreplace").decode(console.encoding)
        console.print(Text(shown, style=styles[style]))
