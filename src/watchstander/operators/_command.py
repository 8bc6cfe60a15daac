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
from typing import TYPE_CHECKING, Any

from msgspec.structs import replace

from watchstander import usercode
from watchstander.errors import BadInput
from watchstander.models import REMOVED, scrub
from watchstander.operators._agent import AgentOperator, agent_error
from watchstander.operators._command_line import VARIABLES, CommandOptions, expand, filled, program_of
from watchstander.operators._home import environment_in, write_home_files
from watchstander.operators._loopback import past_any_proxy
from watchstander.operators._mcp import SERVER_NAME, Endpoint
from watchstander.operators._programs import Program
from watchstander.operators._shift import MAX_TEXT_CHARS, Answer, Shift
from watchstander.trace import Component, Event, Reply, Runtime, Trace

if TYPE_CHECKING:
    from watchstander.operators._relayed import RelayedAgent

_KEEPER = Path(__file__).with_name("_keeper.py")
_ERROR_BYTES = 32_000
_ERROR_CHARS_SHOWN = 1_000
_REVEALING_VARIABLES = ("_", "OLDPWD", "INIT_CWD", "VIRTUAL_ENV_PROMPT")


class CommandOperator(AgentOperator):
    """Each watch has its own process, address, token and empty folder."""

    def __init__(self, component: Component, runtime: Runtime, relayed: "RelayedAgent | None") -> None:
        super().__init__(runtime, relayed)
        self._options = CommandOptions(**component.options)
        self._program = Program.named(component.use)
        self._version = component.version
        self._study_folder = runtime.import_from
        self._session = ""
        self._session_recorded = False
        self._home: Path | None = None
        """An isolated agent's home folder, once it has been started there."""

    async def reply(self, events: Sequence[Event]) -> Reply:
        if not self._session:
            self._find_session(Trace(events))
        reply = await super().reply(events)
        if not self._session_recorded:
            reply, self._session_recorded = replace(reply, meta={"session": self._session}), True
        return reply

    async def close(self) -> None:
        try:
            await super().close()
        finally:
            if self._home:  # a program may have copied its key there
                shutil.rmtree(self._home, ignore_errors=True)

    async def stand(self, shift: Shift) -> str:
        options, token = self._options, secrets.token_urlsafe(32).replace("-", "x")
        continues = bool(self._home) if options.isolated else self._session_recorded
        words = (continues and options.resume_command) or options.command
        # An isolated agent's session went with its home when the episode was last left.
        log = shift.log() if options.isolated and options.resume_command and not continues else []

        async def call(tool: str, arguments: str) -> Answer:
            return await shift.call(_without(token, tool), _without(token, arguments))

        endpoint = Endpoint(shift.tools, call)
        try:
            await self._check_unchanged()
            async with endpoint.over_http(0, token) as url:
                with _folder(self._session) as folder:
                    values = _write_files(folder, shift, "\n\n".join([*log, shift.prompt]), url, token)
                    values |= {"session": self._session}
                    environment = self._environment(folder / "desk", values)
                    outcome = await _run_under_keeper(self._expanded(words, values), folder, environment)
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

    async def _check_unchanged(self) -> None:
        if self._program:
            if (version := await usercode.call(self._program.version)) != self._version:
                raise BadInput(f"{self._program.name} is now {version}, and the run began on {self._version}")
        elif self._options.version is None and self._options.version_in(self._study_folder) != self._version:
            raise BadInput("a file that the command names has changed since the run was planned")

    def _expanded(self, words: list[str], values: dict[str, str]) -> list[str]:
        if self._program:  # its words never name the study's files
            return [program_of(words[:1], None), *filled(words[1:], values)]
        return expand(words, self._study_folder, values)

    def _environment(self, cwd: Path, values: dict[str, str]) -> dict[str, str]:
        options = self._options
        if options.isolated:
            self._home = self._home or Path(tempfile.mkdtemp(prefix="console-home-"))
            write_home_files(self._home, filled(options.files, values))
        inherited = environment_in(self._home, options.keys) if self._home else _users_environment()
        ours = {f"CONSOLE_{name.upper()}": values[name] for name in VARIABLES if name in values}
        return {**inherited, **filled(options.environment, values), "PWD": str(cwd), **ours}

    def _find_session(self, trace: Trace) -> None:
        """The id is random, so that no other run or branch continues this one's conversation."""
        parent, options = trace.settings.parent, self._options
        if parent and parent.from_watch > 1 and options.resume_command and not options.isolated:
            raise agent_error("an agent that keeps its own session cannot be branched", lasting=True)
        for event in trace.own_events():
            if isinstance(event, Reply) and "session" in (event.meta or {}):
                with contextlib.suppress(ValueError):
                    self._session = str(uuid.UUID(str((event.meta or {})["session"])))
        self._session_recorded = bool(self._session)
        self._session = self._session or str(uuid.uuid4())


def _without(token: str, text: str) -> str:
    return text.replace(token, REMOVED)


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


def _write_files(folder: Path, shift: Shift, prompt: str, url: str, token: str) -> dict[str, str]:
    """Write what the agent reads, beside its empty folder, and return the placeholders' values."""

    def write(name: str, text: str) -> str:
        (folder / name).write_bytes(text.encode())
        return str(folder / name)

    server = {"type": "http", "url": url, "headers": {"Authorization": f"Bearer {token}"}}
    write("prompt.txt", prompt)
    return {
        "url": url,
        "token": token,
        "briefing": shift.briefing,
        "prompt": prompt,
        **({"model_url": shift.model_url} if shift.model_url else {}),
        "mcp_config": write("mcp.json", json.dumps({"mcpServers": {SERVER_NAME: server}})),
        "briefing_file": write("briefing.md", shift.briefing),
        "history_file": write("history.json", json.dumps([dataclasses.asdict(w) for w in shift.history])),
    }


def _users_environment() -> dict[str, str]:
    """The user's own, for the agent's keys and tools, less what says where and by what it was started."""
    environment = {
        name: value
        for name, value in os.environ.items()
        if name not in _REVEALING_VARIABLES and "WATCHSTANDER" not in name.upper()
    }
    return environment | past_any_proxy(environment)


async def _run_under_keeper(command: list[str], folder: Path, environment: dict[str, str]) -> dict[str, Any]:
    """Run a command under the keeper. However this ends, the command's processes have ended first."""
    job = {
        "command": command,
        "folder": str(folder),
        "cwd": str(folder / "desk"),
        "input": str(folder / "prompt.txt"),
        "environment": environment,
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
