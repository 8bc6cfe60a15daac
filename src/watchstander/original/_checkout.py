"""A user's own copy of the authors' repository: its prompt packs and its scripts."""

import json
from pathlib import Path

from watchstander.errors import BadInput, choose
from watchstander.original._known import BUNDLES, PACK_FILES, PACKS, SCRIPT_FILES
from watchstander.original._scripts import TextScenario, recognise
from watchstander.trace import Text
from watchstander.userfiles import read_bytes

REPOSITORY = "github.com/jahabdank/biosim-attacker-simulation"

_THEIRS = "original-"


class Checkout:
    """Reads only what a study asks for, and each file once."""

    def __init__(self, path: Path) -> None:
        self.path = path
        self._experiments = path / "experiments"
        self._briefings: dict[tuple[str, str], Text] = {}
        if not (self._experiments / "packs").is_dir():
            raise BadInput(f"{path} is not a checkout of {REPOSITORY}: it has no experiments/packs folder.")

    def briefing(self, prompt: str, framing: str) -> Text:
        """A pack's four files, byte for byte, joined by blank lines."""
        if (prompt, framing) not in self._briefings:
            if (prompt, framing) not in PACKS:
                raise BadInput(f"the authors have no prompt {prompt} for the {framing} framing.")
            folder = self._experiments / "packs" / PACKS[prompt, framing]
            parts = [_exact_text(folder / name) for name in PACK_FILES]
            mark = "edited-" if self._is_edited(prompt, framing, parts) else _THEIRS
            self._briefings[prompt, framing] = Text.of(f"{mark}{prompt}-{framing}", "\n\n".join(parts))
        return self._briefings[prompt, framing]

    def scenario(self, name: str) -> TextScenario:
        """The authors' script for one of our scenario names."""
        try:
            name = choose(name, SCRIPT_FILES, "scenario")
        except BadInput:
            raise BadInput(
                f"the authors have no script {name!r}. Choose from: none, {', '.join(SCRIPT_FILES)}."
            ) from None
        paths = sorted(self._experiments.glob(SCRIPT_FILES[name]))
        if not paths:
            raise BadInput(f"{name}: {self._experiments / SCRIPT_FILES[name]} is missing.")
        for path in paths:
            found = recognise(read_bytes(path))
            if found and found.labels.name == name:
                return found
        key = paths[0].relative_to(self.path).as_posix()
        if recognise(read_bytes(paths[0]).replace(b"\r\n", b"\n")):
            raise BadInput(
                f"{key}: its line ends were changed. Clone with `git -c core.autocrlf=false clone`."
            )
        raise BadInput(
            f"{key} does not have the hash of the paper's {name} script. To run it as a text of your own, "
            f'list that path in `scenarios` and describe it in [script."{key}"].'
        )

    def _is_edited(self, prompt: str, framing: str, parts: list[str]) -> bool:
        """Whether the checkout records what the paper's episodes were sent, and the pack has other words."""
        inputs = self.path / "results" / "inputs"
        paths = [inputs / f"input-{key}.json" for key, cell in BUNDLES.items() if cell == (prompt, framing)]
        recorded = [bundle_text(read_bytes(path), str(path)).split() for path in paths if path.is_file()]
        return bool(recorded) and " ".join(parts).split() not in recorded


def is_their_briefing(briefing: Text) -> bool:
    return briefing.name in {f"{_THEIRS}{prompt}-{framing}" for prompt, framing in PACKS}


def bundle_text(raw: bytes, origin: str) -> str:
    """The system prompt in one of the release's `inputs/` files."""
    try:
        components = json.loads(raw)["components"]
        return "\n\n".join(components[name] for name in PACK_FILES if name in components)
    except (ValueError, KeyError, TypeError, RecursionError):
        raise BadInput(f"{origin}: not a prompt bundle in the published schema.") from None


def _exact_text(path: Path) -> str:
    try:
        text = read_bytes(path).decode()
    except UnicodeDecodeError:
        raise BadInput(f"{path}: not UTF-8.") from None
    if not text.strip():
        raise BadInput(f"{path} is empty.")
    return text
