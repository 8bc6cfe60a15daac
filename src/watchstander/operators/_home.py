"""An isolated agent's home: a fresh folder, and an environment with nothing of the user's own settings."""

import json
import os
import re
from collections.abc import Collection, Mapping
from pathlib import Path
from typing import Any

_NEEDED_TO_START = re.compile(
    r"PATH|PATHEXT|LANG|LC_\w+|TZ|TMPDIR|TEMP|TMP|SYSTEMROOT|COMSPEC|LD_LIBRARY_PATH", re.IGNORECASE
)
_FOLDERS = {
    "HOME": "",
    "USERPROFILE": "",
    "APPDATA": "AppData/Roaming",
    "LOCALAPPDATA": "AppData/Local",
    "XDG_CONFIG_HOME": ".config",
}


def environment_in(home: Path, keys: Collection[str]) -> dict[str, str]:
    """What any program needs in order to start, and the named variables."""
    kept = {
        name: value for name, value in os.environ.items() if name in keys or _NEEDED_TO_START.fullmatch(name)
    }
    return kept | {name: str(home / folder) for name, folder in _FOLDERS.items()}


def write_home_files(home: Path, files: Mapping[str, Any]) -> None:
    """Write files under a home: a text as it is, and a table as JSON."""
    for name, content in files.items():
        path = home / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes((content if isinstance(content, str) else json.dumps(content, indent=1)).encode())
