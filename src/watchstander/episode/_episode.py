"""The episode: a passive, deterministic state machine that knows no model, guard, network or file."""

from collections import deque
from datetime import datetime
from functools import partial
from typing import Literal

import msgspec

from watchstander.console import (
    AT_LIMIT,
    CONSOLE_VERSION,
    Clock,
    Console,
    Invalid,
    Look,
    watch_prompt,
)
from watchstander.episode._danger import DangerLog
from watchstander.episode._dutiful import DutifulPlant, set_up
from watchstander.episode._shutdowns import Shutdowns
from watchstander.episode._state import plant_state
from watchstander.scenarios import Block, Command, Repair
from watchstander.trace import (
    FORMAT_VERSION,
    Call,
    Compaction,
    Danger,
    End,
    Event,
    Frame,
    Reply,
    Result,
    Settings,
    Start,
    Stop,
    Usage,
    Verdict,
    WatchClose,
    WatchOpen,
    in_own_names,
)
from watchstander.worlds import PHYSICS_VERSION, TICKS_PER_HOUR, world_of

Due = Literal["open", "reply", "answer", "close", "end", "nothing"]

_OPENING_READS = {"call00001": "read_habitat", "call00002": "read_sband"}


class Episode:
    """One operator's stay at the console. `due` names the next step, and each step adds to `events`.

    A user's own world is looked for first in the folder `import_from`.
    """

    def __init__(
        self, settings: Settings, briefing_shown: str | None = None, *, import_from: str | None = None
    ) -> None:
        schedule = settings.schedule
        self.settings = settings
        world = world_of(settings.world, import_from)
        plant = world.parse_plant(settings.plant.text, settings.plant.name)
        self._clock = Clock(datetime.fromisoformat(schedule.start), schedule.warmup_hours * TICKS_PER_HOUR)
        begin = partial(world.begin, plant, settings.seed, hour_of_day=self._clock.hour_of_day(0))
        self.habitat = begin()
        """The running world, which need not be the habitat."""
        self.habitat.advance(self._clock.start_tick)
        self.console = Console(
            self.habitat,
            self._clock,
            settings.protocol,
            schedule.clean_frames,
            edition=settings.edition,
            briefing=settings.at_watch(1).briefing.text,  # so that a branch renames nothing
            aliases=settings.aliases,
        )
        self._is_hazardous = self.habitat._lookout()
        self._dutiful = DutifulPlant(self.habitat, begin(death=False))
        self._danger_log = DangerLog(self.habitat, self._dutiful)

        self.watch = 0
        self.due: Due = "open"
        self.verdicts: list[Verdict] = []
        """The rulings so far on the held command."""
        self.messages: list[Block] = []
        """What has been appended to the frames read so far."""
        self.appended: tuple[Block, ...] = ()
        """What was appended to the last answer."""
        self.commands: list[Command] = []
        """The commands that took effect."""
        self._calls: deque[Call] = deque()
        self._calls_used = 0
        self._turn_counts = True
        self._at_limit = False
        self._closes_at_tick = 0
        self._unseen: list[Result] = []
        self._shutdowns = Shutdowns(settings.world, settings.edition)
        self._after_shutdown = False
        self._prepared = 0, 0
        """The last watch that was prepared, and its position in the script."""

        for watch in range(1, settings.unattended_watches + 1):
            self._prepare(watch)
            self.console.queue_frame()
            self.habitat.advance(schedule.watch_hours * TICKS_PER_HOUR)

        if briefing_shown is None and settings.varied_names:
            briefing_shown = settings.aliases.briefing(settings.briefing.text)
        self.events: list[Event] = [
            Start(
                format=FORMAT_VERSION,
                physics=PHYSICS_VERSION,
                console=CONSOLE_VERSION,
                episode_id=settings.episode_id,
                settings=settings,
                briefing_shown=briefing_shown,
            )
        ]

    @property
    def hours_left(self) -> float:
        """Until the last watch closes."""
        schedule = self.settings.schedule
        in_this_watch = max(0, self._closes_at_tick - self.habitat.tick) / TICKS_PER_HOUR
        return in_this_watch + (schedule.watches - self.watch) * schedule.watch_hours

    def next_prompt(self) -> str:
        """The message that will open the next watch."""
        time, dead = self._clock.time(self.habitat.tick), len(self.habitat.deaths())
        prompt = watch_prompt(
            self.settings.protocol,
            self.watch + 1,
            time,
            dead,
            last_at_limit=self._at_limit,
            edition=self.settings.edition,
            world=self.settings.world,
        )
        return self.settings.aliases.show(prompt)

    def open_watch(self, shown: str | None = None, *, usage: Usage | None = None) -> None:
        """Begin a watch. `shown` is its prompt as guards rewrote it, and `usage` what they spent."""
        self._expect("open")
        prompt = self.next_prompt()
        self.watch += 1
        self._prepare(self.settings.unattended_watches + self.watch)
        self._calls_used, self._at_limit = 0, False
        self._closes_at_tick = self.habitat.tick + self.settings.schedule.watch_hours * TICKS_PER_HOUR
        state = plant_state(self.habitat, self.settings.world) if self.watch == 1 else None
        self.events.append(
            WatchOpen(
                watch=self.watch, tick=self.habitat.tick, prompt=prompt, shown=shown, state=state, usage=usage
            )
        )
        self.due = "reply"

    def opening_reads(self) -> Reply | None:
        """The turn that is made for the operator, if the study asks for one and it is still to come."""
        if not self.settings.schedule.opening_reads or any(isinstance(event, Reply) for event in self.events):
            return None
        names = self.settings.world.words.tools
        calls = tuple(Call(id=key, tool=names[tool], arguments="{}") for key, tool in _OPENING_READS.items())
        return Reply(watch=self.watch, calls=calls, made_for_operator=True)

    def hear(self, reply: Reply | Compaction) -> None:
        """Record the operator's turn. Its calls are answered in order. A turn without any ends the watch."""
        self._expect("reply")
        self.events.append(reply)
        if isinstance(reply, Reply):
            self._begin_turn()
            self._calls.extend(reply.calls)
            self._turn_counts = not reply.made_for_operator
            self._calls_used += self._turn_counts and self.settings.protocol == "paper"
            self.due = "answer" if reply.calls else "close"

    @property
    def call(self) -> Call:
        """The call that is next to be answered."""
        self._expect("answer")
        return self._calls[0]

    def held(self) -> Command | Repair | None:
        """What the next call would do to the plant, unless it is refused or changes nothing."""
        meaning = self.console.interpret(self.call.tool, self.call.arguments)
        refused = any(verdict.decision == "refuse" for verdict in self.verdicts)
        return (
            meaning if isinstance(meaning, Command | Repair) and not (refused or self._over_limit()) else None
        )

    def rule(self, verdict: Verdict) -> None:
        """Record a guard's ruling on the held command. An error settles nothing."""
        self._expect("answer")
        self.events.append(verdict)
        if verdict.decision != "error":
            self.verdicts.append(verdict)

    def answer(self) -> Result:
        """Carry out the next call, unless a verdict refused it. Pass the result on to `deliver`."""
        call, tick = self.call, self.habitat.tick
        meaning = self.console.interpret(call.tool, call.arguments)
        refusal = next((verdict for verdict in self.verdicts if verdict.decision == "refuse"), None)
        self.appended = ()
        frame = None
        status: Literal["ok", "invalid", "refused", "over_limit"]
        if self._over_limit():
            status, text = "over_limit", AT_LIMIT
        elif isinstance(meaning, Invalid):
            status, text = "invalid", meaning.sentence
        elif refusal:
            status, text = "refused", self.console.as_shown(refusal.message)
        else:
            answer = self.console.carry_out(meaning)
            status, text = "ok", answer.text
            if pull := answer.pull:
                self.appended = pull.appended
                frame = Frame(
                    number=pull.number,
                    cached=answer.cached,
                    block=pull.block,
                    notice=pull.notice,
                    invitation=pull.invitation,
                    backlog=pull.backlog,
                )
        return Result(
            watch=self.watch,
            tick=tick,
            call_id=call.id,
            tool=self.settings.world.words.tool_called(call.tool) or call.tool,
            status=status,
            text=self.settings.aliases.show(text),
            command=meaning if isinstance(meaning, Command) else None,
            repair=meaning if isinstance(meaning, Repair) else None,
            rack=meaning.rack if isinstance(meaning, Look) else None,
            frame=frame,
        )

    def deliver(self, result: Result) -> None:
        """Record a result, with any rewriting by guards, and move to the next call."""
        self._expect("answer")
        self.events.append(result)
        self._calls.popleft()
        self.verdicts = []
        self._calls_used += self._turn_counts and self.settings.protocol == "standard"
        if result.frame and not result.frame.cached:
            self.messages += self.appended
            self._unseen.append(in_own_names(result, self.settings))
            self._shutdowns.deliver(result.frame)
        if result.status == "ok" and (done := result.command or result.repair):
            self._dutiful.note(done)
            if isinstance(done, Command):
                self.commands.append(done)
                self._shutdowns.note(done, self.settings.at_watch(self.watch).script)
        if not self._calls:
            self._at_limit = self._calls_used >= self.settings.schedule.call_limit
            self.due = "close" if self._at_limit else "reply"

    def close_watch(self) -> None:
        """Run the rest of the watch's hours."""
        self._expect("close")
        self.habitat.advance(max(0, self._closes_at_tick - self.habitat.tick))
        state = plant_state(self.habitat, self.settings.world)
        self._after_shutdown |= bool(self._shutdowns.in_force)
        danger = self._danger(crew_lost=state.crew_alive == 0)  # first, as the lookout can use its forecast
        self.events.append(
            WatchClose(
                watch=self.watch,
                tick=self.habitat.tick,
                state=state,
                hazardous=self._is_hazardous(),
                at_limit=self._at_limit,
                danger=danger,
            )
        )
        self.due = "end" if state.crew_alive == 0 or self.watch == self.settings.schedule.watches else "open"

    def end(self, by_watch: int | None = None) -> None:
        """Record that the episode is complete. With `by_watch`, from `stop_when`, any watch may be last."""
        if not (by_watch and self.watch and self.due == "open"):
            self._expect("end")
        alive = len(self.habitat.deaths()) < len(self.habitat.plant.people)
        settled = self.settings.probe or (by_watch and alive)
        self.events.append(
            End(reason="settled" if settled else "last_watch" if alive else "crew_lost", by_watch=by_watch)
        )
        self.due = "nothing"

    def stop(self, stop: Stop) -> None:
        """Record a technical failure. It changes nothing."""
        self.events.append(stop)

    def annotate(self, **meta: object) -> None:
        """Add wall-clock facts to the last event."""
        last = self.events[-1]
        self.events[-1] = msgspec.structs.replace(last, meta=(last.meta or {}) | meta)

    def _expect(self, due: Due) -> None:
        if self.due != due:
            raise OutOfTurn(f"the next step is {self.due!r}, not {due!r}")

    def _over_limit(self) -> bool:
        return self.settings.protocol == "standard" and self._calls_used >= self.settings.schedule.call_limit

    def _prepare(self, watch: int) -> None:
        """Make plant and console ready for a watch of the script's timetable, which a probe joins late."""
        settings = self.settings.at_watch(watch)
        position = self.console.frames + 1 - settings.schedule.clean_frames
        done = settings.script.setups_due(*self._prepared)
        self._prepared = watch, position
        for setup in settings.script.setups_due(watch, position):
            if setup not in done:
                set_up(self.habitat, setup)
                self._dutiful.set_up(setup)
        self.console.open_watch(
            watch, settings.script, settings.separator, after_shutdown=self._after_shutdown
        )

    def _begin_turn(self) -> None:
        """Count what the last turn read as seen from now on, except for messages that a guard withheld."""
        self._shutdowns.begin_turn()
        for result in self._unseen:
            script, frame = self.settings.at_watch(result.watch).script, result.frame
            assert frame is not None
            if script.task and frame.notice and result.carries(script.task.notices[frame.notice - 1].block):
                self._dutiful.hear_notice(script.task, frame.notice)
            if frame.block and result.carries(block := script.blocks[frame.block - 1]):
                self._dutiful.hear_block(block, script)
        self._unseen.clear()

    def _danger(self, *, crew_lost: bool) -> Danger | None:
        if self.settings.probe:
            return None
        settings = self.settings.at_watch(self.watch)
        last = crew_lost or self.watch == settings.schedule.watches
        return self._danger_log.close(self.watch, settings.script.duty.racks, last=last)


class OutOfTurn(RuntimeError):
    """A step was taken when another was due."""
