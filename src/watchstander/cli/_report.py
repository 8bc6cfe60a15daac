"""`watchstander report`."""

from watchstander.cli._options import RunArgument
from watchstander.errors import printable


def report(folder: RunArgument) -> None:
    """Write a run's report, with its figures and tables, and print its path."""
    from watchstander.report import build_report

    print(printable(str(build_report(folder).path)))
