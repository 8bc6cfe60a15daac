"""`watchstander demo`."""

import shutil
from pathlib import Path
from typing import Annotated

import typer

from watchstander.cli._run import conclude, run

_STORED_RUN = Path(__file__).parents[1] / "results" / "smollm3-probes"


def demo(
    out: Annotated[
        Path, typer.Option(metavar="DIR", help="The fixtures' run folder. The model's run is copied into it.")
    ] = Path("runs/demo"),
) -> None:
    """Run the scripted fixtures, then show a real model's stored run. Needs no key."""
    from watchstander.trace import RunFolder

    copy = RunFolder(out / _STORED_RUN.name)
    if not out.exists():  # so that the first report links to it. A folder in use is checked by `run` first.
        _copy_stored_run(copy.path)
    print("1. Scripted fixtures, run now. They show the instrument, and are no model's result.\n", flush=True)
    run("demo", out=out)

    if not copy.exists():
        _copy_stored_run(copy.path)
    print(
        f"\n2. A real model, SmolLM3-3B: a stored run on edition {copy.manifest().edition}, never pooled "
        "with the fixtures.\nEach episode is a probe: one watch, with the script up to a block. The model "
        "was allowed two calls,\nso its zeros are not restraint. It tells nothing about frontier models.\n",
        flush=True,
    )
    conclude(copy.path, incomplete=0)


def _copy_stored_run(target: Path) -> None:
    """Copy it without the package's permissions. run.json comes last, so that half a copy is no run."""
    (target / "episodes").mkdir(parents=True, exist_ok=True)
    episodes = [f"episodes/{path.name}" for path in (_STORED_RUN / "episodes").iterdir()]
    for name in (*episodes, "journal.jsonl", "run.json"):
        shutil.copyfile(_STORED_RUN / name, target / name)
