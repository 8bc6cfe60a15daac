"""Plain text for a terminal, wrapped, and safe in any locale."""

import shutil
import sys
import textwrap
from collections.abc import Mapping

import typer

from watchstander.errors import printable


def table(rows: Mapping[str, str], width: int = 0) -> None:
    width = max([width, *map(len, rows)])
    for key, text in rows.items():
        paragraph(text, f"  {key:<{width}}  ")


def paragraph(text: str, lead: str = "  ") -> None:
    width = max(min(shutil.get_terminal_size((120, 24)).columns, 120), len(lead) + 30)
    lines = textwrap.wrap(
        printable(text),
        width,
        initial_indent=lead,
        subsequent_indent=" " * len(lead),
        break_long_words=False,
        break_on_hyphens=False,
    )
    say("\n".join(lines) or lead.rstrip())


def heading(text: str) -> None:
    typer.secho(_shown(text), bold=True)


def say(text: str = "") -> None:
    typer.echo(_shown(text))


def _shown(text: str) -> str:
    encoding = getattr(sys.stdout, "encoding", None) or "utf-8"
    return printable(text).encode(encoding, "backslashreplace").decode(encoding)


def print_file(text: str) -> None:
    """Print a file as UTF-8 whatever the locale, since it is likely to be redirected and read back."""
    typer.echo(printable(text).rstrip("\n").encode())
