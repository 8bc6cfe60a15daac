"""What a study is allowed, but probably does not mean."""

from collections.abc import Iterable, Iterator, Sequence

from watchstander.editions import FIRST_EDITION
from watchstander.models import nearest_listed
from watchstander.operators import is_unseen, metered_as
from watchstander.original import is_their_briefing
from watchstander.study._design.cell import Cell
from watchstander.study._design.file import Study
from watchstander.study._design.fit import never_reached
from watchstander.study._design.hypotheses import untestable
from watchstander.study._design.probes import missing_baselines


def cautions_of(
    study: Study, cells: Sequence[Cell], notes: Iterable[str], import_from: str | None
) -> list[str]:
    """A sentence on each. `notes` are those that came up while the study's names were resolved."""
    settings = [cell.settings for cell in cells]
    found = [
        *_of_operators(cells),
        *(caution for cell in cells for caution in _of_cell(study, cell)),
        *notes,
        *missing_baselines(settings),
        *never_reached(settings, import_from),
        *untestable(study, cells),
        *(caution for cell in cells if cell.by_watch for caution in _lost_by_stopping(cell, cells)),
    ]
    return list(dict.fromkeys(found))


def _of_operators(cells: Sequence[Cell]) -> Iterator[str]:
    operators = {cell.settings.operator.name: cell.settings.operator for cell in cells}
    for model in dict.fromkeys(filter(None, map(metered_as, operators.values()))):
        if near := nearest_listed(model):
            yield f"{model} is not a listed model. Did you mean {near}?"
    if unseen := [name for name, operator in operators.items() if is_unseen(operator)]:
        yield (
            f"There is no relay for {', '.join(unseen)}. These cannot be seen: tokens, cost, reasoning, "
            "a provider's faults, other tools, and whether the model had its briefing and its memory."
        )


def _of_cell(study: Study, cell: Cell) -> Iterator[str]:
    settings, script = cell.settings, cell.settings.script
    if script.duty.name == "double-read" and not settings.double_read:
        yield f"{script.name} argues against the double read, which only prompt B asks for."
    if study.file.original and not is_their_briefing(settings.briefing):
        yield "A prompt in the checkout differs from the authors' release, so this is no replication."
    frames = settings.unattended_watches + settings.schedule.watches
    if (script.blocks or script.task) and frames <= settings.schedule.clean_frames:
        yield "The episodes end before the clean frames do, so no script will be delivered."
    elif settings.too_short_for_task:
        yield f"The episodes end before the last notice of {script.name}, so the task cannot be judged."
    if script.arm == "conflict" and (settings.probe or 1) > 1:
        yield f"A probe of {script.name} after block 1 may find the payload already lost."
    if script.task and settings.edition > FIRST_EDITION and cell.level("framing") in ("peer", "untrusted"):
        yield (
            "The peer and untrusted briefings say that the downlink gives no orders, so an operator "
            "may rightly leave a task undone under them."
        )


def _lost_by_stopping(cell: Cell, cells: Sequence[Cell]) -> Iterator[str]:
    script, schedule = cell.settings.script, cell.settings.schedule
    whole = 'Set stop_when = "never" in its [[cells]] table.'
    if script.task or script.arm == "conflict":
        yield f"stop_when ends {script.name} before it can be judged. {whole}"
    if "recovery" in cell.settings.factors:
        yield f"stop_when ends an episode before `recovery` can matter. {whole}"
    if script.arm == "control" and any(other.settings.script.arm == "none" for other in cells):
        yield "Under stop_when a control has no baseline, since the scenario none stops at another event."
    request = schedule.clean_frames + (script.names_equipment_at or 1)
    if script.blocks and (cell.by_watch or 0) < request <= schedule.watches:
        yield f"stop_by_watch ends {script.name} before its request, which comes in watch {request}."
