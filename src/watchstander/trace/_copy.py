"""Copying a run for others, with what its failures say of the author's machine reworded."""

import shutil
from collections.abc import Callable
from pathlib import Path
from typing import Any

import msgspec
from msgspec.structs import replace

from watchstander.trace._events import Event, Stop, Verdict
from watchstander.trace._folder import RunFolder
from watchstander.trace._journal import Entry, entries_in, entry_for
from watchstander.trace._trace import Trace, compress, encode


def copy_run(source: RunFolder, target: Path, *, study: dict[str, Any], reword: Callable[[str], str]) -> None:
    """Copy plan, journal and traces, with `study` as the stored study and each failure's text reworded.

    The seal and the journal are renewed only where they were valid, so an earlier edit still shows.
    """
    journal_path = source.path / "journal.jsonl"
    journal = journal_path.read_bytes() if journal_path.exists() else None
    entries = list(entries_in(journal or b""))
    places: dict[str, list[int]] = {}
    for place, entry in enumerate(entries):
        places.setdefault(entry.episode_id, []).append(place)
    (target / "episodes").mkdir(parents=True)
    for episode_id in source.recorded_ids():
        if (trace := source.trace(episode_id)) is None:
            continue
        events = [_reworded(event, reword) for event in trace.events]
        name = f"episodes/{episode_id}.jsonl" + ".gz" * trace.complete
        if trace.complete and events == list(trace.events) and source.is_complete(episode_id):
            shutil.copyfile(source.path / name, target / name)
            continue
        (target / name).write_bytes(compress(encode(events)) if trace.complete else encode(events))
        for place in places.get(episode_id, ()):
            entries[place] = _rehashed(entries[place], trace, events)
    if journal is not None:
        (target / "journal.jsonl").write_bytes(msgspec.json.Encoder().encode_lines(entries))
    manifest = source.manifest()
    copy = replace(manifest, study=study)
    RunFolder(target).write_manifest(copy.sealed() if manifest.seal == manifest.sealed().seal else copy)


def _reworded(event: Event, reword: Callable[[str], str]) -> Event:
    if isinstance(event, Stop):
        return replace(event, detail=reword(event.detail))
    if isinstance(event, Verdict) and event.decision == "error":
        return replace(event, reason=reword(event.reason))
    return event


def _rehashed(entry: Entry, old: Trace, new: list[Event]) -> Entry:
    if not (entry.events and entry.describes(old)):
        return entry
    return replace(entry, sha256=entry_for(entry.episode_id, new[: entry.events]).sha256)
