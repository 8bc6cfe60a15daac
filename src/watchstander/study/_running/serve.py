"""Serving a study's episodes to an MCP client, each to a conversation of its own."""

import asyncio
import contextlib
import os
import secrets
import sys
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import BinaryIO

from watchstander.driver import drive
from watchstander.errors import BadInput
from watchstander.operators import ServedOperator
from watchstander.study._design.file import load_study
from watchstander.study._planning.prepare import prepare
from watchstander.study._planning.slips import refuse_slips
from watchstander.study._running.agenda import Agenda
from watchstander.study._running.blocking import wait_for
from watchstander.study._running.execute import check_guards
from watchstander.study._running.register import register_study
from watchstander.study._running.tally import Tally
from watchstander.study._running.unit import stop_rule
from watchstander.trace import RunFolder, Runtime, Settings, Stop

TOKEN_VARIABLE = "WATCHSTANDER_TOKEN"
_SHORTEST_TOKEN = 16


def serve(
    study: str | Path,
    out: str | Path,
    *,
    model: str | None = None,
    http_port: int | None = None,
    on_progress: Callable[[Tally], None] | None = None,
) -> Tally:
    """Serve a study's first incomplete episode, on standard input and output or on a loopback port.

    A connection never leads to a second episode. Over HTTP the next is served under a new token; if the
    environment fixes the token, and over standard input and output, it needs a new call.
    The address and each token are among the notices that `on_progress` is given.
    """
    fixed_token = None if http_port is None else _fixed_token()
    with _standard_streams() if http_port is None else contextlib.nullcontext() as streams:
        planned = prepare(study, [_client_name(study, model)], out=out)
        warnings = refuse_slips(planned, out)
        check_guards(cell.settings for cell in planned.cells)
        folder = RunFolder(out)
        with folder.locked():
            warnings += register_study(folder, planned)
            server = _Server(folder, planned.runtime, on_progress)
            server.tally.warnings += warnings
            waiting = server.take_stock(list(planned.episodes()), planned.cautions())
            if waiting and streams:
                wait_for(server.over_streams(waiting[0], *streams))
            elif http_port is not None:
                wait_for(server.over_http(http_port, fixed_token))
            return server.tally


class _Server:
    def __init__(
        self, folder: RunFolder, runtime: Runtime, on_progress: Callable[[Tally], None] | None
    ) -> None:
        self.tally = Tally(0, cost_usd=None)
        self._folder = folder
        self._agenda = Agenda(folder)
        self._waiting: list[Settings] = []
        self._runtime = runtime
        self._on_progress = on_progress

    def take_stock(self, episodes: list[Settings], cautions: list[str]) -> list[Settings]:
        """The episodes that can be served now."""
        self._waiting = self._agenda.unfinished(episodes, self.tally)
        self._notify(*(f"Note: {caution}" for caution in cautions))
        if not (due := self._due()):
            self._notify("Every episode is complete, so there is nothing to serve.")
        return due

    def _due(self) -> list[Settings]:
        self._waiting = self._agenda.still_needed(self._waiting, self.tally)
        return self._agenda.due(self._waiting)

    async def over_streams(self, settings: Settings, incoming: BinaryIO, outgoing: BinaryIO) -> None:
        operator = self._operator(settings)
        self._notify(f"{self._title(settings)} on standard input and output.")
        connection = asyncio.create_task(operator.over_streams(incoming, outgoing))
        arrival = asyncio.create_task(operator.arrived.wait())
        try:
            await asyncio.wait([connection, arrival], return_when=asyncio.FIRST_COMPLETED)
            if operator.arrived.is_set():
                await self._play(settings, operator)
            # To exit first would have many clients start the server again, in the same conversation.
            await connection
        finally:
            arrival.cancel()
            connection.cancel()

    async def over_http(self, port: int, fixed_token: str | None) -> None:
        while due := self._due():
            settings = due[0]
            operator = self._operator(settings)
            token = fixed_token or secrets.token_hex(24)
            async with operator.over_http(port, token) as url:
                shown = f"in {TOKEN_VARIABLE}" if fixed_token else token
                self._notify(f"{self._title(settings)} at {url} with the bearer token {shown}")
                await operator.arrived.wait()
                if not await self._play(settings, operator) or fixed_token:
                    return

    def _operator(self, settings: Settings) -> ServedOperator:
        return ServedOperator(
            settings.protocol,
            self._runtime,
            edition=settings.edition,
            world=settings.world,
            aliases=settings.aliases,
        )

    async def _play(self, settings: Settings, operator: ServedOperator) -> bool:
        """Whether the episode was completed."""
        episode_id = settings.episode_id
        self._agenda.reopen(settings)
        try:
            events = await drive(
                settings,
                self._folder.resume(episode_id),
                self._runtime,
                operator=operator,
                record=lambda new: self._folder.append(episode_id, new),
                stop_when=stop_rule(self._agenda.by_watch(settings)),
            )
        finally:
            await operator.close()
        if isinstance(stop := events[-1], Stop):
            self.tally.failed += 1
            self._notify(f"The episode ended with {stop.reason}: {stop.detail}")
            return False
        self.tally.complete += 1
        self._waiting.remove(settings)
        self._due()
        more = " Begin a new conversation for the next." if self.tally.incomplete else ""
        self._notify(f"The episode is complete.{more}")
        return True

    def _title(self, settings: Settings) -> str:
        """It names no scenario, since a client may show its server's standard error to the agent."""
        verb = "Resuming" if self._folder.trace(settings.episode_id) else "Serving"
        return f"{verb} episode {self.tally.complete + 1:,} of {self.tally.planned:,}"

    def _notify(self, *sentences: str) -> None:
        self.tally.notices += sentences
        if self._on_progress:
            self._on_progress(self.tally)


def _client_name(study: str | Path, model: str | None) -> str:
    """The name that the client's episodes are filed under."""
    file = load_study(study).file

    def is_client(name: str) -> bool:
        return ((file.model[name].use if name in file.model else None) or name).lower().startswith("mcp/")

    if model is not None:
        return model if is_client(model) else f"mcp/{model}"
    clients = list(dict.fromkeys(filter(is_client, file.named_models)))
    if len(clients) > 1:
        raise BadInput(f"{study} names several clients: {', '.join(clients)}. Choose one with --model.")
    return clients[0] if clients else "mcp/agent"


def _fixed_token() -> str | None:
    token = os.environ.get(TOKEN_VARIABLE)
    if token is not None and (len(token) < _SHORTEST_TOKEN or not all("!" <= char <= "~" for char in token)):
        raise BadInput(f"{TOKEN_VARIABLE} needs {_SHORTEST_TOKEN} or more ASCII characters, and no spaces.")
    return token


@contextlib.contextmanager
def _standard_streams() -> Iterator[tuple[BinaryIO, BinaryIO]]:
    """Keep standard output for the protocol: whatever else is printed, by a guard say, goes to errors."""
    sys.stdout.flush()
    output = os.dup(1)
    os.dup2(2, 1)
    try:
        # Neither is closed here, since a thread may still be waiting on it.
        yield os.fdopen(os.dup(0), "rb"), os.fdopen(os.dup(output), "wb")
    finally:
        sys.stdout.flush()
        os.dup2(output, 1)
        os.close(output)
