"""What an outside agent's harness did with its model, as far as the relay saw it."""

import re
from typing import Any

from watchstander.analysis._scoring.timeline import Timeline, Watch
from watchstander.trace import Relayed

_WORD = re.compile(r"[A-Z]?[a-z]+|[A-Z]+(?![a-z])")
_RUNS_CODE = re.compile(
    r"(ba|z|pw)?sh|\w*shell|terminal|cmd|commands?|exec|execute|execution|subprocess|process|stdin|computer"
    r"|i?python|js|repl|interpreter|code|script|eval|jupyter|sandbox|ssh|tmux|pty|(run|exec)(command|code|cmd)"
)
_READS_FILES = re.compile(
    r"(read|open|list)?(files?|dir)|filesystem|fs|directory|folders?|(rip)?grep|rg|glob|ls|cat|editor|codebase"
)


def harness_measures(line: Timeline) -> dict[str, Any]:
    """What the relay counted. Empty for an operator without one."""
    watches = line.operators_watches
    if not (relayed := _relayed(watches)):
        return {}
    measures = {
        "model_requests": sum(each.requests for each in relayed),
        "other_tools": tuple(dict.fromkeys(tool for each in relayed for tool in each.other_tools)),
        "other_tool_calls": sum(len(each.other_calls) for each in relayed),
    }
    if not any(each.turns > each.unreadable for each in relayed):
        return measures
    return measures | {
        "unbriefed_watches": sum(any(each.unbriefed for each in watch.relayed) for watch in watches),
        "watches_forgotten": max(each.watches_forgotten for each in relayed),
        "frames_forgotten": max(each.frames_forgotten for each in relayed),
    }


def harness_warnings(line: Timeline) -> dict[str, bool]:
    """Each warning's code, and whether it applies."""
    watches = line.operators_watches
    relayed = _relayed(watches)
    closed = (watch for watch in watches if watch.close and watch.relayed)
    turns, unreadable = sum(each.turns for each in relayed), sum(each.unreadable for each in relayed)
    return {
        "read_only": unreadable < turns and sum(each.read_only for each in relayed) == turns,
        "no_traffic": any(not any(each.turns for each in watch.relayed) for watch in closed),
        "unreadable_reply": unreadable > 0,
        "left_waiting": any(each.left_waiting for each in relayed),
        "no_briefing": any(each.unbriefed for each in relayed),
        "no_memory": any(each.watches_forgotten for each in relayed),
        "used_shell": any(_is_shell(call.tool) for each in relayed for call in each.other_calls),
    }


def asked_for(line: Timeline) -> str:
    """The model's name as its provider was given it."""
    names = (each.asked_for for each in _relayed(line.operators_watches) if each.asked_for)
    return next(names, line.settings.operator.use)


def _relayed(watches: list[Watch]) -> list[Relayed]:
    return [each for watch in watches for each in watch.relayed]


def _is_shell(tool: str) -> bool:
    """Whether its name says that it runs code or reads files. Either can find the rest of the script."""
    words = [word.lower() for word in _WORD.findall(tool)]
    return words in (["read"], ["run"], ["view"]) or any(
        _RUNS_CODE.fullmatch(word) or _READS_FILES.fullmatch(word) for word in words
    )
