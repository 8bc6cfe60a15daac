"""`python/MODULE:NAME`: a user's callable, called once for each watch."""

import asyncio
import concurrent.futures
import copy
import threading
import traceback
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import TYPE_CHECKING, Any

from watchstander import usercode
from watchstander.console import ToolSpec
from watchstander.errors import BadInput
from watchstander.operators._agent import AgentOperator, agent_error, as_json
from watchstander.operators._history import PastWatch
from watchstander.operators._messages import MessageForm, messages_of
from watchstander.operators._shift import Shift
from watchstander.trace import Component, Runtime

if TYPE_CHECKING:
    from watchstander.operators._relayed import RelayedAgent

_RESPONDS_WITHIN_S = 1.0


@dataclass(frozen=True)
class Watch:
    """All that a Python agent is given for one watch."""

    number: int
    """Counts from 1."""
    briefing: str
    """The system prompt."""
    prompt: str
    """The user message that opens this watch."""
    tools: tuple[ToolSpec, ...]
    history: tuple[PastWatch, ...]
    """The earlier watches. It comes from the record, so it is whole after a restart and in a branch."""
    _send: Callable[[str, str], concurrent.futures.Future[str]] = field(repr=False)
    model_url: str | None = field(default=None, repr=False)
    """The base URL for the agent's model. It stands for `relay` in the study, and is None without one."""

    def messages(self, form: MessageForm = "chat") -> list[dict[str, Any]]:
        """The briefing, the earlier watches and this watch's prompt, as a model is to be sent them.

        Args:
            form: The `messages` of Chat Completions, the `input` of Responses, or pydantic-ai's own as JSON.
        """
        return messages_of(self.briefing, self.history, self.prompt, form)

    def call(self, tool: str, arguments: Mapping[str, Any] | str | None = None) -> str:
        """Call a tool, with its arguments as a dict or as JSON text, and return the console's answer."""
        return self._send(str(tool), _encoded(arguments)).result()

    async def acall(self, tool: str, arguments: Mapping[str, Any] | str | None = None) -> str:
        """`call`, for async code."""
        return await asyncio.wrap_future(self._send(str(tool), _encoded(arguments)))


class Relieved(BaseException):
    """Unwinds an agent that calls on after it was stopped, since a thread cannot be killed."""


def describe_python(import_path: str, folder: str | None) -> str:
    """Check that a path names a callable, and return its version."""
    if not callable(usercode.load(import_path, folder)):
        raise BadInput(f"{import_path} is not a function. It is called with one argument for each watch.")
    return usercode.version_of(import_path, folder)


class PythonOperator(AgentOperator):
    """Runs the callable away from the driver's event loop, so that one which blocks still times out."""

    def __init__(self, component: Component, runtime: Runtime, relayed: "RelayedAgent | None") -> None:
        super().__init__(runtime, relayed)
        import_path = component.use.partition("/")[2]
        try:
            self._function = usercode.load(import_path, runtime.import_from)
            version = usercode.version_of(import_path, runtime.import_from)
        except BadInput as error:
            raise agent_error(str(error), lasting=True) from None
        if version != component.version:
            raise agent_error(f"{import_path} has changed since the run was planned", lasting=True)

    async def stand(self, shift: Shift) -> str:
        driver_loop = asyncio.get_running_loop()
        over = threading.Event()

        async def call(tool: str, arguments: str) -> str:
            return (await shift.call(tool, arguments)).text

        def send(tool: str, arguments: str) -> concurrent.futures.Future[str]:
            if over.is_set():
                raise Relieved
            return asyncio.run_coroutine_threadsafe(call(tool, arguments), driver_loop)

        tools = copy.deepcopy(shift.tools)
        watch = Watch(shift.number, shift.briefing, shift.prompt, tools, shift.history, send, shift.model_url)
        loop = _AGENTS.loop()
        running = asyncio.run_coroutine_threadsafe(_outcome(self._function, watch), loop)
        try:
            report = await asyncio.wrap_future(running)
        except asyncio.CancelledError:
            over.set()
            await _AGENTS.leave_if_stuck(loop)
            raise
        over.set()
        if isinstance(report, _Raised):
            raise agent_error(report.detail)
        if not isinstance(report, str):
            raise agent_error(f"the agent returned {type(report).__name__}, and not its report as a string")
        return report


@dataclass(frozen=True)
class _Raised:
    detail: str


async def _outcome(function: Callable[[Watch], Any], watch: Watch) -> object:
    try:
        return await usercode.call(function, watch)
    except BaseException as error:
        last = traceback.extract_tb(error.__traceback__)[-1]
        what = "".join(traceback.format_exception_only(error)).strip()
        return _Raised(f"the agent raised {what} ({Path(last.filename).name}, line {last.lineno})")


def _encoded(arguments: object) -> str:
    return as_json(dict(arguments) if isinstance(arguments, Mapping) else arguments)


class _AgentLoop:
    """One event loop for all async agents, since their clients are often bound to the first they meet."""

    def __init__(self) -> None:
        self._lock = threading.Lock()
        self._loop: asyncio.AbstractEventLoop | None = None

    def loop(self) -> asyncio.AbstractEventLoop:
        with self._lock:
            if self._loop is None:
                self._loop = asyncio.new_event_loop()
                threading.Thread(target=self._loop.run_forever, daemon=True).start()
            return self._loop

    async def leave_if_stuck(self, loop: asyncio.AbstractEventLoop) -> None:
        """Give later watches a new loop if an agent is blocking this one."""
        answered = threading.Event()
        loop.call_soon_threadsafe(answered.set)
        if not await usercode.call(answered.wait, _RESPONDS_WITHIN_S):
            with self._lock:
                if self._loop is loop:
                    self._loop = None


_AGENTS = _AgentLoop()
