"""A run's progress on standard error: a live bar on a terminal, and a plain line now and then elsewhere."""

import asyncio
import signal
import sys
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager, nullcontext
from datetime import timedelta
from types import FrameType

import typer
from rich.console import Console
from rich.progress import BarColumn, Progress, TextColumn

from watchstander.errors import printable
from watchstander.study import Tally

_PLAIN_EVERY_S = 30


@contextmanager
def progress() -> Iterator[Callable[[Tally], None]]:
    """Yields what to call with each new tally. Ctrl-C or SIGTERM inside it ends the command with status 1."""
    console = Console(stderr=True, highlight=False, markup=False, soft_wrap=True)
    bar = Progress(
        BarColumn(bar_width=20),
        TextColumn("{task.description}", markup=False),
        console=console,
        disable=not console.is_terminal,
        transient=True,
    )
    task = bar.add_task("Starting", total=None)
    began = last_line = time.monotonic()
    notices = 0
    line = ""

    def show(tally: Tally) -> None:
        nonlocal last_line, notices, line
        sentences = [*(f"Warning: {warning}" for warning in tally.warnings), *tally.notices]
        for notice in sentences[notices:]:
            console.print(printable(notice))
        notices = len(sentences)
        now = time.monotonic()
        line = _status(tally)
        status = line + _time_left(tally, now - began)
        bar.update(task, description=status, total=tally.planned, completed=tally.complete + tally.failed)
        if not console.is_terminal and now - last_line >= _PLAIN_EVERY_S:
            last_line = now
            print(status, file=sys.stderr, flush=True)

    before = signal.signal(signal.SIGTERM, _interrupt)
    try:
        with bar if console.is_terminal else nullcontext():
            yield show
    except KeyboardInterrupt:
        print(f"Interrupted at {line or 'the start'}. The same command continues from here.", file=sys.stderr)
        raise typer.Exit(1) from None
    finally:
        signal.signal(signal.SIGTERM, before)
    print(f"{line}, in {timedelta(seconds=round(time.monotonic() - began))}", file=sys.stderr)


def _interrupt(number: int, frame: FrameType | None) -> None:
    """Treat SIGTERM as Ctrl-C, even in a background job, where SIGINT is ignored."""
    if callable(handler := signal.getsignal(signal.SIGINT)):
        handler(number, frame)
        return
    try:
        asyncio.get_running_loop().call_soon_threadsafe(signal.default_int_handler, number, frame)
    except RuntimeError:  # no event loop is running
        raise KeyboardInterrupt from None


def _status(tally: Tally) -> str:
    cost = "cost unknown" if tally.cost_usd is None else f"${tally.cost_usd:,.2f}"
    spared = f", {tally.not_needed:,} not needed" * bool(tally.not_needed)
    return f"{tally.complete:,}/{tally.planned:,} episodes, {tally.failed:,} failed{spared}, {cost}"


def _time_left(tally: Tally, elapsed_s: float) -> str:
    ended = tally.complete - tally.complete_before + tally.failed
    if not ended:
        return ""
    return f", {timedelta(seconds=round(elapsed_s / ended * (tally.incomplete - tally.failed)))} left"
