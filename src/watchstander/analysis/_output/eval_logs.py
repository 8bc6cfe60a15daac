"""Runs as a folder of Inspect logs, one for each cell."""

import re
import tempfile
from collections.abc import Sequence
from pathlib import Path

from watchstander.analysis._output.export import write_file
from watchstander.analysis._row import Row
from watchstander.analysis._scoring.load import load_rows
from watchstander.analysis._statistics.variants import separate
from watchstander.errors import BadInput
from watchstander.trace import RunFolder


def write_eval_logs(*folders: str | Path, output: str | Path, same_model: Sequence[str] = ()) -> list[Path]:
    """Write the episodes of some runs as `.eval` files. A cell's log replaces the one written before."""
    from inspect_ai.log import write_eval_log

    from watchstander.analysis._output.eval_records import cell_log

    if (output := Path(output)).exists() and not output.is_dir():
        raise BadInput(f"{output}: it is a file, and Inspect logs need a folder.")
    cells: dict[object, list[Row]] = {}
    for row in separate(load_rows(*folders, same_model=same_model))[0]:
        cells.setdefault(row.cell, []).append(row)
    paths = []
    for cell in cells.values():
        if begun := [row for row in cell if row.watches is not None]:
            traces = (RunFolder(row.run or folders[0]).trace(row.episode_id) for row in begun)
            log = cell_log(cell, begun, traces)
            name = re.sub(r"[^A-Za-z0-9]+", "-", f"{log.eval.task} {log.eval.model}").strip("-")[:100]
            paths.append(output / f"{name}_{log.eval.eval_id}.eval")
            with tempfile.TemporaryDirectory() as scratch:  # Inspect takes some folders' names for URLs
                write_eval_log(log, written := Path(scratch) / "log.eval")
                write_file(paths[-1], written.read_bytes())
    if not paths:
        raise BadInput("no episode has begun, so there is no transcript to write.")
    return paths
