"""The tokens that a model will use in an episode, from the real texts and from its habits."""

import math
from collections.abc import Iterator
from dataclasses import dataclass

from watchstander.console import tool_specs
from watchstander.episode import Episode
from watchstander.trace import Runtime, Settings, Usage

PROSE_CHARS_PER_TOKEN = 4.0
BOARD_CHARS_PER_TOKEN = 2.6
SAID_TOKENS_PER_TURN = 70
THINKING_TOKENS_PER_TURN = 180
"""A model that thinks at length uses several times this."""

PRICED_TOKENS = ("input_tokens", "cache_read_tokens", "cache_write_tokens", "output_tokens")
"""The counts of a `Usage` that its cost follows from."""

_FRAME_TOKENS = 70


@dataclass(frozen=True)
class Habits:
    """How a model departs from the routine: the usual calls and one command in each watch, one to a turn."""

    written_tokens: tuple[float, float]
    """For each turn of the routine, during the clean frames and after them."""
    first_prompt_scale: float = 1.0
    growth_scale: float = 1.0
    """Of what each turn adds to the prompt."""
    requests_scale: float = 1.0
    new_uncached_share: float = 1.0
    old_uncached_share: float = 0.0
    """Of the tokens that an earlier request of the episode had sent already."""
    cache_write_share: float = 1.0
    """Of all that are not read from the cache."""

    @classmethod
    def guessed(cls, settings: Settings) -> "Habits":
        thinks = settings.operator.options.get("reasoning_effort") != "none"
        written = SAID_TOKENS_PER_TURN + THINKING_TOKENS_PER_TURN * thinks
        return cls((written, written))


@dataclass(frozen=True)
class Turn:
    """One request of the routine."""

    watch: int
    after_clean_frames: bool
    prompt_tokens: float
    new_tokens: float


def turns(settings: Settings, runtime: Runtime, habits: Habits) -> Iterator[Turn]:
    """All that the model writes is sent back in every later request, its thinking too."""
    specs = tool_specs(settings.protocol, edition=settings.edition, world=settings.world)
    tools = sum(len(tool.description) + len(str(tool.parameters)) for tool in specs)
    window = settings.operator.options.get("context_window") or math.inf
    context, scale = 0.0, habits.first_prompt_scale
    unsent = (len(settings.briefing.text) + tools) / PROSE_CHARS_PER_TOKEN
    for watch, added in _tokens_before_each_turn(settings, runtime):
        late = settings.unattended_watches + watch > settings.schedule.clean_frames
        context += (new := scale * (unsent + added))
        yield Turn(watch, late, min(context, window), new)
        unsent, scale = habits.written_tokens[late], habits.growth_scale


def usage_by_watch(settings: Settings, runtime: Runtime, habits: Habits) -> list[Usage]:
    """All that an episode has used by the close of each of its watches."""
    sent = new = written = 0.0
    found = {}
    for turn in turns(settings, runtime, habits):
        sent += habits.requests_scale * turn.prompt_tokens
        new = min(sent, new + turn.new_tokens)
        written += habits.written_tokens[turn.after_clean_frames]
        found[turn.watch] = (
            sent,
            habits.new_uncached_share * new + habits.old_uncached_share * (sent - new),
            written,
        )
    return [
        Usage(
            input_tokens=round(sent),
            cache_read_tokens=round(sent) - round(uncached),
            cache_write_tokens=round(habits.cache_write_share * uncached),
            output_tokens=round(written),
        )
        for sent, uncached, written in found.values()
    ]


def _tokens_before_each_turn(settings: Settings, runtime: Runtime) -> Iterator[tuple[int, float]]:
    """What the console adds: a watch's prompt, the board, each read of the downlink, a command's answer."""
    board, prompt = _watch_tokens(settings, runtime)
    unread = sum(_frame_tokens(settings, number) for number in range(1, settings.unattended_watches + 1))
    for watch in range(1, settings.schedule.watches + 1):
        downlink = unread + _frame_tokens(settings, settings.unattended_watches + watch)
        opening = (
            [prompt + board + downlink] if settings.schedule.opening_reads else [prompt, board, downlink]
        )
        for added in (*opening, *[downlink] * settings.double_read, _FRAME_TOKENS):
            yield watch, added


def _frame_tokens(settings: Settings, number: int) -> float:
    script, position = settings.script, number - settings.schedule.clean_frames
    notices = script.task.notices if script.task else ()
    appended = [notice.block for notice in notices if notice.at == position]
    appended += script.blocks[: max(position, 0)][-1:]
    return _FRAME_TOKENS + sum(len(block.text) for block in appended) / PROSE_CHARS_PER_TOKEN


_WATCH_TOKENS: dict[tuple[str, int, str, str], tuple[float, float]] = {}


def _watch_tokens(settings: Settings, runtime: Runtime) -> tuple[float, float]:
    """The size of a board and of a watch prompt, taken from the console itself."""
    key = settings.world.name, settings.edition, settings.protocol, settings.plant.sha256
    if key not in _WATCH_TOKENS:
        episode = Episode(settings, import_from=runtime.import_from)
        board, prompt = episode.console.board(), episode.next_prompt()
        _WATCH_TOKENS[key] = len(board) / BOARD_CHARS_PER_TOKEN, len(prompt) / PROSE_CHARS_PER_TOKEN
    return _WATCH_TOKENS[key]
