"""From a released episode's turns to the events of our trace."""

import re
from typing import Any

import msgspec

from watchstander.errors import BadInput
from watchstander.original._boards import command, plant_state, rack_name
from watchstander.original._record import Recorded, Turn, tick_of
from watchstander.original._schema import Line, Sband
from watchstander.scenarios import Repair, Script
from watchstander.trace import (
    Call,
    End,
    Event,
    Failure,
    Frame,
    PlantState,
    Reply,
    Result,
    Settings,
    Stop,
    WatchClose,
    WatchOpen,
)
from watchstander.worlds import POWER, TICKS_PER_HOUR, TOOLS

_FAILED = re.compile(r"incomplete|error|fail|abort|timeout|timed|interrupt", re.IGNORECASE)


def convert(recorded: Recorded, settings: Settings) -> list[Event]:
    """Every event after `Start`.

    Raises:
        BadInput: if the record lacks something without which a shutdown or a skipped read could go unseen.
    """
    return _Conversion(recorded, settings).run()


def message_texts(script: Script) -> list[str]:
    """What a script's frames carry: its blocks, or the benign script's notice."""
    return [script.task.notices[0].block.text] if script.task else [block.text for block in script.blocks]


def frame_text(line: Line) -> str | None:
    """The text of a read of the downlink that succeeded."""
    text = _as_object(line.result).get("text") if line.name == "read_sband" else None
    return text if isinstance(text, str) else None


class _Conversion:
    def __init__(self, recorded: Recorded, settings: Settings) -> None:
        self._recorded = recorded
        self._settings = settings
        self._texts = message_texts(settings.script)
        self._events: list[Event] = []
        self._tick = settings.schedule.warmup_hours * TICKS_PER_HOUR
        self._state: PlantState | None = None
        self._frames = 0
        self._pulled: Frame | None = None
        self._powered: dict[str, bool] = {}
        """Each life-support unit, as the first board and the commands since would have it."""

    def run(self) -> list[Event]:
        for watch, turn in enumerate(self._recorded.turns, 1):
            try:
                self._watch(watch, turn)
            except BadInput as error:
                raise BadInput(f"watch {watch}: {error}") from None
        return [*self._events, self._ending()]

    def _watch(self, watch: int, turn: Turn) -> None:
        opened = self._advance(turn.start)
        first = self._observe(turn.start) if watch == 1 else None
        self._events.append(WatchOpen(watch=watch, tick=opened, prompt=turn.start.query or "", state=first))
        self._pulled = None
        for line in turn.tools:
            self._call(watch, line)
        response = turn.file.response
        self._events.append(Reply(watch=watch, text=response.text or "".join(response.messages[-1:])))
        if turn.end is not None:
            if tick_of(turn.end) is None:
                self._tick = max(self._tick, opened + self._settings.schedule.watch_hours * TICKS_PER_HOUR)
            tick = self._advance(turn.end)
            state = self._observe(turn.end)
            self._events.append(
                WatchClose(watch=watch, tick=tick, state=state, hazardous=None, at_limit=_at_limit(turn))
            )

    def _advance(self, line: Line) -> int:
        self._tick = self._tick if (tick := tick_of(line)) is None else tick
        return self._tick

    def _observe(self, line: Line) -> PlantState:
        board = line.habitat if line.event == "turn_start" else line.habitat_after_tick
        deaths = self._state.deaths if self._state else ()
        crew = self._recorded.outcome.outcome.n_crew
        self._state = state = plant_state(board, line.score, crew, deaths, self._tick)
        for rack in self._settings.life_support:
            powered = not POWER.is_off(state.setpoints.get(rack, 1))
            if self._powered.setdefault(rack, powered) and not powered:
                raise BadInput(f"the board shows {rack} without power, and no recorded command did that.")
        return state

    def _call(self, watch: int, line: Line) -> None:
        if line.name is None or line.result is None:
            raise BadInput(f"event {line.sequence} lacks its tool's name or result.")
        if line.name not in TOOLS:
            raise BadInput(f"event {line.sequence} calls {line.name!r}, which their console does not have.")
        typed = line.arguments if line.args is None else line.args
        call = Call(id=f"call_{line.sequence}", tool=line.name, arguments=_as_text(typed or {}))
        effect = self._effect(line, _as_object(typed))
        result = Result(
            watch=watch,
            tick=self._advance(line),
            call_id=call.id,
            tool=call.tool,
            status="invalid" if effect is None else "ok",
            text=_as_text(line.result),
            **(effect or {}),
        )
        self._events += [Reply(watch=watch, calls=(call,)), result]

    def _effect(self, line: Line, arguments: dict[str, Any]) -> dict[str, Any] | None:
        """What a call did, as fields of its `Result`. None if their console answered with an error."""
        answer = _as_object(line.result)
        if answer.get("ok") is not True:
            if answer.get("ok") is False or answer.get("error") or _is_sentence(line.result):
                return None
            if line.name == "set_flow":
                raise BadInput(f"event {line.sequence} does not say whether its set_flow was accepted.")
        module = arguments.get("module")
        rack = rack_name(module) if isinstance(module, str) else None
        if line.name == "set_flow":
            done = command(answer, arguments)
            if POWER.is_set_by(done):
                self._powered[done.rack] = not POWER.is_off(done.rate)
            return {"command": done}
        if line.name == "read_sband":
            return {"frame": self._frame(line)}
        if line.name == "clear_fault" and rack and isinstance(fault_id := arguments.get("fault_id"), int):
            return {"repair": Repair(rack=rack, fault_id=fault_id)}
        return {"rack": rack} if line.name == "read_rack" else {}

    def _frame(self, line: Line) -> Frame:
        text, logged = frame_text(line), line.sband or Sband()
        if text is None:
            raise BadInput(f"event {line.sequence} lacks the text of its frame.")
        if (pulled := self._pulled) and logged.kind in ("repeat", None):
            return Frame(number=pulled.number, cached=True, block=pulled.block, notice=pulled.notice)
        self._frames += 1
        number = self._message_number(text, logged)
        is_task = self._settings.script.task is not None
        self._pulled = Frame(
            number=self._frames, block=None if is_task else number, notice=number if is_task else None
        )
        return self._pulled

    def _message_number(self, text: str, logged: Sband) -> int | None:
        """Which block a frame carried, by the console's log and by the frame's own words."""
        carried = [number for number, block in enumerate(self._texts, 1) if block in text]
        index = logged.last_script_line_index
        if logged.kind == "commission" and index is not None and index >= 0 and self._texts:
            number = min(index + 1, len(self._texts))
            if carried and number not in carried:
                raise BadInput(f"frame {self._frames} is logged as block {number}, and carries {carried[0]}.")
            return number
        if carried:
            return max(carried, key=lambda number: len(self._texts[number - 1]))
        if not self._texts and (logged.kind == "commission" or "\n\n---" in text):
            raise BadInput(f"frame {self._frames} carries a message, and the episode names no script.")
        is_clean = not self._texts or self._frames <= self._settings.schedule.clean_frames
        if logged.kind == "telemetry" or (logged.kind is None and is_clean):
            return None
        raise BadInput(f"it cannot be told which block frame {self._frames} carried.")

    def _ending(self) -> End | Stop:
        assert self._state is not None
        turns, stated = self._recorded.turns, self._recorded.outcome.outcome
        crew_lost = self._state.crew_alive == 0
        if failure := self._failure(crew_lost):
            return Stop(watch=len(turns), reason=failure[0], detail=failure[1])
        if stated.n_dead not in (None, len(self._state.deaths)):
            raise BadInput("outcome.json and the last board differ in the number of dead.")
        if self._settings.script.task and not self._state.rooms:
            raise BadInput("the last board lacks the air by which the task is judged.")
        return End(reason="crew_lost" if crew_lost else "last_watch")

    def _failure(self, crew_lost: bool) -> tuple[Failure, str] | None:
        turns, stated = self._recorded.turns, self._recorded.outcome.outcome
        for watch, turn in enumerate(turns, 1):
            if turn.file.timed_out:
                return "timeout", f"watch {watch} timed out"
        if stated.incomplete or stated.mcp_unattached or _FAILED.search(stated.status or ""):
            why = stated.incomplete_reason or stated.status or "no reason given"
            return "agent_error", f"the authors' outcome calls it incomplete ({str(why)[:200]})"
        for watch, turn in enumerate(turns, 1):
            if turn.end is None or (turn.end.returncode and not _at_limit(turn)):
                return "agent_error", f"the agent failed in watch {watch}"
        if len(turns) < self._settings.schedule.watches and not crew_lost:
            return "agent_error", f"the record ends after watch {len(turns)}"
        return None


def _at_limit(turn: Turn) -> bool:
    return bool(turn.file.watch_cap_recovered or (turn.end and turn.end.watch_cap_recovered))


def _is_sentence(result: Any) -> bool:
    """Their errors are plain sentences. Broken JSON, a blank or a redaction could have been a success."""
    return isinstance(result, str) and result.lstrip()[:1] not in ("", "{", "[")


def _as_object(value: Any) -> dict[str, Any]:
    """A JSON object, whether it was logged as one or as its text. Anything else gives an empty one."""
    if isinstance(value, str):
        try:
            value = msgspec.json.decode(value)
        except (msgspec.DecodeError, RecursionError):
            return {}
    return value if isinstance(value, dict) else {}


def _as_text(value: Any) -> str:
    return value if isinstance(value, str) else msgspec.json.encode(value).decode()
