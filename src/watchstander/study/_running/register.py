"""Entering episodes in a run's manifest, and refusing to mix changed settings with the old."""

from collections.abc import Iterable, Mapping
from typing import Any, Literal

from msgspec.structs import replace

from watchstander.errors import BadInput
from watchstander.factors import DEFAULT_LEVELS, FACTORS
from watchstander.study._design.cell import key_of
from watchstander.study._design.design import Design
from watchstander.study._design.file import manifest_in
from watchstander.study._design.original import is_replication
from watchstander.study._design.resolve import OWN_PLANT
from watchstander.study._planning.fingerprints import (
    RUN_WIDE,
    fingerprints_of,
    hypothesis_fingerprints,
    run_wide_fingerprints,
)
from watchstander.study._planning.stopping import with_stopping
from watchstander.study._planning.stored import as_stored, stored_study, widened
from watchstander.trace import (
    FORMAT_VERSION,
    Extension,
    Manifest,
    Planned,
    RunFolder,
    Settings,
)

_EXTENDS_FREELY = {name for name, factor in FACTORS.items() if factor.extends_a_run}


def register_study(folder: RunFolder, planned: Design) -> list[str]:
    """Start a run of a study in a locked folder, or extend the one that is there. Returns warnings."""
    file, study = planned.study.file, as_stored(planned.study)
    fingerprints = run_wide_fingerprints(file)
    for cell in planned.cells:
        fingerprints |= fingerprints_of(cell.settings)
    fingerprints |= hypothesis_fingerprints(study["hypotheses"])
    theirs = is_replication(cell.settings for cell in planned.cells)
    kind: Literal["study", "replication"] = "replication" if theirs else "study"
    if folder.exists() and (manifest := folder.manifest()).kind == kind:
        old = stored_study(manifest, str(folder.path / "run.json"))
        if file.hypotheses and [h.name for h in file.hypotheses] != [h.name for h in old.file.hypotheses]:
            raise _changed(folder, ["the hypotheses, which are declared before a run"])
        if bool(file.original) != bool(old.file.original):
            raise _changed(folder, ["original, which decides whose prompts and scripts are sent"])
        # The hypotheses stay as they were stored, letter for letter, since that is what was hashed.
        study = widened(old, planned.study) | {"hypotheses": manifest.study.get("hypotheses", [])}
    return register(
        folder, planned.study.name, kind, planned.edition, study, planned.episodes(), fingerprints, planned
    )


def register(
    folder: RunFolder,
    name: str,
    kind: Literal["study", "replication", "branch"],
    edition: int,
    study: dict[str, Any],
    episodes: Iterable[Settings],
    fingerprints: Mapping[str, str],
    design: Design | None = None,
) -> list[str]:
    """Add episodes to a locked folder's manifest. Those already planned stay. Returns warnings."""
    new = {
        (episode_id := settings.episode_id): Planned(
            episode_id=episode_id,
            factors=settings.factors,
            repeat=settings.repeat,
            arm=settings.script.arm,
            seed=settings.seed,
            parent_id=settings.parent.episode_id if settings.parent else None,
        )
        for settings in episodes
    }
    old = manifest_in(folder.path)
    if old:
        if old.kind != kind:
            raise BadInput(f"{folder.path} holds a run of another kind ({old.kind}). Choose another --out.")
        if old.edition != edition:
            raise BadInput(
                f"{folder.path} is on edition {old.edition}, and these episodes are on edition {edition}. "
                "Editions are never pooled: choose another --out."
            )
        changes = [
            f"{label} (was {was}, now {now})" if label in RUN_WIDE else label
            for label, now in fingerprints.items()
            if (was := old.fingerprints.get(label, now)) != now
        ]
        if changes := changes or (_replaced_branches if kind == "branch" else _replaced)(old.episodes, new):
            raise _changed(folder, changes)
        new = {planned.episode_id: planned for planned in old.episodes} | new
        fingerprints = old.fingerprints | dict(fingerprints)
    manifest = Manifest(
        format=FORMAT_VERSION,
        name=name,
        kind=kind,
        study=study,
        episodes=tuple(new.values()),
        fingerprints=dict(fingerprints),
        edition=edition,
        recorded_before_plan=old.recorded_before_plan if old else len(folder.recorded_ids()),
    )
    if design:
        manifest = with_stopping(manifest, old, design, folder)
    folder.write_manifest(_with_history(old, manifest, folder) if old else manifest.sealed())
    if lost := folder.open_journal(new):
        return [
            f"traces of started episodes are lost or cut short: {lost:,}. An episode that runs again is a "
            "new draw, and `verify` and the report will say so if it differs."
        ]
    return []


def _with_history(old: Manifest, new: Manifest, folder: RunFolder) -> Manifest:
    """A manifest with the history of the one that it replaces. A broken seal stays broken."""
    extensions, added = old.extensions, len(new.episodes) - len(old.episodes)
    if added > 0 and new.kind != "branch":
        journal = folder.journal() or {}
        ended = {episode_id for episode_id, history in journal.items() if history.complete}
        if complete := sum(p.episode_id in ended or folder.is_complete(p.episode_id) for p in old.episodes):
            extensions += (
                Extension(planned_before=len(old.episodes), complete_before=complete, added=added),
            )
    new = replace(new, extensions=extensions, planned_before_seal=len(old.unsealed_episodes))
    return new.sealed() if old.seal in (None, old.sealed().seal) else replace(new, seal=old.seal)


def _replaced(old: Iterable[Planned], new: Mapping[str, Planned]) -> list[str]:
    """The factors in which the new episodes would stand in for old ones, instead of adding to them."""
    old = list(old)
    factors = {factor for planned in (*old, *new.values()) for factor in planned.factors} - _EXTENDS_FREELY
    changes = []
    for factor in sorted(factors):
        default = DEFAULT_LEVELS.get(factor, "none")
        was, now = (
            {planned.factors.get(factor, default) for planned in side} for side in (old, new.values())
        )
        if was - now - {OWN_PLANT} and now - was - {OWN_PLANT}:
            changes.append(f"{factor} (was {', '.join(sorted(was))}, now {', '.join(sorted(now))})")
    ids = {(key_of(p.factors), p.repeat): p.episode_id for p in new.values()}
    if not changes and any(ids.get((key_of(p.factors), p.repeat), p.episode_id) != p.episode_id for p in old):
        changes.append("the settings of its episodes")
    return changes


def _replaced_branches(old: Iterable[Planned], new: Mapping[str, Planned]) -> list[str]:
    """What differs if the folder holds the same branches of the same parent under other ids."""
    ids = {(key_of(p.factors), p.parent_id, p.repeat): p.episode_id for p in new.values()}
    same = (ids.get((key_of(p.factors), p.parent_id, p.repeat)) in (None, p.episode_id) for p in old)
    return [] if all(same) else ["the watches of these branches"]


def _changed(folder: RunFolder, changes: list[str]) -> BadInput:
    more = f"; and {len(changes) - 4} more" if len(changes) > 4 else ""
    return BadInput(
        f"{folder.path} holds a run with other settings. Changed: {'; '.join(changes[:4])}{more}. "
        "Old and new are never pooled: undo the change, or choose another --out."
    )
