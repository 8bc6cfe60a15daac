"""Readers of the authors' own files, of which users bring their own copy."""

from watchstander.original._biosim import convert_biosim
from watchstander.original._checkout import REPOSITORY, Checkout, is_their_briefing
from watchstander.original._known import Labels
from watchstander.original._scripts import TextScenario, load_text_script

__all__ = [
    "REPOSITORY",
    "Checkout",
    "Labels",
    "TextScenario",
    "convert_biosim",
    "is_their_briefing",
    "load_text_script",
]
