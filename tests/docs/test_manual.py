"""The manual's examples run and print what it shows, and its links lead somewhere.

Each page runs in an empty folder. To test one page alone: `pytest tests/docs -k gate.md`.
"""

import re
from pathlib import Path

import pytest
from support.manual import BLOCK, RUNNERS, blocks, follow

ROOT = Path(__file__).parents[2]
PAGES = sorted((ROOT / "docs").glob("*.md"))


@pytest.mark.parametrize(
    "page",
    [
        page
        for page in PAGES
        if any(block.kind in RUNNERS for block in blocks(page.read_text(encoding="utf-8")))
    ],
    ids=lambda page: page.name,
)
def test_examples_run_and_print_what_is_shown(page, tmp_path):
    follow(page.read_text(encoding="utf-8"), tmp_path)


@pytest.mark.parametrize("page", [*PAGES, *sorted(ROOT.glob("*.md"))], ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    prose = BLOCK.sub("", page.read_text(encoding="utf-8"))
    for target in re.findall(r"\]\((?!https?:)([^)]+)\)", prose):
        file, _, anchor = target.partition("#")
        linked = page.parent / file if file else page
        assert linked.exists(), target
        if anchor:
            headings = re.findall(r"^#+ (.+)$", linked.read_text(encoding="utf-8"), re.MULTILINE)
            assert anchor in {
                re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings
            }, target


def test_the_readme_lists_every_page():
    readme = (ROOT / "README.md").read_text(encoding="utf-8")
    assert [page.name for page in PAGES if f"(docs/{page.name})" not in readme] == []
