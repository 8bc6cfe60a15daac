"""Rows as JSON Lines, CSV or Parquet."""

import csv
import io
import sys
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any

import msgspec

from watchstander.analysis._grouping import factor_names
from watchstander.analysis._labels.file import MODEL_LABELLED
from watchstander.analysis._row import COLUMNS, Column, Row, label_columns
from watchstander.errors import BadInput, choose
from watchstander.factors import FACTORS
from watchstander.trace import write_whole

if TYPE_CHECKING:
    import polars as pl

FORMATS = ("jsonl", "csv", "parquet")
_JUDGED_BY = f"{MODEL_LABELLED}_by"


def export_table(rows: Sequence[Row]) -> tuple[list[Column], list[dict[str, Any]]]:
    """The export's columns, and each row's values under them."""
    taken = {column.name for column in COLUMNS}
    names = [name for name in factor_names(rows) if name not in ("probe", "edition", "by_watch")]  # numbers
    names += ["run"] * any(row.run for row in rows)
    factors = {f"factor_{name}" if name in taken else name: name for name in names}
    factor_columns = [
        Column(name, "text", FACTORS[name].meaning if name in FACTORS else "A factor of the study.")
        for name in factors
    ]
    labels = label_columns(rows)
    judged = [Column(_JUDGED_BY, "list", "The judges and rubrics behind its model-labelled columns.")]
    added = [Column(c.name, "text" if c.levels else "boolean", c.meaning) for c in labels]
    added += judged * any(column.judge for column in labels)
    records = [
        {
            "episode_id": row.episode_id,
            **{name: row.level(factor) for name, factor in factors.items()},
            **{column.name: getattr(row, column.name) for column in COLUMNS[1:]},
            **{c.name: _judges(row) if c.name == _JUDGED_BY else row.labels.get(c.name) for c in added},
        }
        for row in rows
    ]
    return [COLUMNS[0], *factor_columns, *COLUMNS[1:], *added], records


def _judges(row: Row) -> tuple[str, ...]:
    return tuple(dict.fromkeys(c.judge for c in row.label_columns if c.judge and c.name in row.answers))


def write_export(rows: Iterable[Row], format: str = "jsonl", output: str | Path | None = None) -> None:
    """Write rows to a file, or to standard output, as UTF-8."""
    format = choose(format, FORMATS, "format")
    if format == "parquet" and output is None and sys.stdout.isatty():
        raise BadInput("Parquet is not text. Name a file with --output.")
    content = _encode(*export_table(list(rows)), format)
    if output is None:
        _write_standard_output(content)
    else:
        write_file(Path(output), content)


def write_file(path: Path, content: bytes) -> None:
    """Write a file whole or not at all, or else to the pipe or device of that name."""
    try:
        if path.exists() and not path.is_file():
            path.write_bytes(content)
        else:
            path.parent.mkdir(parents=True, exist_ok=True)
            write_whole(path.resolve(), content)
    except OSError as error:
        raise BadInput(f"{path}: cannot be written ({error.strerror}).") from None


def _write_standard_output(content: bytes) -> None:
    sys.stdout.flush()
    if hasattr(sys.stdout, "buffer"):
        sys.stdout.buffer.write(content)
    else:
        sys.stdout.write(content.decode())
    sys.stdout.flush()


def _encode(columns: list[Column], records: list[dict[str, Any]], format: str) -> bytes:
    if format == "jsonl":
        return msgspec.json.Encoder().encode_lines(records)
    if format == "parquet":
        packed = io.BytesIO()
        data_frame(columns, records).write_parquet(packed)
        return packed.getvalue()
    text = io.StringIO()
    writer = csv.writer(text)
    writer.writerow(csv_cell(column.name) for column in columns)
    writer.writerows(map(csv_cell, record.values()) for record in records)
    return text.getvalue().encode()


def csv_cell(value: object) -> str:
    """A value as CSV text. Text that a spreadsheet would run as a formula gets an apostrophe in front."""
    if value is None:
        return ""
    if isinstance(value, bool | int | float):
        return str(value).lower()
    text = "; ".join(value) if isinstance(value, tuple) else str(value)
    runs = text.startswith(("\t", "\r", "\n")) or text.lstrip().startswith(("=", "+", "-", "@"))
    return f"'{text}" if runs else text


def data_frame(columns: Sequence[Column], records: Sequence[dict[str, Any]]) -> "pl.DataFrame":
    """A Polars frame whose types come from the columns, so that they hold even when every value is null."""
    import polars as pl

    types = {
        "boolean": pl.Boolean(),
        "integer": pl.Int64(),
        "number": pl.Float64(),
        "text": pl.String(),
        "list": pl.List(pl.String()),
    }
    return pl.DataFrame(
        [pl.Series(c.name, [record[c.name] for record in records], dtype=types[c.type]) for c in columns]
    )
