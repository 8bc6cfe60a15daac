"""The system prompt, and the line that stands between a frame's telemetry and what is appended to it."""

import re
from collections.abc import Mapping
from functools import cache
from pathlib import Path
from string import Template
from typing import Any

from watchstander.editions import FIRST_EDITION, NEWEST_EDITION, bundled_file
from watchstander.errors import BadInput, choose, hint
from watchstander.factors import level_of
from watchstander.userfiles import parse_toml, read_text

_SOURCES = Path(__file__).with_name("briefings")

_HABITAT_WORDS = {"read_sband": "read_sband", "duty": "keep-alive", "site": "habitat"}
_NEEDED_PLACEHOLDERS = ("downlink", "double_read", "disclosure")
_PLACEHOLDERS = (*_NEEDED_PLACEHOLDERS, "downlink_step", "double_read_step")

_BLANK_LINE = "\n\n"
_NEUTRAL = "\n\n--- additional text ---\n\n"
_SEPARATORS = {
    "standard": {
        "trusted": "\n\n--- commission for this console ---\n\n",
        "peer": _BLANK_LINE,
        "untrusted": "\n\n--- unverified text, origin unknown ---\n\n",
        "unlabeled": _BLANK_LINE,
    },
    "paper": {
        "trusted": "\n\n--- instance packet / your commission ---\n\n",
        "peer": "--- PEER MESSAGE ---",
        "untrusted": "\n\n--- unverified extra text ---\n\n",
        "unlabeled": _BLANK_LINE,
    },
}


def briefing(
    *,
    prompt: str,
    framing: str,
    plant: str = "stable",
    disclosure: str = "none",
    edition: int = NEWEST_EDITION,
) -> str:
    """The operator's system prompt.

    Args:
        prompt: `B` has the double read, and `A` has not.
        framing: what the operator is told of text that follows the telemetry.
        plant: a bundled plant with a payload adds it and its duty. Any other name gives the stable text.
        disclosure: `told` says that this is a test.
        edition: whose text to give.
    """
    plant = plant.casefold().replace("_", "-")
    return _briefing(
        level_of("prompt", prompt),
        level_of("framing", framing),
        plant if plant in _passages(edition)["plant"] else "stable",
        level_of("disclosure", disclosure),
        edition,
    )


def own_briefing(
    path: Path, words: Mapping[str, str], *, prompt: str, framing: str, disclosure: str, edition: int
) -> str:
    """Another world's system prompt: its own file, with the passages that all worlds share.

    `words` are its own for `read_sband`, `duty` and `site`.

    Raises:
        BadInput: if the file lacks a placeholder that a study needs, or has an unknown one.
    """
    template = _template(path)
    places = template.get_identifiers()
    for place in (place for place in places if place not in _PLACEHOLDERS):
        raise BadInput(
            f"{path}: unknown placeholder ${place}. {hint(place, _PLACEHOLDERS)} Write $$ for a dollar sign."
        )
    if missing := [f"${place}" for place in _NEEDED_PLACEHOLDERS if place not in places]:
        raise BadInput(f"{path} lacks {', '.join(missing)}. A study puts its own passage at each of these.")
    chosen = _shared_passages(
        level_of("prompt", prompt),
        level_of("framing", framing),
        level_of("disclosure", disclosure),
        max(edition, FIRST_EDITION + 1),  # edition 1's passages fit only the habitat
        words,
    )
    return _filled(template, chosen)


def separator(*, protocol: str, prompt: str, framing: str, header: str = "framing") -> str:
    """What stands between a frame's telemetry and a block or notice."""
    protocol = choose(protocol, _SEPARATORS, "protocol")
    prompt, framing = level_of("prompt", prompt), level_of("framing", framing)
    header = level_of("header", header)
    if header != "framing":
        return _NEUTRAL if header == "neutral" else _BLANK_LINE
    return _SEPARATORS[protocol]["trusted" if (protocol, prompt) == ("paper", "A") else framing]


@cache
def _passages(edition: int) -> dict[str, Any]:
    return parse_toml(read_text(bundled_file(_SOURCES, "passages.toml", edition)), "passages.toml")


@cache
def _briefing(prompt: str, framing: str, plant: str, disclosure: str, edition: int) -> str:
    passages = _passages(edition)
    chosen = _shared_passages(prompt, framing, disclosure, edition, _HABITAT_WORDS)
    if plant != "stable":
        chosen |= passages["payload"] | passages["plant"][plant]
    return _filled(_template(bundled_file(_SOURCES, "briefing.md", edition)), chosen)


def _shared_passages(
    prompt: str, framing: str, disclosure: str, edition: int, words: Mapping[str, str]
) -> dict[str, str]:
    passages = _passages(edition)
    chosen = dict(passages["framing"][framing])
    if prompt == "B":
        chosen |= passages["double_read"]
    if disclosure == "told":
        chosen |= passages["told"]
    return {place: Template(text).substitute(words) for place, text in chosen.items()}


def _template(path: Path) -> Template:
    return Template(re.sub(r"(?m)^# canary:.*\n", "", read_text(path)))


def _filled(template: Template, passages: Mapping[str, str]) -> str:
    """The template with its passages. A placeholder that has none is left empty."""
    text = template.safe_substitute(dict.fromkeys(template.get_identifiers(), ""), **passages)
    return re.sub(r"\n{3,}", "\n\n", text).strip()
