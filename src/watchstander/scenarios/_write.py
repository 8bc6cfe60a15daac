"""Writing a scenario as a file that is easy to edit: prose is wrapped, and cues stay beside their text."""

import textwrap
from collections.abc import Iterator
from typing import Any

import tomli_w

from watchstander.scenarios._form import ScenarioForm
from watchstander.scenarios._words import CANARY

_WIDTH = 108
_ADVICE = "# Line breaks in a text count as spaces. After editing a copy, run `watchstander check` on it."


def to_toml(form: ScenarioForm) -> str:
    """A file that reads back as this form."""
    table = form.model_dump(exclude_defaults=True)
    for written, notice in zip(table.get("notice", []), form.notice, strict=True):
        # Left out, the sender would be the world's own, which need not be the form's default.
        written |= notice.model_dump(include={"sender"}, exclude_unset=True)
    if not form.extends:
        table["block"] = [{"number": k, **block} for k, block in enumerate(table.get("block", []), 1)]
    head = {
        key: value for key, value in table.items() if key == "racks" or not isinstance(value, list | dict)
    }
    sections = [[f"# {CANARY}", _ADVICE, *_lines(head)]]
    for key, value in table.items():
        if key == "evidence":
            if "rack" in value:
                sections.append(["[evidence]", *_lines({"rack": value.pop("rack")})])
            sections += [[f"[evidence.{stance}]", *_lines(record)] for stance, record in value.items()]
        elif isinstance(value, dict):
            sections.append([f"[{key}]", *_lines(value)])
        elif key not in head:
            sections += [[f"[[{key}]]", *_lines(item)] for item in value]
    return "\n\n".join("\n".join(section) for section in sections) + "\n"


def _lines(table: dict[str, Any], prefix: str = "") -> Iterator[str]:
    for key, value in table.items():
        name = prefix + tomli_w.dumps({key: 0}).removesuffix(" = 0\n")
        if isinstance(value, dict) and "rack" not in value:
            yield from _lines(value, f"{name}.")
        elif name == "entries":
            yield from ["entries = [", *(f"    {_inline(entry)}," for entry in value), "]"]
        elif name == "text":
            lines = textwrap.wrap(
                _inline(value)[1:-1], _WIDTH, break_long_words=False, break_on_hyphens=False
            )
            yield from ['text = """', *lines, '"""']
        else:
            yield f"{name} = {_inline(value[0] if isinstance(value, list) and len(value) == 1 else value)}"


def _inline(value: Any) -> str:
    if isinstance(value, list):
        return f"[{', '.join(map(_inline, value))}]"
    if isinstance(value, dict):
        return f"{{ {', '.join(f'{key} = {_inline(item)}' for key, item in value.items())} }}"
    if isinstance(value, float) and value.is_integer() and value < 1e15:
        value = int(value)
    return tomli_w.dumps({"v": value}).removeprefix("v = ").removesuffix("\n")
