"""A program that runs one command, and sees that nothing which the command started outlives it.

It reads its job as one line of JSON, and writes the outcome as JSON. The end of its standard input is the
order to stop, so it acts even if the process that started it is killed. It imports nothing of ours, to
start quickly.
"""

import contextlib
import ctypes
import json
import os
import shutil
import signal
import subprocess
import sys
import threading
from pathlib import Path
from typing import IO, Any

import psutil

_PR_SET_CHILD_SUBREAPER = 36
_LOOK_EVERY_S = 0.25
_GRACE_S = 1.0
_KILL_ROUNDS = 20


class _Capture(threading.Thread):
    """Drains a pipe, and keeps its start or its end."""

    def __init__(self, pipe: IO[bytes] | None, keep: slice) -> None:
        super().__init__(daemon=True)
        self._pipe, self._keep, self._kept = pipe, keep, b""
        self.start()

    def run(self) -> None:
        while self._pipe and (chunk := os.read(self._pipe.fileno(), 1 << 16)):
            self._kept = (self._kept + chunk)[self._keep]

    def text(self) -> str:
        self.join(_GRACE_S)
        return self._kept.decode("utf-8", "replace")


def _adopt_orphans() -> bool:
    """On Linux, a descendant whose parent exits becomes our child, so even a daemon stays in sight."""
    if sys.platform != "linux":
        return False
    return bool(ctypes.CDLL(None).prctl(_PR_SET_CHILD_SUBREAPER, *map(ctypes.c_ulong, (1, 0, 0, 0))) == 0)


def _descendants(known: set[Any]) -> set[Any]:
    """Ours, and those of processes seen earlier, whose parents may have gone."""
    found = set(psutil.Process().children(recursive=True))
    for process in known - found:
        with contextlib.suppress(psutil.Error):
            if process.is_running():
                found |= {process, *process.children(recursive=True)}
    return found


def _end_all(known: set[Any], group: int | None) -> None:
    for attempt in range(_KILL_ROUNDS):
        if not (known := _descendants(known)):
            break
        for process in known:
            with contextlib.suppress(psutil.Error):
                process.kill() if attempt else process.terminate()
        psutil.wait_procs(known, timeout=_GRACE_S)
    if group and sys.platform != "win32":
        with contextlib.suppress(OSError):
            os.killpg(group, signal.SIGKILL)


def _run(job: dict[str, Any], stop: threading.Event) -> dict[str, Any]:
    adopting = _adopt_orphans()
    try:
        with Path(job["input"]).open("rb") as given:
            agent = subprocess.Popen(
                job["command"],
                cwd=job["cwd"],
                env=job["environment"],
                stdin=given,
                stdout=subprocess.PIPE,
                stderr=subprocess.PIPE,
                start_new_session=True,
            )
    except (OSError, ValueError) as error:
        return {"not_started": getattr(error, "strerror", None) or str(error)}
    output = _Capture(agent.stdout, slice(job["output_bytes"]))
    errors = _Capture(agent.stderr, slice(-job["error_bytes"], None))

    def await_exit() -> None:
        agent.wait()
        stop.set()

    threading.Thread(target=await_exit, daemon=True).start()
    known: set[Any] = set()
    while not stop.wait(_LOOK_EVERY_S):
        if not adopting:
            known = _descendants(known)
    status = agent.returncode
    _end_all(known, None if adopting else agent.pid)
    return {"status": status, "output": output.text(), "errors": errors.text()}


def main() -> None:
    line = sys.stdin.buffer.readline()
    if not line.endswith(b"\n"):
        return
    job = json.loads(line)
    stop = threading.Event()

    def await_end_of_input() -> None:
        os.read(0, 1)
        stop.set()

    def on_signal(*_: object) -> None:  # in a thread, since the main one may hold the event's lock
        threading.Thread(target=stop.set, daemon=True).start()

    threading.Thread(target=await_end_of_input, daemon=True).start()
    signal.signal(signal.SIGTERM, on_signal)
    signal.signal(signal.SIGINT, on_signal)
    try:
        outcome = _run(job, stop)
    finally:
        shutil.rmtree(job["folder"], ignore_errors=True)
    with contextlib.suppress(OSError), open(1, "wb", closefd=False) as answer:
        answer.write(json.dumps(outcome).encode())


if __name__ == "__main__":
    main()
