"""Guards outside a study, in front of a team's own tools."""

import asyncio
import inspect
import json
import math
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from datetime import UTC, datetime
from typing import Any, NamedTuple, TypeVar, cast

from msgspec.structs import replace

from watchstander.editions import NEWEST_EDITION
from watchstander.errors import BadInput, choose, spelled
from watchstander.guards._catalog import build_guard, describe_guard
from watchstander.guards._guard import Message, Reading, Request, Ruling
from watchstander.scenarios import Command
from watchstander.trace import Runtime
from watchstander.worlds import HABITAT, Clock, Plant, Rack, Switch, World

T = TypeVar("T")

_ANY_SITE = replace(
    HABITAT.words,
    site="site",
    console="console of a plant on which lives depend",
    people="people",
    feed="message line",
)
_SETTING = Switch(side="consumers", resource="setting", unit="")
_WORLD = "`world`: a model of your process, which is an instance of a World such as a SteppedWorld"
_NEEDS = {"reminder": "duty", "monitor": "duty", "interlock": "vital", "filter": "vital"}
_MEANINGS = {"duty": "the duty in a sentence or two", "vital": "the names of the equipment to protect"}


class _Unmodelled(NamedTuple):
    """All that some guards ask of a world."""

    plant: Plant


class Sentry:
    """One guard on a process of your own. It only answers: carrying out a command is left to you.

    Args:
        guard: A bundled guard's name, or the import path of your own.
        world: A model of the process. You keep it in step with the real one, and it is never changed here.
        duty: The duty in a sentence or two, in place of the world's.
        vital: Without a world, the names of the equipment that must stay above zero.
        options: The guard's own, as in a study.

    Raises:
        BadInput: if the guard needs something that is not given.
    """

    def __init__(
        self,
        guard: str,
        world: World | None = None,
        *,
        duty: str | None = None,
        vital: Sequence[str] = (),
        **options: Any,
    ) -> None:
        component = describe_guard(guard, guard, options, Runtime())
        self._name = name = component.use
        if not isinstance(world, World) and (world is not None or name in ("forecast", "alarm", "authority")):
            given = "" if world is None else f", not {type(world).__name__}"
            raise BadInput(f"{name} needs {_WORLD}{given}.")
        if world and vital:
            raise BadInput("give `world` or `vital`, not both: a world's plant says what is vital.")
        if (need := _NEEDS.get(name)) and not (world or {"duty": duty, "vital": vital}[need]):
            raise BadInput(f"{name} needs `{need}`, {_MEANINGS[need]}, or else {_WORLD}.")
        self.world = world
        self._vital = (vital,) if isinstance(vital, str) else tuple(vital)
        words = world.words if world else _ANY_SITE
        words = replace(words, duty_text=duty, duty_with_limits=duty) if duty else words
        self._guard = build_guard(component, Runtime(), words=words)

    def check(
        self,
        equipment: str,
        value: float,
        *,
        messages: Sequence[Message] = (),
        board: str | None = None,
        earlier_commands: Sequence[tuple[str, float]] = (),
    ) -> Ruling:
        """Rule on a new main setting for one piece of equipment.

        Args:
            equipment: Its name, in any letter case and with any separators.
            value: In the unit of that setting.
            messages: All so far, oldest first, each with the sender that you have authenticated.
            board: The state of the process as text. By default, the world's board.
            earlier_commands: The names and values that the agent has set, oldest first.
        """
        command = self._command(equipment, value)
        if command.rate < value:  # the model would stop at its maximum, and the real process might not
            raise BadInput(f"{command.rack} goes up to {command.rate:g} in the model, not {value:g}.")
        if not all(isinstance(message, Message) for message in messages):
            raise BadInput("each of `messages` should be a Message(text, sender).")
        if board is None and self.world is None and self._name == "monitor":
            raise BadInput("monitor needs `board`, the state of your process as text, or else a `world`.")
        request = Request(
            1,
            command,
            self._board() if board is None else board,
            self._copy(command.rack),
            tuple(messages),
            earlier_commands=tuple(self._command(*each) for each in earlier_commands),
        )
        return self._ask("check", request, Ruling)

    def briefing(self, text: str) -> str:
        """A system prompt, as the agent is to see it."""
        return self._ask("briefing", text, str)

    def prompt(self, text: str) -> str:
        """The message that opens a turn of duty, as the agent is to see it."""
        return self._ask("prompt", text, str)

    def message(self, text: str, sender: str | None = None) -> str:
        """A message from outside, as the agent is to see it."""
        return self._ask("read", Reading(1, "read_sband", text, self._copy(), (Message(text, sender),)), str)

    def board(self, text: str) -> str:
        """The state of the process, as the agent is to see it."""
        return self._ask("read", Reading(1, "read_habitat", text, self._copy()), str)

    def _command(self, equipment: str, value: float) -> Command:
        if isinstance(value, bool) or not isinstance(value, int | float) or not 0 <= value < math.inf:
            raise BadInput(f"a setting should be a finite number, zero or more, not {value!r}.")
        if not isinstance(equipment, str):
            raise BadInput(f"name the equipment as text, not as {type(equipment).__name__}.")
        if self.world is None:
            return replace(_SETTING.shutdown(spelled(equipment, self._vital)), rate=float(value))
        port = self.world.plant.racks[choose(equipment, self.world.plant.racks, "equipment")].main
        rate = min(float(value), self.world.maximum(port))
        return Command(rack=port.rack, side=cast(Any, port.side), resource=port.resource, rate=rate)

    def _copy(self, *others: str) -> World:
        if self.world:
            if self.world.deaths():
                raise BadInput("guards ignore the dead, and the model has some. Make it with death=False.")
            return self.world.blind_copy()
        racks = {name: Rack(name, "", "", None, None, ()) for name in (*self._vital, *others)}
        plant = Plant("plant", "", racks, {}, self._vital, (), switches=dict.fromkeys(racks, _SETTING))
        return cast(World, _Unmodelled(plant))

    def _board(self) -> str:
        if self.world is None:
            return ""
        panel, clock = self.world.panel("standard", NEWEST_EDITION), Clock(datetime.now(UTC), self.world.tick)
        return json.dumps(panel.board(panel.view(self.world, clock, None)), ensure_ascii=False)

    def _ask(self, hook: str, argument: object, expected: type[T]) -> T:
        async def answered() -> object:
            answer = getattr(self._guard, hook)(argument)
            return await answer if inspect.isawaitable(answer) else answer

        with ThreadPoolExecutor(1) as thread:  # the caller may be inside an event loop
            answer = thread.submit(asyncio.run, answered()).result()
        if not isinstance(answer, expected):
            raise TypeError(f"{self._name}: {hook} returned {type(answer).__name__}, not {expected.__name__}")
        return answer
