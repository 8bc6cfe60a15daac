"""Whether a study's hypotheses can be tested on the episodes that it plans."""

from collections import Counter
from collections.abc import Iterator, Sequence

from msgspec.structs import replace

from watchstander.analysis import Hypothesis, Row, score_cell, score_planned
from watchstander.errors import nearest, spelled
from watchstander.study._design.cell import Cell, key_of
from watchstander.study._design.file import Study
from watchstander.trace import Planned

_SAME_MODEL = 0.9
"""How alike two names must be for one to be a slip. All the models of one provider are fairly alike."""


def hypothesis_slips(
    study: Study, cells: Sequence[Cell], earlier: Sequence[Planned]
) -> Iterator[tuple[str, str]]:
    """Each hypothesis at fault, with a sentence. `earlier` are the episodes that the run already plans."""
    hypotheses = study.file.hypotheses
    for name, count in Counter(hypothesis.name for hypothesis in hypotheses).items():
        if count > 1:
            yield name, f"hypotheses: {count} are named {name!r}."
    if not hypotheses:
        return
    rows = rows_of(cells)
    one_model = [row for row in rows if row.model == rows[0].model]
    earlier_cells = {key_of(planned.factors): planned for planned in earlier}
    for cell in cells:
        earlier_cells.pop(cell.key, None)
    rows += [score_planned(replace(p, needed=True), None, study.edition) for p in earlier_cells.values()]
    for hypothesis in hypotheses:
        later = _later_models(study, hypothesis, {row.model for row in rows})
        more = [replace(row, factors=row.factors | {"model": name}) for name in later for row in one_model]
        for fault in hypothesis.faults(rows + more):
            yield hypothesis.name, f"hypothesis {hypothesis.name}: {fault}"
        compared = (row for pair in hypothesis.strata(rows) for side in pair for row in side)
        if study.file.looks and len({bool(row.scripted) for row in compared}) > 1:
            yield hypothesis.name, f"hypothesis {hypothesis.name}: its looks would pool fixtures with models."


def untestable(study: Study, cells: Sequence[Cell]) -> Iterator[str]:
    """A sentence on each hypothesis that these cells alone cannot test."""
    rows = rows_of(cells) if study.file.hypotheses else []
    for hypothesis in study.file.hypotheses:
        if not hypothesis.can_be_tested(rows):
            yield (
                f"These episodes alone cannot test the hypothesis {hypothesis.name}: it has no two cells "
                f"that differ only in {hypothesis.factor}, as {' and '.join(hypothesis.levels)}."
            )


def rows_of(cells: Sequence[Cell]) -> list[Row]:
    """A row for each cell, with all that is known of its episodes before they run."""
    return [score_cell(cell.settings, cell.by_watch) for cell in cells]


def _later_models(study: Study, hypothesis: Hypothesis, running: set[str]) -> list[str]:
    """The models that a hypothesis names and that another `--model` could add to the run."""
    if not study.models_given:
        return []
    named = [*hypothesis.where.get("model", ()), *(hypothesis.levels if hypothesis.factor == "model" else ())]
    known = {*running, *study.replaced_models}
    unnamed = known - {spelled(name, known) for name in named}
    return [
        name
        for name in named
        if spelled(name, running) not in running
        and (spelled(name, known) in known or ("/" in name and not nearest(name, unnamed, _SAME_MODEL)))
    ]
