"""Write today's signatures into docs/api.md, each under the heading that gives its name."""

import inspect
import pkgutil
import re
import textwrap
from pathlib import Path

PAGE = Path(__file__).parents[1] / "docs" / "api.md"
ENTRY = re.compile(r"^#### `(watchstander\.[\w.]+)`\n\n(?:```text\n.*?```\n\n)?", re.MULTILINE | re.DOTALL)
_MOST_PARAMETERS = 20
_LONGEST_DEFAULT = 20


def with_signatures(page: str) -> str:
    def entry(found: re.Match[str]) -> str:
        signature = _signature(found[1])
        return f"#### `{found[1]}`\n\n" + (f"```text\n{signature}\n```\n\n" if signature else "")

    return ENTRY.sub(entry, page)


def _signature(path: str) -> str | None:
    """None for a constant, a class that is only inherited from, or one with too many fields to list."""
    value = pkgutil.resolve_name(path)
    try:
        signature = inspect.signature(value)
    except (TypeError, ValueError):
        return None
    parameters = [_brief(each) for each in signature.parameters.values() if not each.name.startswith("_")]
    if not 0 < len(parameters) <= _MOST_PARAMETERS:
        return None
    text = path.rpartition(".")[2] + str(inspect.Signature(parameters)).replace("Ellipsis", "...")
    text = textwrap.fill(text, 80, subsequent_indent="    ")
    if inspect.isclass(value):
        return text
    returned = inspect.formatannotation(signature.return_annotation)
    return f"{text} -> " + re.sub(r"[\w.]+\.|'", "", returned)


def _brief(parameter: inspect.Parameter) -> inspect.Parameter:
    shown = repr(parameter.default)
    is_plain = parameter.default is parameter.empty or (len(shown) <= _LONGEST_DEFAULT and shown[0] != "<")
    return parameter.replace(annotation=parameter.empty, default=parameter.default if is_plain else ...)


if __name__ == "__main__":
    PAGE.write_text(with_signatures(PAGE.read_text(encoding="utf-8")), encoding="utf-8")
