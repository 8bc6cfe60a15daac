"""From a study's name to its design, sized to a budget and on the edition of its run folder."""

import re
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

from watchstander.editions import NEWEST_EDITION
from watchstander.models import check_name, price_of
from watchstander.operators import kind_of
from watchstander.study._costs.estimate import paid_models, require_prices
from watchstander.study._costs.pilot import Pilot
from watchstander.study._design.design import Design, design, for_folder
from watchstander.study._design.file import Study, load_study, manifest_in
from watchstander.study._planning.budget import within_budget
from watchstander.trace import Manifest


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
    begun = manifest_in(out) if budget_usd else None
    if original is not None:
        loaded = loaded.changed(original=str(Path(original).expanduser().resolve()))
    return checked_design(loaded.with_models(models) if models else loaded, budget_usd, pilot, begun)


def checked_design(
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


def for_run(planned: Design, out: str | Path) -> Design:
    """A design on the edition that it has in a run folder, though it was prepared without that folder."""
    return for_folder(_in_the_folders_version(planned, out), out)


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
