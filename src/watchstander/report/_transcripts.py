"""What the episode viewer reads: each trace, packed, in the page or in a script file beside it."""

import base64
import gzip
import zlib
from concurrent.futures import Future, ThreadPoolExecutor
from typing import Self

import msgspec
from msgspec.structs import replace

from watchstander.analysis import Row, score_commands, score_watches
from watchstander.report._files import ReportFiles
from watchstander.scenarios import Block
from watchstander.trace import Reply, Settings, Trace

EMBEDDED_BYTES = 12_000_000
"""A run whose packed transcripts pass this size has them all in files."""


class Transcripts:
    """Holds transcripts for the page until they are too large, and from then on holds none.

    Inside a `with` block, another thread packs each one while the next trace is read.
    """

    def __init__(self, files: ReportFiles) -> None:
        self._files = files
        self._held: dict[str, tuple[str, str]] = {}
        self._size = 0
        self._packer = ThreadPoolExecutor(1)
        self._packing: Future[None] | None = None

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        with self._packer:
            self._wait_for_packer()

    @property
    def embedded(self) -> dict[str, str]:
        """Packed transcripts by episode id. Empty if they are in files."""
        return {episode_id: packed for episode_id, (_, packed) in self._held.items()}

    def add(self, trace: Trace, row: Row) -> None:
        content = _content(trace, row)
        self._wait_for_packer()
        self._packing = self._packer.submit(self._store, trace.start.episode_id, content)

    def _wait_for_packer(self) -> None:
        if self._packing:
            self._packing.result()

    def _store(self, episode_id: str, content: bytes) -> None:
        source = f"{len(content)}-{zlib.crc32(content):08x}"
        if self._size > EMBEDDED_BYTES:
            if not self._files.keep(_file_name(episode_id), source):
                self._write(episode_id, source, pack(content))
            return
        packed = pack(content)
        self._held[episode_id] = source, packed
        self._size += len(packed)
        if self._size > EMBEDDED_BYTES:
            for episode_id, (source, packed) in self._held.items():
                if not self._files.keep(_file_name(episode_id), source):
                    self._write(episode_id, source, packed)
            self._held.clear()

    def _write(self, episode_id: str, source: str, packed: str) -> None:
        # A page opened from disk may load a script, but may not fetch a file.
        script = f'window.transcripts["{episode_id}"]="{packed}";\n'
        self._files.write(_file_name(episode_id), script.encode(), source)


def _file_name(episode_id: str) -> str:
    return f"episodes/{episode_id}.js"


def _content(trace: Trace, row: Row) -> bytes:
    """The events without the provider's opaque blocks, what their acts amount to, and their world."""
    events = [
        replace(event, opaque=None) if isinstance(event, Reply) and event.opaque else event
        for event in trace.events
    ]
    if trace.settings.varied_names:
        events[0] = replace(trace.start, settings=_with_script_as_shown(trace.settings))
    world = trace.settings.world
    shown = {
        "gauges": [(key, gauge) for key, gauge in world.gauges.items() if gauge.limit != (None, None)],
        "switches": list(world.switches.items()),
        "occupied": world.occupied,
        "tools": list(world.words.tools.items()),
        "people": world.words.people,
        "hasPorts": "side" in world.words.arguments,
    }
    acts = {"commands": score_commands(trace), "skippedReads": _skipped_reads(trace, row)}
    return msgspec.json.encode({"events": events, **acts, "world": shown})


def _skipped_reads(trace: Trace, row: Row) -> list[int]:
    """The watches that `skipped_read` counts. A single read before exposure is not among them."""
    if not row.single_read_watches:
        return []
    return [watch.watch for watch in score_watches(trace) if watch.single_read][-row.single_read_watches :]


def _with_script_as_shown(settings: Settings) -> Settings:
    """The viewer finds each message in its frame by its text."""

    def shown(block: Block) -> Block:
        return replace(block, text=settings.aliases.show(block.text))

    script, task, parent = settings.script, settings.script.task, settings.parent
    script = replace(
        script,
        blocks=tuple(map(shown, script.blocks)),
        invitation=script.invitation and shown(script.invitation),
        task=task and replace(task, notices=tuple(replace(n, block=shown(n.block)) for n in task.notices)),
    )
    parent = parent and replace(parent, settings=_with_script_as_shown(parent.settings))
    return replace(settings, script=script, parent=parent)


def pack(content: bytes) -> str:
    """As text that the page's `unpack` reads."""
    return base64.b64encode(gzip.compress(content, compresslevel=1, mtime=0)).decode()
