"""Plain text for a terminal, wrapped, and safe in any locale."""

import dataclasses
import json
import shutil
import sys
import textwrap
from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING

import typer

from watchstander.errors import printable

if TYPE_CHECKING:
    from _typeshed import DataclassInstance

_WIDEST = 120
_STYLES = {"title": "bold", "group": "cyan", "note": "dim", "warning": "yellow", "plain": ""}


def page_width() -> int:
    from rich.console import Console

    return min(Console().width, _WIDEST)


def table(rows: Mapping[str, str], width: int = 0) -> None:
    width = max([width, *map(len, rows)])
    for key, text in rows.items():
        paragraph(text, f"  {key:<{width}}  ")


def paragraph(text: str, lead: str = "  ") -> None:
    width = max(min(shutil.get_terminal_size((_WIDEST, 24)).columns, _WIDEST), len(lead) + 30)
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


def note(sentence: str) -> None:
    """A remark on standard error, which stays out of a redirected result."""
    print(f"Note: {printable(sentence)}", file=sys.stderr)


def print_json(result: "DataclassInstance") -> None:
    print(json.dumps(dataclasses.asdict(result), indent=2))


def print_styled(lines: Sequence[tuple[str, str]]) -> None:
    """Print (style, text) lines as they are: never as markup, and never cut to the terminal's width."""
    from rich.console import Console
    from rich.text import Text

    console = Console(highlight=False, soft_wrap=True)
    for style, text in lines:
        console.print(Text(_shown(text), style=_STYLES[style]))


def _shown(text: str) -> str:
    encoding = getattr(sys.stdout, "encoding", None) or "utf-8"
    return printable(text).encode(encoding, "backslashreplace").decode(encoding)


def print_file(text: str) -> None:
    """Print a file as UTF-8 whatever the locale, since it is likely to be redirected and read back."""
    typer.echo(printable(text).rstrip("\n").encode())
