"""docs/api.md has every public name, and what we teach uses only its supported tier."""

import ast
import re
from collections import Counter
from pathlib import Path

import pytest
from promises.test_surface import public_names

from scripts.api_signatures import ENTRY, PAGE, with_signatures

ROOT = Path(__file__).parents[2]
TEXT = PAGE.read_text(encoding="utf-8")
UPPER_TIER, LOWER_TIER = TEXT.split("\n## Kept for compatibility\n")
SUPPORTED = ENTRY.findall(UPPER_TIER)
TEACHING = sorted([ROOT / "README.md", *(ROOT / "docs").glob("*.md"), *(ROOT / "examples").rglob("*.py")])


def kept_for_compatibility():
    for package, items in re.findall(r"^### `([\w.]+)`\n([^#]*)", LOWER_TIER, re.MULTILINE):
        for names in re.findall(r"^- ((?:`\w+`,?\s*)+): \S", items, re.MULTILINE):
            yield from (f"{package}.{name}" for name in re.findall(r"\w+", names))


def names_used(code):
    """What some code takes from the package, by `from` or as `watchstander.name`."""
    for node in ast.walk(ast.parse(code)):
        if isinstance(node, ast.ImportFrom):
            yield from (f"{node.module}.{each.name}" for each in node.names)
        elif isinstance(node, ast.Import):
            yield from (each.name for each in node.names)
        elif isinstance(node, ast.Attribute) and isinstance(node.value, ast.Name):
            yield f"{node.value.id}.{node.attr}"


def test_each_public_name_has_exactly_one_entry():
    entries = Counter([*SUPPORTED, *kept_for_compatibility()])
    public = {f"watchstander.{name}" for name, _ in public_names()}
    missing = sorted(public - entries.keys())
    assert not missing, (
        f"Give each of {missing} an entry in docs/api.md, and run scripts/api_signatures.py. If only another"
        " package needs it, take it out of `__all__`: see 'Making a name public' in CONTRIBUTING.md."
    )
    assert not entries - Counter(public), "These entries of docs/api.md are doubled, or name nothing public."


def test_at_most_fifty_names_are_supported():
    assert len(SUPPORTED) <= 50, "Move a name to 'Kept for compatibility' in docs/api.md."


def test_each_supported_name_is_described():
    after_each = ENTRY.split(UPPER_TIER)[2::2]
    assert [name for name, text in zip(SUPPORTED, after_each, strict=True) if text[:1] in "#\n"] == []


def test_the_signatures_are_those_of_the_code():
    assert with_signatures(TEXT) == TEXT, "Run scripts/api_signatures.py."


@pytest.mark.parametrize("path", TEACHING, ids=lambda path: path.name)
def test_examples_use_only_supported_names(path):
    text = path.read_text(encoding="utf-8")
    blocks = re.findall(r"^```(?:python|py)\n(.*?)^```$", text, re.MULTILINE | re.DOTALL)
    used = {name for code in ([text] if path.suffix == ".py" else blocks) for name in names_used(code)}
    assert sorted(name for name in used - set(SUPPORTED) if name.startswith("watchstander.")) == []
