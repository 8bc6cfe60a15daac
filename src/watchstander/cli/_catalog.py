"""The commands that list, show and check what a study is made of."""

from watchstander.cli._check import check
from watchstander.cli._list import list_
from watchstander.cli._show import show

__all__ = ["check", "list_", "show"]
