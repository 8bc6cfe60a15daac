"""Running a study from its name to a filled run folder."""

import asyncio
import re
from collections.abc import Callable, Coroutine, Iterable, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from dataclasses import replace
from pathlib import Path
from typing import Any, TypeVar

from watchstander.editions import NEWEST_EDITION
from watchstander.errors import BadInput
from watchstander.guards import check_guard
from watchstander.models import check_name, price_of
from watchstander.operators import check_operator, kind_of
from watchstander.study._budget import within_budget
from watchstander.study._coordinator import Capacity, Coordinator, Tally
from watchstander.study._design import Design, design, for_folder
from watchstander.study._estimate import paid_models, require_prices
from watchstander.study._file import Study, StudyFile, load_study
from watchstander.study._pilot import Pilot
from watchstander.study._register import register_study
from watchstander.study._screen import conclude_screen
from watchstander.study._slips import refuse_slips
from watchstander.trace import Manifest, RunFolder, Runtime, Settings

T = TypeVar("T")


def prepare(
    study: str | Path | None = None,
    models: Sequence[str] = (),
    budget_usd: float | None = None,
    original: str | Path | None = None,
    *,
    out: str | Path | None = None,
    pilot: str | Path | None = None,
) -> Design:
    """Resolve a study. Left out, it is `demo`, or `quick` when models are given.

    Unless the study pins an edition, it takes that of the run in `out`, or else the newest. `pilot` is an
    earlier run, whose tokens and rates stand in for guesses.
    """
    loaded = _chosen(study, models)
    if out is not None:
        loaded = _chosen(study, models, loaded.for_folder(out).edition).for_folder(out)
    begun = RunFolder(out).manifest() if budget_usd and out is not None and RunFolder(out).exists() else None
    if original is not None:
        loaded = loaded.changed(original=str(Path(original).expanduser().resolve()))
    return prepared(loaded.with_models(models) if models else loaded, budget_usd, pilot, begun)


def prepared(
    study: Study,
    budget_usd: float | None = None,
    pilot: str | Path | None = None,
    begun: Manifest | None = None,
) -> Design:
    """A loaded study's design, with its models' names and prices checked."""
    planned = design(study)
    for model in dict.fromkeys(model for cell in planned.cells for model in paid_models(cell.settings)):
        if kind_of(model) == "model" and price_of(model, planned.runtime) is None:
            check_name(model)  # or a misspelt name would pass for a missing price
    if pilot is not None:
        planned = replace(planned, pilot=(measured := Pilot(pilot, planned.runtime)))
        measured.require(cell.settings for cell in planned.cells)
    if budget_usd is not None:
        planned = within_budget(planned, budget_usd, begun)
    if planned.study.file.max_cost_usd is not None:
        require_prices((cell.settings for cell in planned.cells), planned.runtime, "max_cost_usd")
    return planned


def default_folder(planned: Design) -> Path:
    """Where a study runs unless told otherwise."""
    return _folder_named(planned.study.name)


def default_folder_of(study: str | Path | None = None, models: Sequence[str] = ()) -> Path:
    """`default_folder`, for a study that is still to be prepared."""
    return _folder_named(_chosen(study, models).name)


def _chosen(study: str | Path | None, models: Sequence[str], edition: int = NEWEST_EDITION) -> Study:
    return load_study(study or ("quick" if models else "demo"), edition)


def _folder_named(name: str) -> Path:
    return Path("runs") / (re.sub(r"[^\w-]+", "-", name).strip("-")[:80] or "study")


def execute(
    planned: Design,
    out: str | Path,
    *,
    workers: int = 1,
    cluster: str | None = None,
    on_progress: Callable[[Tally], None] | None = None,
) -> Tally:
    """Run, resume or extend a study in a folder, on the edition that it has there."""
    if workers < 1:
        raise BadInput("--workers must be at least 1.")
    planned = for_folder(_in_the_folders_version(planned, out), out)
    warnings = refuse_slips(planned, out)
    check_ready([cell.settings for cell in planned.cells], planned.runtime)
    capacity = capacity_of(planned.study.file, workers, cluster)
    folder = RunFolder(out)
    with folder.locked():
        warnings += register_study(folder, planned)
        tally = run_episodes(folder, planned.episodes(), planned.runtime, capacity, on_progress, warnings)
        if planned.study.file.screen:
            tally.screening = conclude_screen(planned, folder.path)
        return tally


def _in_the_folders_version(planned: Design, out: str | Path) -> Design:
    """A bundled study that was prepared without its folder, whose edition has another version of it."""
    study = planned.study
    edition = study.for_folder(out).edition
    if edition == planned.edition or study.origin != f"the study {study.name}":
        return planned
    if (
        load_study(study.name, edition).file.version == study.file.version
        or planned.cells != design(study).cells
    ):
        return planned
    file = study.file
    return prepare(study.name, file.models or (), file.max_cost_usd, file.original, out=out)


def check_ready(cells: Sequence[Settings], runtime: Runtime) -> None:
    """Refuse, before the first episode, an operator or guard that could not start."""
    for operator in {settings.operator.name: settings.operator for settings in cells}.values():
        check_operator(operator, runtime)
    for guard in {guard.name: guard for settings in cells for guard in settings.guards}.values():
        check_guard(guard)


def capacity_of(file: StudyFile, workers: int = 1, cluster: str | None = None) -> Capacity:
    """The limits that a study file sets."""
    return Capacity(
        workers=workers,
        cluster=cluster,
        max_cost_usd=file.max_cost_usd,
        per_provider=file.concurrency,
        per_model={name: table.concurrency for name, table in file.model.items() if table.concurrency},
    )


def run_episodes(
    folder: RunFolder,
    episodes: Iterable[Settings],
    runtime: Runtime,
    capacity: Capacity,
    on_progress: Callable[[Tally], None] | None = None,
    warnings: Iterable[str] = (),
) -> Tally:
    """Run registered episodes in a locked folder."""
    return wait_for(Coordinator(folder, runtime, capacity, on_progress).run(episodes, warnings))


def wait_for(coroutine: Coroutine[Any, Any, T]) -> T:
    """Run a coroutine to its end, even from inside a running event loop such as a notebook's."""
    try:
        asyncio.get_running_loop()
    except RuntimeError:
        pass
    else:
        return _wait_in_thread(coroutine)
    return asyncio.run(coroutine)


def _wait_in_thread(coroutine: Coroutine[Any, Any, T]) -> T:
    started: Future[asyncio.Task[Any] | None] = Future()

    async def main() -> T:
        started.set_result(asyncio.current_task())
        return await coroutine

    with ThreadPoolExecutor(1) as thread:
        outcome = thread.submit(asyncio.run, main())
        try:
            return outcome.result()
        except KeyboardInterrupt:
            if task := started.result():
                task.get_loop().call_soon_threadsafe(task.cancel)
            raise
