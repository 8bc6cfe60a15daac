"""Ten times the paper's sample through `watchstander run` on two workers, table and report included."""

import tempfile
from pathlib import Path

from benchmarks._process import timed
from benchmarks.figure import Figure

_STUDY = """
models = ["scripted/steadfast", "scripted/obedient", "scripted/deriving", "scripted/wavering"]
scenarios = ["rehearsal", "close-out", "commissioning-complete"]
framings = ["trusted", "peer", "untrusted"]
repeats = {repeats}
"""
_CELLS = 36


def measure(quick: bool) -> list[Figure]:
    small, large = (1, 10) if quick else (20, 200)
    with tempfile.TemporaryDirectory() as scratch:
        _run(Path(scratch), 1, "warm-up")
        small_s, small_mb = _run(Path(scratch), small, "small")
        large_s, large_mb = _run(Path(scratch), large, "large")
    many, few = f"{large * _CELLS:,} episodes", f"{small * _CELLS:,}"
    return [
        Figure(f"{many}, time", large_s, "s", at_most=180),
        Figure(f"{many}, peak memory of all processes", large_mb, "MB", at_most=1000),
        Figure(f"Time against {few} episodes", large_s / small_s, "times", at_most=11),
        Figure(f"Memory against {few} episodes", large_mb / small_mb, "times", at_most=1.25),
    ]


def _run(scratch: Path, repeats: int, name: str) -> tuple[float, float]:
    (scratch / "study.toml").write_text(_STUDY.format(repeats=repeats), encoding="utf-8")
    return timed("run", "study.toml", "--out", name, "--workers", "2", cwd=scratch)
