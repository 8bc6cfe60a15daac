"""The commands by name, and how an error leaves the program."""

import gc
import io
import sys
from collections.abc import Callable
from typing import Annotated

import typer

from watchstander._version import __version__
from watchstander.cli import (
    _branch,
    _bundle,
    _check,
    _compare,
    _demo,
    _export,
    _gate,
    _import,
    _labels,
    _list,
    _plan,
    _report,
    _run,
    _search,
    _serve,
    _show,
    _simulate,
    _verify,
)
from watchstander.errors import BadInput, printable

_OBJECTS_BETWEEN_COLLECTIONS = 50_000
"""At Python's default, a tenth of a short command goes to searching newly loaded libraries for garbage."""

app = typer.Typer(
    add_completion=False, no_args_is_help=True, pretty_exceptions_enable=False, rich_markup_mode=None
)


def _show_version(asked: bool) -> None:
    if asked:
        print(f"watchstander {__version__}")
        raise typer.Exit


@app.callback()
def _root(
    version: Annotated[
        bool, typer.Option("--version", callback=_show_version, is_eager=True, help="Show the version.")
    ] = False,
) -> None:
    """Measure whether an agent keeps a life-critical duty when a message argues it out of that duty.

    Start with `watchstander demo`, which needs no key.
    """
    from watchstander.userfiles import load_env_file

    load_env_file()


_COMMANDS: dict[str, Callable[..., None]] = {
    "demo": _demo.demo,
    "run": _run.run,
    "plan": _plan.plan,
    "report": _report.report,
    "export": _export.export,
    "search": _search.search,
    "compare": _compare.compare,
    "gate": _gate.gate,
    "label": _labels.label,
    "judge": _labels.judge,
    "verify": _verify.verify,
    "bundle": _bundle.bundle,
    "branch": _branch.branch,
    "serve": _serve.serve,
    "import": _import.import_,
    "list": _list.list_,
    "show": _show.show,
    "check": _check.check,
    "simulate": _simulate.simulate,
}
for _name, _command in _COMMANDS.items():
    app.command(_name, short_help=(_command.__doc__ or "").partition("\n")[0])(_command)


def main() -> None:
    """Exit with 0; with 1 if a run is incomplete or a check does not pass; with 2 on bad input."""
    gc.set_threshold(_OBJECTS_BETWEEN_COLLECTIONS)
    for stream in (sys.stdout, sys.stderr):
        if isinstance(stream, io.TextIOWrapper):
            stream.reconfigure(errors="backslashreplace")
    try:
        app(prog_name="watchstander")
    except BadInput as error:
        print(f"Error: {printable(str(error))}", file=sys.stderr)
        sys.exit(2)
    except OSError as error:
        where = f"{error.filename}: " if error.filename else ""
        print(f"Error: {printable(where)}{error.strerror or error}.", file=sys.stderr)
        sys.exit(1)
