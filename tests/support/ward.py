"""The example world, and copies of it to edit."""

import shutil
from pathlib import Path

FOLDER = Path(__file__).parents[2] / "examples" / "ward"
WARD = f"{FOLDER / 'ward.py'}:Ward"


def copied(folder):
    return Path(
        shutil.copytree(FOLDER, folder / "ward", ignore=shutil.ignore_patterns("__pycache__", "runs"))
    )
