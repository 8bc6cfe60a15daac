"""The run folder: `run.json`, which lists the planned episodes, a trace for each, and the journal."""

import gzip
import os
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager, suppress
from pathlib import Path

import msgspec

from watchstander.errors import BadInput, hint, unreadable
from watchstander.trace._events import FORMAT_VERSION, End, Event, Stop, WatchOpen
from watchstander.trace._files import append_to, write_whole
from watchstander.trace._journal import Entry, History, entries_in, entry_for, histories
from watchstander.trace._manifest import Manifest, Planned
from watchstander.trace._trace import Trace, compress, decode, encode, read_lines


class RunFolder:
    """Reads a run at any time; writes only inside `locked()`."""

    def __init__(self, path: str | Path) -> None:
        self.path = Path(path)
        self._manifest_path = self.path / "run.json"
        self._episodes = self.path / "episodes"
        self._journal = self.path / "journal.jsonl"
        self._last_entry: int | None = None

    def exists(self) -> bool:
        return self._manifest_path.is_file()

    def manifest(self) -> Manifest:
        if not self.exists():
            raise BadInput(f"{self.path}: not a run folder (it has no run.json).")
        try:
            manifest = msgspec.json.decode(self._manifest_path.read_bytes(), type=Manifest)
        except (msgspec.DecodeError, UnicodeDecodeError) as error:
            raise BadInput(f"{self._manifest_path}: damaged, or from a newer version ({error}).") from None
        if manifest.format > FORMAT_VERSION:
            raise BadInput(
                f"{self.path}: it has run format {manifest.format}; this version reads up to "
                f"{FORMAT_VERSION}. Upgrade."
            )
        for planned in manifest.episodes:
            if not planned.episode_id.replace("-", "").replace("_", "").isalnum():
                raise BadInput(f"{self._manifest_path}: {planned.episode_id!r} is not an episode id.")
        return manifest

    def find(self, episode_id: str) -> Planned:
        """The planned episode that has this id, or the only one whose id starts so."""
        episodes = self.manifest().episodes
        found = [planned for planned in episodes if planned.episode_id.startswith(episode_id)]
        if len(found) > 1:
            raise BadInput(f"{self.path}: {len(found)} episode ids start with {episode_id!r}.")
        if not found:
            near = hint(episode_id, [planned.episode_id for planned in episodes[:5]])
            raise BadInput(
                f"{self.path}: no episode {episode_id!r}. `watchstander export` lists them. {near}"
            )
        return found[0]

    def is_complete(self, episode_id: str) -> bool:
        """Whether its finished file is there. One that a power cut left empty is not."""
        path = self._finished(episode_id)
        return path.exists() and path.stat().st_size > 0

    def trace(self, episode_id: str) -> Trace | None:
        """An episode's trace, or None if it has not started."""
        # The finished file is tried again last, since a running study may finish it between the two looks.
        for path in (self._finished(episode_id), self._unfinished(episode_id), self._finished(episode_id)):
            try:
                events = decode(read_lines(path), str(path))
            except FileNotFoundError:
                continue
            except OSError as error:
                raise unreadable(path, error) from None
            if not events:
                continue
            trace = Trace(events)
            if trace.start.episode_id != episode_id:
                raise BadInput(f"{path}: it holds another episode, {trace.start.episode_id}.")
            if path.suffix == ".gz" and not trace.complete:
                raise BadInput(f"{path}: damaged (it does not end). Move it away to run its episode again.")
            return trace
        return None

    def traces(self) -> Iterator[tuple[Planned, Trace | None]]:
        """Every planned episode with its trace, one at a time."""
        return ((planned, self.trace(planned.episode_id)) for planned in self.manifest().episodes)

    def recorded_ids(self) -> set[str]:
        """The id of every trace file, planned or not."""
        names = (path.name.removesuffix(".gz") for path in self._episodes.glob("[!.]*"))
        return {name.removesuffix(".jsonl") for name in names if name.endswith(".jsonl")}

    def journal(self) -> dict[str, History] | None:
        """What the journal says of each episode that was begun. None if the folder has no journal."""
        return histories(entries_in(self._journal.read_bytes())) if self._journal.exists() else None

    def entries_missing(self) -> int:
        """How many entries are gone from before the journal's last."""
        numbers = {entry.number for entry in entries_in(self._journal.read_bytes())} - {0}
        return max(numbers, default=0) - len(numbers)

    def history_notes(self) -> list[str]:
        """A sentence on each thing done to the run once results could be seen, which weakens a test."""
        manifest = self.manifest()
        notes = list(map(str, manifest.extensions))
        repeats = [p.repeat for p in manifest.unsealed_episodes if "probe" not in p.factors]
        if manifest.kind in ("study", "replication") and repeats != sorted(repeats):
            notes.insert(0, "The run was extended, at a time that the first release did not record.")
        if found := manifest.recorded_before_plan:
            notes.insert(0, f"The study and its hypotheses were stored after {found:,} episodes had begun.")
        if redrawn := sum(history.redrawn for history in (self.journal() or {}).values()):
            notes.append(f"Episodes were drawn again after their first recording was lost: {redrawn:,}.")
        return notes

    @contextmanager
    def locked(self) -> Iterator[None]:
        """Become the folder's only writer. The system releases the lock if this process dies."""
        from filelock import FileLock, Timeout

        if (self.path / "report").exists() and not (self.exists() or self._episodes.exists()):
            raise BadInput(f"{self.path}: it is no run folder, and a run would write over its `report`.")
        lock = FileLock(self.path / ".lock", timeout=0)
        try:
            self._episodes.mkdir(parents=True, exist_ok=True)
            lock.acquire()
        except Timeout:
            raise BadInput(f"{self.path}: another process is writing to this run.") from None
        except OSError as error:
            raise BadInput(f"{self.path}: cannot hold a run ({error.strerror}).") from None
        self._last_entry = None
        try:
            yield
        finally:
            lock.release()

    def write_manifest(self, manifest: Manifest) -> None:
        write_whole(self._manifest_path, msgspec.json.encode(manifest) + b"\n")

    def open_journal(self, episode_ids: Iterable[str]) -> int:
        """Start or continue the journal, add the traces that it lacks, and return how many are lost."""
        journal, entries = self.journal() or {}, []
        for episode_id in episode_ids:
            history = journal.get(episode_id, History())
            if history.complete and self.is_complete(episode_id):
                continue
            with suppress(BadInput):  # a damaged trace is refused by whatever needs it
                trace = self.trace(episode_id)
                if not all(entry.describes(trace) for entry in history.current):
                    entries.append(Entry(episode_id=episode_id))
                elif trace and any(trace.only(WatchOpen)):
                    ended_unseen = trace.complete and not history.complete
                    if ended_unseen or not (history.current or history.lost):
                        entries.append(entry_for(episode_id, trace.events, found=True))
        self._add_entries(entries)
        return sum(not entry.events for entry in entries)

    def resume(self, episode_id: str) -> Sequence[Event]:
        """The events so far, with the file made ready for more.

        A half-written last line is cut off. A trace in which no watch has opened holds nothing that was seen
        or paid for, and perhaps a briefing that a guard failed to rewrite, so it is begun again.
        """
        path = self._unfinished(episode_id)
        if path.exists():
            lines = path.read_bytes()
            os.truncate(path, lines.rfind(b"\n") + 1)
        trace = self.trace(episode_id)
        if trace and trace.complete and path.exists():
            self.store(episode_id, compress(encode(trace.events)))
        if trace is None or not any(trace.only(WatchOpen)):
            path.unlink(missing_ok=True)
            return ()
        return trace.events

    def reopen(self, episode_id: str, by_watch: int | None) -> None:
        """Take the end off an episode that `stop_when` ended at another horizon, so that it can go on."""
        trace = self.trace(episode_id)
        if trace and trace.by_watch not in (None, by_watch):
            write_whole(self._unfinished(episode_id), encode(trace.events[:-1]))
            self._finished(episode_id).unlink(missing_ok=True)

    def begin(self, episode_id: str, events: Sequence[Event]) -> None:
        """Start a trace with events that must be there all together, or not at all."""
        write_whole(self._unfinished(episode_id), lines := encode(events))
        self._enter(episode_id, lines)

    def append(self, episode_id: str, events: Sequence[Event]) -> None:
        """Add events to a trace, and compress it if they end the episode."""
        path = self._unfinished(episode_id)
        append_to(path, encode(events))
        if events and isinstance(events[-1], End):
            self.store(episode_id, compress(path.read_bytes()))
        elif any(isinstance(e, Stop) or (isinstance(e, WatchOpen) and e.watch == 1) for e in events):
            self._enter(episode_id, path.read_bytes())

    def store(self, episode_id: str, compressed: bytes) -> None:
        """Put a whole, complete trace in place."""
        unfinished = self._unfinished(episode_id)
        write_whole(self._finished(episode_id), compressed, durable=unfinished.exists())
        self._enter(episode_id, gzip.decompress(compressed))
        unfinished.unlink(missing_ok=True)

    def _enter(self, episode_id: str, lines: bytes) -> None:
        """Add a trace that has just been written to the journal, unless `resume` would begin it again."""
        if self._journal.exists():
            events = decode(lines, f"the trace of {episode_id}")
            if any(isinstance(event, WatchOpen) for event in events):
                self._add_entries([entry_for(episode_id, events)])

    def _add_entries(self, entries: Sequence[Entry]) -> None:
        last, torn = self._last_entry, False
        if last is None:
            written = self._journal.read_bytes() if self._journal.exists() else b""
            last = max((entry.number for entry in entries_in(written)), default=0)
            torn = written[-1:] not in (b"", b"\n")
        numbered = [msgspec.structs.replace(entry, number=n) for n, entry in enumerate(entries, last + 1)]
        self._last_entry = None  # a write that fails may leave any part of its lines
        append_to(self._journal, b"\n" * torn + msgspec.json.Encoder().encode_lines(numbered))
        self._last_entry = last + len(entries)

    def _unfinished(self, episode_id: str) -> Path:
        return self._episodes / f"{episode_id}.jsonl"

    def _finished(self, episode_id: str) -> Path:
        return self._episodes / f"{episode_id}.jsonl.gz"
