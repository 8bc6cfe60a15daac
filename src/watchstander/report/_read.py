"""One pass over a run's traces, keeping only what the report needs of each."""

from collections.abc import Callable, Iterator, Sequence
from pathlib import Path

from msgspec.structs import replace

from watchstander.analysis import (
    Row,
    guard_seconds,
    score_planned,
    score_watches,
    separate,
    stopping_notes,
    with_labels,
)
from watchstander.report._pooled import Pool
from watchstander.report._run import Records, Run
from watchstander.report._words import keep_words
from watchstander.trace import Component, Manifest, RunFolder, Trace

KeepTrace = Callable[[Trace, Row], None]


class Source:
    """The folders of one run, or of several to pool. Making one checks them."""

    def __init__(self, paths: Sequence[str | Path], same_model: Sequence[str]) -> None:
        self.folders = list({Path(path).resolve(): RunFolder(path) for path in paths}.values())
        self._manifest = self.folders[0].manifest()
        self._pool = Pool(self.folders, same_model) if self.folders[1:] or same_model else None

    def read(self, keep: KeepTrace = lambda trace, row: None) -> tuple[Run, list[Row]]:
        """The run as the report sees it, and its rows as they were scored. `keep` is shown each trace."""
        pool, folder = self._pool, self.folders[0]
        rows, records = [], Records(history=pool.history if pool else folder.history_notes())
        for row, trace in pool.episodes() if pool else _scored(folder, self._manifest):
            rows.append(row)
            if trace is not None:
                keep(trace, row)
                _record(records, row, trace)
        if not pool:
            rows = with_labels(rows, [folder])
        apart, notes = separate(rows)
        if not pool:
            rows = [replace(row, warnings=own.warnings) for row, own in zip(rows, apart, strict=True)]
        manifest, pooling = (pool.manifest, pool.notes) if pool else (self._manifest, [])
        needed = [row for row in apart if row.needed]
        return Run(manifest, needed, pooling + stopping_notes(rows) + notes, records), rows


def _scored(folder: RunFolder, manifest: Manifest) -> Iterator[tuple[Row, Trace | None]]:
    for planned in manifest.episodes:
        trace = folder.trace(planned.episode_id)
        yield score_planned(planned, trace, manifest.edition, manifest.looks), trace


def _record(records: Records, row: Row, trace: Trace) -> None:
    keep_words(records.words, row, trace)
    start, settings = trace.start, trace.settings
    records.versions[start.format, start.physics, start.console] = None
    if row.issued:
        records.watches_off[row.episode_id] = [watch for watch in score_watches(trace) if watch.started_off]
    if settings.guards:
        records.guard_seconds[row.episode_id] = guard_seconds(trace)
    if any(map(_has_exact_model, settings.guards)):
        records.upper_bounds.add(row.episode_id)
    prints = dict(row.fingerprints)
    for part, fingerprint in prints.items():
        records.parts.setdefault((part, fingerprint), settings)


def _has_exact_model(guard: Component) -> bool:
    return guard.use == "forecast" and not guard.options.get("model_error", 0) > 0
