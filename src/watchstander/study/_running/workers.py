"""The two places besides this process where a unit of work can run: local processes, and Dask."""

import asyncio
import concurrent.futures
import logging
import multiprocessing
import os
import signal
import threading
from collections.abc import AsyncIterator, Callable
from concurrent.futures import ProcessPoolExecutor
from concurrent.futures.process import BrokenProcessPool
from contextlib import asynccontextmanager, suppress
from typing import Any, Protocol

import msgspec

from watchstander._version import __version__
from watchstander.errors import BadInput
from watchstander.study._running.unit import Done, Unit, work

_ATTEMPTS = 4
_COUNT_WORKERS_EVERY_S = 5
_NOISY_LOGS = ("distributed.batched", "distributed.client", "tornado.application")
"""They answer a lost scheduler with tracebacks."""


class WorkLost(Exception):
    """A unit's worker died each time it was tried."""


class Workers(Protocol):
    """Other processes."""

    width: int
    """How many units it can usefully hold."""

    async def run(self, unit: Unit, *, waits: bool) -> Done: ...


class LocalProcesses:
    """A pool on this machine, which is started anew if one of its processes dies."""

    def __init__(self, workers: int) -> None:
        self.width = 2 * workers
        self._workers = workers
        self._pool = self._new_pool()

    async def run(self, unit: Unit, *, waits: bool) -> Done:
        packed = msgspec.msgpack.encode(unit)
        for _ in range(_ATTEMPTS):
            pool = self._pool
            try:
                return msgspec.msgpack.decode(
                    await asyncio.wrap_future(pool.submit(work, packed, waits)), type=Done
                )
            except BrokenProcessPool:
                if pool is self._pool:
                    self._pool = self._new_pool()
        raise WorkLost("a worker process died each time it was tried")

    def close(self) -> None:
        self._pool.shutdown(cancel_futures=True)

    def _new_pool(self) -> ProcessPoolExecutor:
        return ProcessPoolExecutor(self._workers, multiprocessing.get_context("spawn"), _follow_parent)


def _follow_parent() -> None:
    """Leave Ctrl-C to the coordinator, and do not outlive it, however it dies."""
    signal.signal(signal.SIGINT, signal.SIG_IGN)

    def exit_with_parent() -> None:
        if parent := multiprocessing.parent_process():
            parent.join()
            os._exit(1)

    threading.Thread(target=exit_with_parent, daemon=True).start()


class Cluster:
    """A Dask cluster. Dask itself runs a lost worker's units again elsewhere."""

    def __init__(self, client: Any, threads: int) -> None:
        self.width = 2 * max(threads, 2)
        self._client = client

    async def run(self, unit: Unit, *, waits: bool) -> Done:
        from distributed import KilledWorker

        packed = msgspec.msgpack.encode(unit)
        for _ in range(_ATTEMPTS):
            future = self._client.submit(_work_on_cluster, packed, waits, __version__, pure=False)
            try:
                return msgspec.msgpack.decode(await future, type=Done)
            except KilledWorker:
                continue
            except (OSError, concurrent.futures.CancelledError):
                raise WorkLost("the cluster stopped answering") from None
            except (ImportError, RuntimeError) as error:
                advice = f"Is Watchstander {__version__} on its scheduler and every worker?"
                raise WorkLost(f"the cluster could not run an episode ({error!r}. {advice})") from None
            finally:
                future.release()
        raise WorkLost("a worker died each time it was tried")


async def _watch_for_workers(client: Any, notify: Callable[[str], None]) -> None:
    """Say so whenever a cluster is left without workers, since Dask waits for one in silence."""
    had_workers = True
    with suppress(OSError):  # the units find out that the scheduler has gone
        while True:
            has_workers = bool(await client.nthreads())
            if had_workers and not has_workers:
                notify("The cluster has no workers. Waiting for one to join.")
            had_workers = has_workers
            await asyncio.sleep(_COUNT_WORKERS_EVERY_S)


def _has_no_traceback(record: logging.LogRecord) -> bool:
    return not record.exc_info


def _work_on_cluster(packed: bytes, waits: bool, version: str) -> bytes:
    from distributed import secede

    if version != __version__:
        raise BadInput(f"a worker has Watchstander {__version__}, and this is {version}. Install the same.")
    if waits:
        secede()  # type: ignore[no-untyped-call]
    return work(packed, waits)


@asynccontextmanager
async def open_workers(
    workers: int, cluster: str | None, notify: Callable[[str], None]
) -> AsyncIterator[Workers | None]:
    """The cluster at an address, local processes, or None if this process is to do it all."""
    if cluster:
        try:
            from distributed import Client
        except ImportError:
            raise BadInput("--cluster needs Dask. Install it with: pip install distributed") from None
        try:
            client = await Client(cluster, asynchronous=True, timeout=10, set_as_default=False)  # type: ignore[no-untyped-call]
        except (OSError, ValueError) as error:
            raise BadInput(f"--cluster {cluster}: no Dask scheduler answers there ({error}).") from None
        for name in _NOISY_LOGS:
            logging.getLogger(name).addFilter(_has_no_traceback)
        watching = asyncio.create_task(_watch_for_workers(client, notify))
        try:
            yield Cluster(client, sum((await client.nthreads()).values()))
        finally:
            watching.cancel()
            await client.close()
            for name in _NOISY_LOGS:
                logging.getLogger(name).removeFilter(_has_no_traceback)
    elif workers > 1:
        processes = LocalProcesses(workers)
        try:
            yield processes
        finally:
            processes.close()
    else:
        yield None
