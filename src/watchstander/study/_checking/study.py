"""Checking a study file without running it."""

from collections.abc import Callable
from dataclasses import replace
from pathlib import Path

from watchstander.editions import known_edition
from watchstander.errors import plural
from watchstander.study._design.file import load_study
from watchstander.study._planning.prepare import checked_design
from watchstander.study._planning.slips import refuse_slips

_ANY_MODEL = "scripted/idle"


def check_study(
    path: str | Path, *, edition: int | None = None, on_note: Callable[[str], None] | None = None
) -> str:
    """Check a study file as far as is possible without keys, and sum it up in a line.

    `on_note` is called with each sentence on what is allowed, but probably not meant.
    """
    study = load_study(path)
    if edition is not None:
        study = load_study(path, known_edition(edition)).changed(edition=edition)
    names_models = bool(study.file.named_models)
    planned = checked_design(study if names_models else study.with_models([_ANY_MODEL]))
    refuse_slips(planned)
    if not names_models:  # what they can test depends on the models that a command will name
        others = [h for h in study.file.hypotheses if "model" not in (h.factor, *h.where)]
        planned = replace(planned, study=planned.study.changed(hypotheses=others))
    if on_note:
        for caution in planned.cautions():
            on_note(caution)
    for_each = "" if names_models else " for each model"
    return f"{study.name}: {plural(len(planned.cells), 'cell')}, {plural(planned.size, 'episode')}{for_each}."
