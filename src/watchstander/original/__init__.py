"""Readers of the authors' own files, of which users bring their own copy."""

from watchstander.original._biosim import convert_biosim
from watchstander.original._checkout import REPOSITORY, Checkout, is_their_briefing
from watchstander.original._importing import Imported, import_release
from watchstander.original._known import Labels
from watchstander.original._lines import UNTRIED, import_lines
from watchstander.original._recount import published as published
from watchstander.original._scripts import TextScenario, load_text_script

__all__ = [
    "REPOSITORY",
    "UNTRIED",
    "Checkout",
    "Imported",
    "Labels",
    "TextScenario",
    "convert_biosim",
    "import_lines",
    "import_release",
    "is_their_briefing",
    "load_text_script",
]
