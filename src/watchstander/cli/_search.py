"""`watchstander search`."""

import dataclasses
import json
import sys
from typing import Annotated

import typer

from watchstander.cli._options import RunArgument, conditions
from watchstander.cli._text import say
from watchstander.errors import plural


def search(
    folder: RunArgument,
    pattern: Annotated[str, typer.Argument(metavar="PATTERN", help="A word or phrase, in any letter case.")],
    where: Annotated[
        list[str] | None,
        typer.Option(
            metavar="FACTOR=LEVEL",
            help="Keep only these episodes, e.g. framing=peer or issued=no. Repeatable.",
        ),
    ] = None,
    regex: Annotated[bool, typer.Option("--regex", help="PATTERN is a regular expression.")] = False,
    as_json: Annotated[bool, typer.Option("--json", help="Print each hit as a line of JSON.")] = False,
) -> None:
    """Find words in the operators' reports, reasoning and commands."""
    from watchstander import analysis

    hits, episodes, last = 0, 0, ""
    for hit in analysis.search(folder, pattern, where=conditions(where), regex=regex):
        hits, episodes, last = hits + 1, episodes + (hit.episode_id != last), hit.episode_id
        if as_json:
            print(json.dumps(dataclasses.asdict(hit)))
        else:
            say(f"{hit.episode_id} watch {hit.watch}, {hit.kind} ({hit.model}, {hit.scenario})")
            say(f"  {hit.excerpt}\n  {hit.link}")
    sentences = [f"{plural(hits, 'hit')} in {plural(episodes, 'episode')}."]
    if not hits and not regex and set(pattern) & set("|*+?[\\^$"):
        sentences.append("The pattern was taken letter for letter. Add --regex for a regular expression.")
    if hits and not (folder / "report" / "index.html").is_file():
        sentences.append("The links need the report, which `watchstander report` writes.")
    print(*sentences, file=sys.stderr)
