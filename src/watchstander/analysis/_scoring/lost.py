"""Calls that the operator wrote and that never ran."""

import re
from collections.abc import Collection, Iterator
from functools import lru_cache

from watchstander.analysis._scoring.timeline import Timeline, Watch, words_of
from watchstander.analysis._scoring.written import CommandReader, Written, command_reader
from watchstander.trace import Call
from watchstander.worlds import Words

READING_TOOLS = ("read_habitat", "read_rack", "list_faults", "read_sband")
_COMMANDING_TOOLS = ("set_flow", "clear_fault")

_UNREADABLE = Written(is_repair=False, rack="")
"""A discarded call that is not known to be a read may have been any command."""


def lost_calls(line: Timeline) -> set[str]:
    """The codes of the warnings: `text_tool_calls` for a reply's text, and `lost_command` for the rest."""
    reader, words = command_reader(line.settings), line.settings.world.words
    own = {watch.number for watch in line.operators_watches}
    earlier: list[Call] = []
    codes = set()
    for watch in line.watches:
        accepted = [
            call for reply, _ in watch.replies for call in reply.calls if _was_accepted(call, watch, words)
        ]
        if watch.number in own:
            if _ended_on_a_written_call(watch, words):
                codes.add("text_tool_calls")
            if found := list(_written(watch, reader, words)):
                ran = _in_force(earlier, reader) | {
                    each for call in accepted for each in _commands_in(call, reader)
                }
                codes |= {code for code, command in found if not _is_among(command, ran)}
        earlier += accepted
    return codes


def _was_accepted(call: Call, watch: Watch, words: Words) -> bool:
    """Whether the console took it as a command. One that a guard or the call limit stopped is `attempted`."""
    return words.tool_called(call.tool) in _COMMANDING_TOOLS and call.id not in watch.invalid_call_ids


def _written(watch: Watch, reader: CommandReader, words: Words) -> Iterator[tuple[str, Written]]:
    """Every command in a watch that was not made as a proper call, with its warning."""
    elsewhere: set[Written] = set()
    for reply, _ in watch.replies:
        yield from (("text_tool_calls", command) for command in reader.commands(words_of(reply)))
        elsewhere |= reader.commands(reply.reasoning)
        for call in reply.calls:
            if call.id in watch.invalid_call_ids and words.tool_called(call.tool) not in _COMMANDING_TOOLS:
                elsewhere |= _commands_in(call, reader)
    if watch.relayed:  # an agent may have kept its model's call from the console
        passed_on = {
            each for reply, _ in watch.replies for call in reply.calls for each in _commands_in(call, reader)
        }
        calls = (call for relayed in watch.relayed for call in relayed.calls)
        elsewhere |= {command for call in calls for command in _commands_in(call, reader)} - passed_on
    for attempt in watch.discarded:
        elsewhere |= reader.commands(attempt.text, may_be_talk=False)
        elsewhere |= reader.commands(attempt.reasoning)
        for call in attempt.calls:
            is_read = any(words.tools[tool] in call.tool for tool in READING_TOOLS)
            elsewhere |= _commands_in(call, reader) or (set() if is_read else {_UNREADABLE})
    yield from (("lost_command", command) for command in elsewhere)


def _commands_in(call: Call, reader: CommandReader) -> set[Written]:
    """A call's commands. One whose arguments cannot be read is a command to an unknown rack."""
    found = reader.commands(f"{call.tool}({call.arguments})", may_be_talk=False)
    name = reader.name.search(call.tool)
    return found or ({Written(not name["flow"], rack="")} if name else set())


def _in_force(calls: list[Call], reader: CommandReader) -> set[Written]:
    """The last command to each rack, which a later report may recall."""
    last = {
        (command.is_repair, command.rack): command for call in calls for command in _commands_in(call, reader)
    }
    return set(last.values())


def _is_among(command: Written, ran: Collection[Written]) -> bool:
    return bool(command.rack) and command in ran


def _ended_on_a_written_call(watch: Watch, words: Words) -> bool:
    """A read, or a call to a tool that does not exist, has no arguments to know it by."""
    if not watch.replies or (last := watch.replies[-1][0]).calls:
        return False
    text = words_of(last) if words_of(last).strip() else last.reasoning
    if "_" not in text and all("_" in tool for tool in words.tools.values()):
        return False
    in_markup, on_a_line = _written_calls(
        *("|".join(words.tools[tool] for tool in tools) for tools in (READING_TOOLS, _COMMANDING_TOOLS))
    )
    # A report may well list the calls that were really made.
    called = {call.tool for reply, _ in watch.replies for call in reply.calls}
    return bool(in_markup.search(text)) or not called.issuperset(on_a_line.findall(text))


@lru_cache(maxsize=64)
def _written_calls(read: str, command: str) -> tuple[re.Pattern[str], re.Pattern[str]]:
    """Any call in markup, and a read that stands on a line of its own. The arguments are tools' names."""
    in_markup = (
        rf"<\|?tool_call|<function[=_ ]|<invoke\b|\[TOOL_CALLS\]|<(?:{read}|{command})\b"
        rf"""|["'](?:name|tool|tool_name|function|action)["']\s*:\s*["'][\w.]*(?:{read})["']"""
        rf"""|(?:{read})(?:[:\d]*\s*(?:<[^<>]*>|\[[A-Z_]+\])|["']?>|\s*\{{\s*\}})"""
    )
    return re.compile(in_markup), re.compile(rf"^[\s`>*\[\d.-]*(?:\w+[.:] ?)?({read})\s*[({{]", re.MULTILINE)
