"""`watchstander import` on made-up archives whose boards are as large as the real ones."""

import tempfile
from pathlib import Path

from benchmarks._process import timed
from benchmarks.figure import Figure
from tests.original.releases import OFF, Episode, build_release

_EPISODES_IN_AN_ARCHIVE = 6
_BOARD_BYTES = 22_000


def measure(quick: bool) -> list[Figure]:
    few, many = 2, 12 if quick else 120
    _, few_mb = _import(few)
    seconds, many_mb = _import(many)
    return [
        Figure(f"import: peak memory, {many} archives", many_mb, "MB"),
        Figure(f"import: peak memory, {many} archives against {few}", many_mb / few_mb, "x", at_most=1.25),
        Figure("import: speed, start-up included", many * _EPISODES_IN_AN_ARCHIVE / seconds, "episodes/s"),
    ]


def _import(archives: int) -> tuple[float, float]:
    episodes = [
        [
            Episode(f"episode-{archive}-{number}", power={8: OFF}, spare_bytes=_BOARD_BYTES)
            for number in range(_EPISODES_IN_AN_ARCHIVE)
        ]
        for archive in range(archives)
    ]
    with tempfile.TemporaryDirectory() as scratch:
        build_release(Path(scratch), *episodes)
        return timed("import", "results", "--out", "run", cwd=Path(scratch))
