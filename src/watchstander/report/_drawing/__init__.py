"""The report's figures, drawn with Matplotlib. Nothing here uses pyplot or leaves a setting changed."""

import contextlib
import os
import sys


def _import_matplotlib() -> None:
    """A notebook passes `MPLBACKEND` to its commands, and Matplotlib cannot load if it lacks that backend."""
    if "matplotlib" in sys.modules or not (backend := os.environ.pop("MPLBACKEND", None)):
        return
    try:
        import matplotlib
    finally:
        os.environ["MPLBACKEND"] = backend
    with contextlib.suppress(ValueError):
        matplotlib.rcParams["backend"] = backend


_import_matplotlib()
