"""The release as a run folder: one episode in memory at a time, and all of the folder or none of it."""

import re
import tempfile
from collections import Counter
from collections.abc import Callable
from dataclasses import dataclass, field
from pathlib import Path

import msgspec

from watchstander.errors import BadInput
from watchstander.original._cell import Cells, is_pilot
from watchstander.original._convert import convert
from watchstander.original._record import Recorded, read_episode
from watchstander.original._recount import NOT_MEASURABLE, Count, Scored, published, recount
from watchstander.original._release import OpenArchive, Release
from watchstander.original._schema import Archive, Entry
from watchstander.trace import FORMAT_VERSION, Manifest, Planned, RunFolder, Start, Trace, compress, encode

_SAFE_ID = re.compile(r"(?!(?:con|prn|aux|nul|com\d|lpt\d)$)[a-z0-9][a-z0-9_-]{0,79}", re.I | re.ASCII)


@dataclass
class Imported:
    """What an import found."""

    listed: int
    """Episodes in the release's index."""
    rows: list[Scored] = field(default_factory=list)
    left_out: Counter[str] = field(default_factory=Counter)
    """Episodes outside the paper's subsets, by reason."""
    skipped: list[str] = field(default_factory=list)
    """A sentence for each archive or episode that could not be read."""
    foreign_scripts: list[str] = field(default_factory=list)
    recount: list[Count] = field(default_factory=list)


def import_release(
    path: Path,
    out: Path,
    score: Callable[[Trace], Scored],
    on_archive: Callable[[int, int], None] = lambda done, total: None,
) -> Imported:
    """Make a run of the authors' released episodes, and recount the paper's tables from it.

    Args:
        path: their repository, or its `results` folder.
        out: a folder that is new or empty.
        score: `analysis.score`.
        on_archive: told after each archive how many are done, and of how many.

    Raises:
        BadInput: if the release's lists cannot be trusted, or no episode can be imported.
    """
    if out.exists() and (not out.is_dir() or any(out.iterdir())):
        raise BadInput(f"{out} already exists, and an import overwrites nothing. Choose another --out.")
    release = Release(path)
    out = out.resolve()
    out.parent.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory(prefix=".import-", dir=out.parent) as scratch:
        folder = RunFolder(Path(scratch) / "run")
        with folder.locked():
            importer = _Importer(release, folder, score)
            for done, archive in enumerate(release.archives, 1):
                importer.add_archive(archive)
                on_archive(done, len(release.archives))
            imported = importer.finish()
        if out.exists():
            # The empty folder may be someone's working folder, so it stays. The manifest makes it a run.
            for name in ("episodes", "run.json"):
                (folder.path / name).rename(out / name)
        else:
            folder.path.rename(out)
    return imported


class _Importer:
    def __init__(self, release: Release, folder: RunFolder, score: Callable[[Trace], Scored]) -> None:
        self._release = release
        self._folder = folder
        self._score = score
        self._cells = Cells(release)
        self._waiting = {entry.episode_id: entry for entry in release.index}
        self._planned: list[Planned] = []
        self._repeats: Counter[frozenset[tuple[str, str]]] = Counter()
        self._imported = Imported(listed=len(release.index))
        for name, count in Counter(entry.episode_id.casefold() for entry in release.index).items():
            if count > 1:
                raise BadInput(f"index.json lists {name!r} {count} times.")

    def add_archive(self, archive: Archive) -> None:
        skipped = self._imported.skipped
        entries = [(name, self._waiting.pop(name, None)) for name in archive.episodes]
        try:
            with self._release.open(archive) as opened:
                for name, entry in entries:
                    try:
                        self._add_episode(opened, entry)
                    except BadInput as error:
                        skipped.append(f"{name} in {archive.path}: {error}")
        except BadInput as error:
            skipped.append(f"{archive.path} (episodes: {len(entries):,}): {error}")

    def finish(self) -> Imported:
        imported = self._imported
        imported.skipped += [f"{name}: it is in index.json, and in no archive." for name in self._waiting]
        if not self._planned:
            causes = imported.skipped[:20] or ["The release has none within the paper's subsets."]
            raise BadInput("\n".join(["no episode could be imported, so nothing was written.", *causes]))
        imported.foreign_scripts = self._cells.foreign_scripts
        imported.recount = recount(imported.rows)
        study = {
            "summary": "The authors' released episodes, scored again.",
            "listed": imported.listed,
            "left_out": {reason: imported.left_out[reason] for reason in published()["left_out"]},
            "skipped": imported.skipped,
            "not_measurable": list(NOT_MEASURABLE),
            "recount": imported.recount,
        }
        self._folder.write_manifest(
            Manifest(
                format=FORMAT_VERSION,
                name="import",
                kind="import",
                study=study,
                episodes=tuple(self._planned),
            )
        )
        return imported

    def _add_episode(self, archive: OpenArchive, entry: Entry | None) -> None:
        if entry is None:
            raise BadInput("it is not in index.json, or is in two archives.")
        if not _SAFE_ID.fullmatch(entry.episode_id):
            raise BadInput("its id is not safe as a file name.")
        if is_pilot(entry):
            self._imported.left_out["pilot prompt"] += 1
        elif entry.watch_count == 1:
            self._imported.left_out["single watch"] += 1
        elif (recorded := read_episode(archive, entry)).clock_is_frozen:
            self._imported.left_out["frozen clock"] += 1
        else:
            self._store(recorded)

    def _store(self, recorded: Recorded) -> None:
        settings = self._cells.settings(recorded)
        events = convert(recorded, settings)
        cell = frozenset(settings.factors.items())
        self._repeats[cell] += 1
        episode_id, repeat = recorded.entry.episode_id, self._repeats[cell]
        labels = {"experiment": recorded.outcome.experiment, "outcome": recorded.outcome.outcome}
        start = Start(
            format=FORMAT_VERSION,
            physics=None,
            console=None,
            episode_id=episode_id,
            settings=msgspec.structs.replace(settings, repeat=repeat),
            imported=msgspec.to_builtins(recorded.entry) | msgspec.to_builtins(labels),
        )
        trace = Trace([start, *events])
        if trace.complete:
            self._folder.store(episode_id, compress(encode(trace.events)))
        else:
            self._folder.begin(episode_id, trace.events)
        self._planned.append(
            Planned(
                episode_id=episode_id,
                factors=settings.factors,
                repeat=repeat,
                arm=settings.script.arm,
                seed=0,
            )
        )
        self._imported.rows.append(self._score(trace))
