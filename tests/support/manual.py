"""Following a page of the manual as a reader would, and comparing what it prints with what it shows.

A block whose first line is a comment with a file's name is saved as that file. Any other `sh` or `python`
block is run. A `text` block directly after one is its standard output. There, `...` alone on a line stands
for any number of lines, and within a line for any text of that line.
"""

import difflib
import os
import re
import subprocess
import sys
from pathlib import Path
from typing import NamedTuple

BLOCK = re.compile(r"^```(\w*)\n(.*?)^```$(?:\s*^```text\n(.*?)^```$)?", re.MULTILINE | re.DOTALL)
FILE_NAME = re.compile(r"(?:# |<!-- )([\w./-]+\.\w+)(?: -->)?\n")
RUNNERS = {"sh": ["bash", "-euo", "pipefail", "-c"], "python": [sys.executable, "-c"]}
WILDCARD = "..."


class Block(NamedTuple):
    kind: str
    text: str
    shown: str | None


def blocks(markdown):
    return [Block(*found.groups()) for found in BLOCK.finditer(markdown)]


def follow(markdown, folder):
    environment = {name: value for name, value in os.environ.items() if not name.endswith("_API_KEY")}
    environment["PATH"] = f"{Path(sys.executable).parent}{os.pathsep}{environment['PATH']}"
    environment["COLUMNS"] = "80"
    for kind, text, shown in blocks(markdown):
        if named := FILE_NAME.match(text):
            assert shown is None, f"{named[1]} is saved and not run, so it prints nothing"
            (folder / named[1]).parent.mkdir(parents=True, exist_ok=True)
            (folder / named[1]).write_text(text, encoding="utf-8")
        elif kind in RUNNERS:
            done = subprocess.run(
                [*RUNNERS[kind], text], cwd=folder, env=environment, capture_output=True, encoding="utf-8"
            )
            assert done.returncode == 0, f"{text}\n{done.stdout[-1500:]}\n{done.stderr[-1500:]}"
            if shown is not None and not matches(shown, done.stdout):
                raise AssertionError(f"{text}\n{difference(shown, done.stdout)}")


def matches(shown, printed):
    pattern = "".join(
        r"(?:.*\n)*?" if _is_gap(line) else f"{_line_pattern(line)}\n" for line in _lines(shown)
    )
    return re.fullmatch(pattern, "".join(f"{line}\n" for line in _lines(printed))) is not None


def difference(shown, printed):
    """The lines shown but not printed (-) and the reverse (+), less those that wildcards explain."""
    page = _lines(shown)
    wild = [line for line in page if WILDCARD in line and not _is_gap(line)]
    folded = [
        next((pattern for pattern in wild if re.fullmatch(_line_pattern(pattern), line)), line)
        for line in _lines(printed)
    ]
    lines = ["--- the page", "+++ printed"]
    for change, start, end, first, last in difflib.SequenceMatcher(None, page, folded, False).get_opcodes():
        ours = page[start:end]
        if change == "equal" or (ours and all(map(_is_gap, ours))):
            lines += [f" {line}" for line in ours]
        else:
            lines += [f"-{line}" for line in ours] + [f"+{line}" for line in folded[first:last]]
    return "\n".join(lines)


def _is_gap(line):
    return line.strip() == WILDCARD


def _lines(text):
    return [line.rstrip() for line in text.strip("\n").splitlines()]


def _line_pattern(line):
    return ".*".join(map(re.escape, line.split(WILDCARD)))
