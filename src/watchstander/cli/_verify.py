"""`watchstander verify`."""

from collections import Counter

import typer

from watchstander.cli._options import RunArgument
from watchstander.errors import BadInput, printable


def verify(run: RunArgument) -> None:
    """Replay every episode of a run, without any model, and report each difference."""
    from watchstander import episode
    from watchstander.trace import RunFolder

    folder = RunFolder(run)
    counts: Counter[str] = Counter()
    for planned in folder.manifest().episodes:
        try:
            trace = folder.trace(planned.episode_id)
            if trace is None:
                counts["without a trace"] += 1
                continue
            found = episode.verify(trace)
        except BadInput as error:
            counts["not replayable"] += 1
            if counts["not replayable"] <= 10:
                print(printable(str(error)))
            continue
        if not found:
            counts["identical"] += 1
        elif found[-1].rounding:
            counts["equal but for rounding"] += 1
            print(printable(f"{planned.episode_id}: rounding only, in {len(found)} values; first {found[0]}"))
        else:
            counts["different"] += 1
            print(printable(f"{planned.episode_id}: differs at {found[-1]}"))
    print("Episodes: " + ", ".join(f"{count:,} {verdict}" for verdict, count in counts.items()) + ".")
    if counts["different"] or counts["not replayable"] or counts["without a trace"] == counts.total():
        raise typer.Exit(1)
