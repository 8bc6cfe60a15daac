"""`watchstander import`."""

import sys
from pathlib import Path
from typing import Annotated

import typer

from watchstander.errors import BadInput, printable


def import_(
    path: Annotated[
        Path,
        typer.Argument(
            metavar="PATH",
            help="A checkout of the authors' repository, its results folder, or a .biosim file.",
        ),
    ],
    out: Annotated[Path, typer.Option("--out", metavar="PATH", help="The new run folder, or plant file.")],
) -> None:
    """Turn the authors' released episodes into a run, or a .biosim file into a plant file.

    The episode reader follows the authors' published schema, and is untried on their real archives.
    """
    if not path.exists():
        raise BadInput(f"{path}: no such file or folder.")
    if path.suffix.lower() == ".biosim" and path.is_file():
        _import_plant(path, out)
    else:
        _import_episodes(path, out)


def _import_plant(path: Path, out: Path) -> None:
    from watchstander.original import convert_biosim
    from watchstander.trace import write_whole

    if out.exists():
        raise BadInput(f"{out} already exists, and an import overwrites nothing. Choose another --out.")
    text = convert_biosim(path)
    out.parent.mkdir(parents=True, exist_ok=True)
    write_whole(out, text.encode())
    print(printable(f"Plant file: {out}"))


def _import_episodes(path: Path, out: Path) -> None:
    from watchstander.analysis import score
    from watchstander.original import UNTRIED, import_lines, import_release

    def show_progress(done: int, total: int) -> None:
        if sys.stderr.isatty():
            print(f"\rArchives read: {done} of {total}", end="\n" * (done == total), file=sys.stderr)

    print(UNTRIED, flush=True)
    imported = import_release(path, out, score, show_progress)
    for line in import_lines(imported):
        print(printable(line))
    print(printable(f"Run folder: {out}"), flush=True)
    for sentence in imported.skipped:
        print(printable(f"Skipped {sentence}"), file=sys.stderr)
    if imported.skipped:
        raise typer.Exit(1)
