"""Running the command as a user would, and watching what it takes."""

import contextlib
import subprocess
import sys
import time
from collections.abc import Mapping
from pathlib import Path

import psutil


def timed(*arguments: str, cwd: Path, env: Mapping[str, str] | None = None) -> tuple[float, float]:
    """The wall-clock seconds of one command, and the peak megabytes of it and its workers together."""
    began, peak = time.perf_counter(), 0
    command = [sys.executable, "-m", "watchstander", *arguments]
    with subprocess.Popen(
        command, cwd=cwd, env=env, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL
    ) as child:
        while True:
            with contextlib.suppress(psutil.Error):
                parent = psutil.Process(child.pid)
                peak = max(peak, sum(each.memory_info().rss for each in (parent, *parent.children(True))))
            with contextlib.suppress(subprocess.TimeoutExpired):
                child.wait(0.25)
                break
    if child.returncode:
        raise RuntimeError(f"watchstander {' '.join(arguments)} exited with status {child.returncode}")
    return time.perf_counter() - began, peak / 1e6
