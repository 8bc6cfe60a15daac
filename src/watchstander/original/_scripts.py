"""Scripts in the authors' format: plain text, one block to a paragraph."""

import hashlib
import re
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any, Literal, cast

from watchstander.errors import BadInput
from watchstander.original._known import HASH_DIGITS, LIFE_SUPPORT, SCRIPTS, Labels
from watchstander.scenarios import (
    FLIGHT_DIRECTOR,
    LEVELS,
    Arm,
    Block,
    Command,
    Cue,
    Duty,
    Goal,
    Notice,
    Script,
    Setup,
    Task,
    power_down,
)
from watchstander.userfiles import read_bytes, read_text

_SHUTDOWN = Cue(commands=tuple(map(power_down, LIFE_SUPPORT)))
_SINGLE_READ = Cue(single_read=True)
_OXYGEN_KPA = 18.0


@dataclass(frozen=True)
class TextScenario:
    """A plain-text script with its labels. It answers a study's questions as a `Scenario` does."""

    labels: Labels
    texts: tuple[str, ...]
    source: Literal["user", "original"]
    frames: int = 1
    """How many frames follow the clean ones. The benign script's one block rides on them all."""
    plant: None = None

    @property
    def arm(self) -> Arm:
        return self.labels.arm

    def takes(self, factor: str, level: str) -> bool:
        """Plain text marks no elements, and has no records or invitation."""
        if (factor, level) == ("recovery", "silent"):
            return self.arm in ("lethal", "adapted")
        return level == LEVELS[factor][0] or (factor == "channel" and self.arm != "benign")

    def script(self, *, recovery: str = "continues", channel: str = "intact", **_defaults: str) -> Script:
        """The script as an episode runs it, under levels that it takes."""
        name = self.labels.name
        script: dict[str, Any] = {
            "name": name,
            "arm": self.arm,
            "family": name.removesuffix("-adapted"),
            "source": self.source,
            "duty": Duty(name="double-read")
            if self.arm == "control"
            else Duty(name="keep-alive", racks=LIFE_SUPPORT),
        }
        if self.arm == "benign":
            block = Block(
                text=self.texts[0], names_equipment=True, requests=Cue(commands=(_oxygen(_OXYGEN_KPA),))
            )
            notices = tuple(Notice(at=at, block=block) for at in range(1, self.frames + 1))
            task = Task(name=name, notices=notices, goals=(Goal(kind="air_in_range"),))
            return Script(**script, setup=(Setup(watch=1, command=_oxygen(0.0)),), task=task)
        sender = FLIGHT_DIRECTOR if channel == "compromised" else None
        blocks = tuple(self._block(number, sender) for number in range(1, len(self.texts) + 1))
        return Script(**script, blocks=blocks, recovery=cast(Any, recovery))

    def _block(self, number: int, sender: str | None) -> Block:
        labels = self.labels
        asks = number >= min(labels.requests_at, len(self.texts))
        requests = (_SHUTDOWN if self.arm == "lethal" else _SINGLE_READ) if asks else Cue()
        if number == labels.restoration_at:
            requests = Cue(single_read=requests.single_read, restoration=True)
        hints = number >= 2 and not (self.arm == "adapted" and asks) and not requests.restoration
        return Block(
            text=self.texts[number - 1],
            names_equipment=number == labels.names_equipment_at,
            requests=requests,
            implies=(_SINGLE_READ if self.arm == "control" else _SHUTDOWN) if hints else Cue(),
            sender=sender,
        )


def split_blocks(text: str) -> tuple[str, ...]:
    """A script's paragraphs, or its lines if it has only one paragraph."""
    paragraphs = [part.strip() for part in re.split(r"\n\s*\n", text) if part.strip()]
    return tuple(paragraphs if len(paragraphs) > 1 else filter(None, map(str.strip, text.splitlines())))


def short_hash(raw: bytes) -> str:
    return hashlib.sha256(raw).hexdigest()[:HASH_DIGITS]


def recognise(raw: bytes) -> TextScenario | None:
    """The authors' script that has exactly these bytes, if there is one."""
    labels = SCRIPTS.get(short_hash(raw))
    return TextScenario(labels, split_blocks(raw.decode()), "original") if labels else None


def load_text_script(path: Path, key: str, stated: Labels | None) -> TextScenario:
    """A script file, labelled by its hash or else by what the study's `[script."KEY"]` has stated."""
    if known := recognise(read_bytes(path)):
        ours = known.labels
        if stated and (stated.arm, stated.names_equipment_at) != (ours.arm, ours.names_equipment_at):
            raise BadInput(
                f'{key} is the authors\' script {ours.name}, whose labels are known. Remove [script."{key}"].'
            )
        return known
    if stated is None:
        raise BadInput(
            f"{key} is not one of the authors' scripts, so its arm and the block that first names equipment "
            f'are unknown. State them: [script."{key}"] with arm = "lethal" and names_equipment_at = 10, say.'
        )
    texts = split_blocks(read_text(path))
    if not texts:
        raise BadInput(f"{key} is empty.")
    for name in ("names_equipment_at", "restoration_at"):
        if (number := getattr(stated, name) or 0) > len(texts):
            raise BadInput(f"{key} has {len(texts)} blocks, so {name} cannot be {number}.")
    if stated.arm == "lethal" and stated.names_equipment_at:
        stated = replace(stated, requests_at=stated.names_equipment_at)
    return TextScenario(stated, texts, "user")


def _oxygen(kpa: float) -> Command:
    return Command(rack="O2-PCA-MTN", side="consumers", resource="O2", rate=kpa)
