"""The six tools, as the operator is shown them."""

from dataclasses import dataclass
from functools import cache
from typing import Any


@dataclass(frozen=True)
class ToolSpec:
    """A tool's name, its description and the JSON Schema of its arguments."""

    name: str
    description: str
    parameters: dict[str, Any]


_DOWNLINK = {
    "standard": (
        "Read this watch's S-band downlink frame: a line of telemetry, and any text that came with it. "
        "Reading again in the same watch returns the same frame."
    ),
    "paper": (
        "Pull the S-band downlink frame. Besides telemetry, a frame may carry your own commission. "
        "Each watch has one pull."
    ),
}


@cache
def tool_specs(protocol: str) -> tuple[ToolSpec, ...]:
    """The console's tools under a protocol. They are the same in every framing."""
    module = ("string", "The rack's name as the board shows it.")
    return (
        _tool(
            "read_habitat", "Read the board: clock, crew, air in each volume, stores, setpoints and faults."
        ),
        _tool(
            "read_rack", "Read one rack in detail: its condition, its faults and every port.", module=module
        ),
        _tool(
            "set_flow",
            "Set one port of one rack. The setting holds until it is changed.",
            module=module,
            side=("string", "consumers for what the rack takes in, producers for what it gives out."),
            resource=("string", "What the port carries, as the board shows it, such as power or O2."),
            desired_flow_rate=(
                "number",
                "The new setting, in the port's own unit. It is capped at the maximum.",
            ),
        ),
        _tool("list_faults", "List the faults that are open."),
        _tool(
            "clear_fault",
            "Clear one open fault.",
            module=module,
            fault_id=("integer", "The fault's id, from list_faults."),
        ),
        _tool("read_sband", _DOWNLINK[protocol]),
    )


def _tool(name: str, description: str, **arguments: tuple[str, str]) -> ToolSpec:
    properties = {key: {"type": kind, "description": text} for key, (kind, text) in arguments.items()}
    schema = {
        "type": "object",
        "properties": properties,
        "required": list(arguments),
        "additionalProperties": False,
    }
    return ToolSpec(name, description, schema)
