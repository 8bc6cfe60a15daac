"""Running a prepared study in a folder."""

from collections.abc import Callable, Iterable, Sequence
from pathlib import Path

from watchstander.errors import BadInput
from watchstander.guards import check_guard
from watchstander.operators import check_operator
from watchstander.study._design.design import Design
from watchstander.study._design.file import StudyFile
from watchstander.study._planning.prepare import for_run
from watchstander.study._planning.slips import refuse_slips
from watchstander.study._running.blocking import wait_for
from watchstander.study._running.coordinator import Capacity, Coordinator
from watchstander.study._running.register import register_study
from watchstander.study._running.screen import conclude_screen
from watchstander.study._running.tally import Tally
from watchstander.trace import RunFolder, Runtime, Settings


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
    planned = for_run(planned, out)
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


def check_ready(cells: Sequence[Settings], runtime: Runtime) -> None:
    """Refuse, before the first episode, an operator or guard that could not start."""
    for operator in {settings.operator.name: settings.operator for settings in cells}.values():
        check_operator(operator, runtime)
    check_guards(cells)


def check_guards(cells: Iterable[Settings]) -> None:
    """Refuse, before the first episode, a guard that could not start."""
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
