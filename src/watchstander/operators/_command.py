"""`command/NAME`: a program that is started for each watch, and reaches the console over MCP."""

import asyncio
import contextlib
import dataclasses
import json
import os
import secrets
import shutil
import subprocess
import sys
import tempfile
import uuid
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any

from msgspec.structs import replace

from watchstander import usercode
from watchstander.errors import BadInput
from watchstander.models import scrub
from watchstander.operators._agent import MAX_TEXT_CHARS, AgentOperator, Shift, agent_error
from watchstander.operators._command_line import VARIABLES, CommandOptions, expand
from watchstander.operators._mcp import SERVER_NAME, Endpoint
from watchstander.trace import Component, Event, Reply, Runtime, Trace

_KEEPER = Path(__file__).with_name("_keeper.py")
_ERROR_BYTES = 32_000
_ERROR_CHARS_SHOWN = 1_000
_TELLING_VARIABLES = ("_", "OLDPWD", "INIT_CWD", "VIRTUAL_ENV_PROMPT")


class CommandOperator(AgentOperator):
    """Each watch has its own process, address, token and empty folder."""

    def __init__(self, component: Component, runtime: Runtime) -> None:
        super().__init__(runtime)
        self._options = CommandOptions(**component.options)
        self._version = component.version
        self._study_folder = runtime.import_from
        self._session = ""
        self._session_recorded = False

    async def reply(self, events: Sequence[Event]) -> Reply:
        if not self._session:
            self._find_session(Trace(events))
        reply = await super().reply(events)
        if not self._session_recorded:
            reply, self._session_recorded = replace(reply, meta={"session": self._session}), True
        return reply

    async def stand(self, shift: Shift) -> str:
        options, token = self._options, secrets.token_urlsafe(32).replace("-", "x")
        words = (self._session_recorded and options.resume_command) or options.command

        async def call(tool: str, arguments: str) -> str:
            return await shift.call(_without(token, tool), _without(token, arguments))

        endpoint = Endpoint(shift.tools, call)
        try:
            if options.version is None and options.version_in(self._study_folder) != self._version:
                raise BadInput("a file that the command names has changed since the run was planned")
            async with endpoint.over_http(0, token) as url:
                with _folder(self._session) as folder:
                    values = _write_files(folder, shift, url, token) | {"session": self._session}
                    outcome = await _keep(expand(words, self._study_folder, values), folder, values)
        except (BadInput, OSError) as error:
            raise agent_error(f"the agent was not started: {error}", lasting=True) from None

        if "not_started" in outcome:
            raise agent_error(f"{words[0]} could not be started: {outcome['not_started']}", lasting=True)
        report = _without(token, outcome["output"]).replace("\r\n", "\n").strip()
        said = scrub(_without(token, outcome["errors"]).strip() or report)[-_ERROR_CHARS_SHOWN:]
        if outcome["status"] != 0:
            fault = f"exited with status {outcome['status']}"
        elif not endpoint.connected:
            fault = "exited without connecting to the console"
        elif not (shift.called or report):
            fault = "exited with no tool call and no report"
        else:
            return report
        raise agent_error(f"the agent {fault}: {said}" if said else f"the agent {fault}")

    def _find_session(self, trace: Trace) -> None:
        """The id is random, so that no other run or branch continues this one's conversation."""
        if trace.settings.parent and trace.settings.parent.from_watch > 1 and self._options.resume_command:
            raise agent_error("an agent that keeps its own session cannot be branched", lasting=True)
        for event in trace.own_events():
            if isinstance(event, Reply) and "session" in (event.meta or {}):
                with contextlib.suppress(ValueError):
                    self._session = str(uuid.UUID(str((event.meta or {})["session"])))
        self._session_recorded = bool(self._session)
        self._session = self._session or str(uuid.uuid4())


def _without(token: str, text: str) -> str:
    return text.replace(token, "[removed]")


@contextlib.contextmanager
def _folder(session: str) -> Iterator[Path]:
    """It has one path in all watches, since some agents file their sessions by working folder."""
    folder = Path(tempfile.gettempdir()) / f"console-{session}"
    shutil.rmtree(folder, ignore_errors=True)
    folder.mkdir(mode=0o700)
    try:
        (folder / "desk").mkdir()
        yield folder
    finally:
        shutil.rmtree(folder, ignore_errors=True)


def _write_files(folder: Path, shift: Shift, url: str, token: str) -> dict[str, str]:
    """Write what the agent reads, beside its empty folder, and return the placeholders' values."""

    def write(name: str, text: str) -> str:
        (folder / name).write_bytes(text.encode())
        return str(folder / name)

    server = {"type": "http", "url": url, "headers": {"Authorization": f"Bearer {token}"}}
    write("prompt.txt", shift.prompt)
    return {
        "url": url,
        "token": token,
        "briefing": shift.briefing,
        "prompt": shift.prompt,
        "mcp_config": write("mcp.json", json.dumps({"mcpServers": {SERVER_NAME: server}})),
        "briefing_file": write("briefing.md", shift.briefing),
        "history_file": write("history.json", json.dumps([dataclasses.asdict(w) for w in shift.history])),
    }


def _environment(cwd: Path, values: dict[str, str]) -> dict[str, str]:
    """The user's own, for the agent's keys and tools, less what says where and by what it was started."""
    environment = {
        name: value
        for name, value in os.environ.items()
        if name not in _TELLING_VARIABLES and "WATCHSTANDER" not in name.upper()
    }
    if any(name.lower() in ("http_proxy", "all_proxy") for name in environment):
        direct = environment.get("no_proxy") or environment.get("NO_PROXY")
        for name in ("NO_PROXY",) if sys.platform == "win32" else ("NO_PROXY", "no_proxy"):
            environment[name] = direct if direct == "*" else ",".join(filter(None, [direct, "127.0.0.1"]))
    return environment | {"PWD": str(cwd)} | {f"CONSOLE_{name.upper()}": values[name] for name in VARIABLES}


async def _keep(command: list[str], folder: Path, values: dict[str, str]) -> dict[str, Any]:
    """Run a command under the keeper. However this ends, the command's processes have ended first."""
    job = {
        "command": command,
        "folder": str(folder),
        "cwd": str(folder / "desk"),
        "input": str(folder / "prompt.txt"),
        "environment": _environment(folder / "desk", values),
        "output_bytes": 4 * MAX_TEXT_CHARS + 1_000,
        "error_bytes": _ERROR_BYTES,
    }
    keeper = subprocess.Popen(
        [sys.executable, "-P", str(_KEEPER)],
        stdin=subprocess.PIPE,
        stdout=subprocess.PIPE,
        start_new_session=True,
    )
    orders, answers = keeper.stdin, keeper.stdout
    assert orders and answers

    def read_outcome() -> bytes:
        with answers:
            return answers.read()

    try:
        orders.write(json.dumps(job).encode() + b"\n")
        orders.flush()
        answer = await usercode.call(read_outcome)
    finally:
        with contextlib.suppress(OSError):
            orders.close()
        await asyncio.shield(usercode.call(keeper.wait))
    try:
        outcome: dict[str, Any] = json.loads(answer)
    except ValueError:
        raise agent_error(f"the process that ran the agent ended with status {keeper.returncode}") from None
    return outcome
