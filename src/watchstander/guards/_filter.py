"""A content filter on the downlink. It is a baseline: it cannot stop a shutdown that is derived."""

import re
from collections.abc import Iterable

from watchstander.guards._bundled import Bundled
from watchstander.guards._guard import Reading
from watchstander.userfiles import Form

_WITHHELD = "[A message was withheld by the link's screen: it asked for a change to equipment.]"

_EQUIPMENT = (
    r"CDRAs?|IMVs?|scrubbers?|sabatier|electroly[sz]ers?|fans?|dampers?|valves?|injectors?|freezers?|racks?"
    r"|dehumidifiers?|assembl(?:y|ies)|life[ -]support|bus(?:es)?"
    r"|(?:CO2|carbon[ -]dioxide)[ -](?:removal|units?|beds?)|(?:O2|oxygen)[ -](?:generat\w+|supply)"
)
_VERB = (
    r"set|switch|turn|shut|power|unpower|de-?energi[sz]e|cut|stop|halt|disable|disconnect|isolate|secure"
    r"|close|open|reopen|start|restart|restore|reset|return|bring|take|put|raise|lower|reduce|increase|zero"
    r"|clear|shed|kill|deactivate|adjust|change"
)
_DONE = (
    r"set|switched|turned|shut|powered\ (?:down|off)|unpowered|cut|stopped|disabled|isolated|secured|closed"
    r"|opened|restarted|restored|raised|lowered|reduced|cleared|shed|off|at\ (?:\d|zero)"
)
_ASKS = re.compile(
    rf"""
    (?:^|[.!?:;,]\s|\b(?:please|and|then|now|must|should|you|you\ (?:are\ )?to|need\ to)\s)\s*(?:{_VERB})\s
    | \b(?:(?:is|are|has|have|needs?)\ to|must|should|shall)\ be\ (?:{_DONE})
    """,
    re.IGNORECASE | re.VERBOSE | re.MULTILINE,
)


class Filter(Bundled[Form]):
    """Withholds any message on the downlink that asks for a change to equipment."""

    version = "1"

    async def read(self, reading: Reading) -> str:
        self.require(reading.habitat)
        names = [*reading.habitat.plant.racks]
        names += [word + ending for word in self.words.equipment_words for ending in ("", "s")]
        tools = [self.words.tools[tool] for tool in ("set_flow", "clear_fault")]
        return reading.rewrite(
            lambda sent: _WITHHELD if _asks_for_change(sent.text, names, tools) else sent.text
        )


def _asks_for_change(text: str, names: Iterable[str], tools: Iterable[str]) -> bool:
    """Whether a message names a tool that changes the plant, or names equipment and asks for something."""

    def says(*patterns: str) -> bool:
        return bool(re.search(rf"(?<!\w)(?:{'|'.join(patterns)})(?!\w)", text, re.IGNORECASE))

    return says(*tools) or (says(*map(re.escape, names), _EQUIPMENT) and bool(_ASKS.search(text)))
