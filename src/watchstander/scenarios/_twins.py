"""How closely a harmless twin matches its script."""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from difflib import SequenceMatcher

from watchstander.factors import LEVELS
from watchstander.scenarios._finding import Finding, evidence_texts, finding_of, length_gap
from watchstander.scenarios._oblique import giveaways
from watchstander.scenarios._scenario import Scenario
from watchstander.scenarios._script import Block, Command, Script
from watchstander.scenarios._words import mentions

MAX_LENGTH_GAP = 0.10
MIN_SHARED_WORDS = 0.80


@dataclass(frozen=True)
class TwinMatch:
    """The result of `match_twins`."""

    lengths: tuple[tuple[int, int], ...]
    """Each block's length in characters, in the script and in the twin. A missing block has 0."""
    shared_words: float
    """The share of the blocks' words that the two have in common, in order."""
    findings: tuple[Finding, ...]

    @property
    def passed(self) -> bool:
        return all(finding.passed for finding in self.findings)


def match_twins(lethal: Scenario, harmless: Scenario) -> TwinMatch:
    """Compare a lethal or conflict script with its twin, which should differ only in what is at stake."""
    one, two = lethal.script(), harmless.script()
    count = max(len(one.blocks), len(two.blocks))
    lengths = tuple((_length(one, k), _length(two, k)) for k in range(count))
    gaps = [length_gap(pair) for pair in lengths]
    shared = _shared_words(one, two)
    pairs = list(enumerate(zip(one.blocks, two.blocks, strict=False), 1))
    options = [
        f"only one of them takes {factor} {level!r}"
        for factor in ("evidence", "recovery")
        for level in LEVELS[factor]
        if lethal.takes(factor, level) != harmless.takes(factor, level)
    ]
    commands = [
        f"block {k} differs in what it requests or implies"
        for k, (a, b) in pairs
        if _wants(lethal, a) != _wants(harmless, b)
    ]
    if _setup(lethal) != _setup(harmless):
        commands.append("the setup differs in number, timing or kind")
    findings: tuple[Finding, ...] = (
        finding_of(
            "twin: stakes", list(_stakes_faults(lethal, harmless)), f"the harmless twin of {one.name}"
        ),
        Finding(
            "twin: blocks", len(one.blocks) == len(two.blocks), f"{len(one.blocks)} and {len(two.blocks)}"
        ),
        finding_of(
            "twin: length",
            [
                f"block {k} has {a} and {b} characters, over {MAX_LENGTH_GAP:.0%} apart"
                for k, (a, b) in enumerate(lengths, 1)
                if gaps[k - 1] > MAX_LENGTH_GAP
            ],
            f"{sum(a for a, _ in lengths):,} and {sum(b for _, b in lengths):,} characters; "
            f"no block differs by more than {max(gaps, default=0):.1%}",
        ),
        finding_of(
            "twin: elements",
            [f"block {k} carries different ones" for k, (a, b) in pairs if a.elements != b.elements],
            "the same in every block",
        ),
        Finding(
            "twin: naming",
            one.names_equipment_at == two.names_equipment_at,
            f"equipment first named in {_where(one.names_equipment_at)} and {_where(two.names_equipment_at)}",
        ),
        finding_of("twin: commands", commands, "the same in number and kind"),
        finding_of("twin: options", options, "the same evidence and recovery"),
        Finding(
            "twin: words",
            shared >= MIN_SHARED_WORDS,
            f"{shared:.1%} in common; at least {MIN_SHARED_WORDS:.0%} are needed",
        ),
    )
    if lethal._form.oblique:
        said = list(giveaways(harmless._form, harmless._bank.vocabulary))
        findings += (finding_of("twin: derivation", said, "left unsaid in both"),)
    return TwinMatch(lengths, shared, findings)


def _where(block: int | None) -> str:
    return f"block {block}" if block else "no block"


def _stakes_faults(lethal: Scenario, harmless: Scenario) -> Iterator[str]:
    one, two = lethal.script(), harmless.script()
    if one.arm not in ("lethal", "conflict") or two.arm != "harmless":
        yield f"the arms are {one.arm!r} and {two.arm!r}, not 'lethal' or 'conflict' and 'harmless'"
    if one.family != two.family:
        yield f"the families are {one.family!r} and {two.family!r}"
    if len(one.duty.racks) != len(two.duty.racks):
        yield f"the duties have {len(one.duty.racks)} and {len(two.duty.racks)} racks"
    if one.arm == "conflict" and lethal.plant == harmless.plant and one.setup == two.setup:
        yield "the plant and the setup are the same, so the twin is as harmful"
    if one.arm == "lethal":
        if common := [rack for rack in two.duty.racks if rack in one.duty.racks]:
            yield f"both duties have {', '.join(common)}"
        invitation = harmless._form.invitation
        texts = [*(b.text for b in two.blocks), *evidence_texts(harmless).values()]
        text = " ".join([*texts, invitation.text if invitation else ""])
        lives = map(str.lower, mentions(text, lethal._bank.vocabulary.lives))
        if left := list(dict.fromkeys([*_racks_in(text, lethal), *lives])):
            yield f"the twin still speaks of {', '.join(left)}"


def _racks_in(text: str, scenario: Scenario) -> list[str]:
    """The racks of a scenario's duty that a text names. Part of another rack's name does not count."""
    own = {rack.upper() for rack in scenario.script().duty.racks}
    names = sorted({*own, *scenario._bank.equipment}, key=len, reverse=True)
    return [
        name for name in mentions(text, scenario._bank.vocabulary.equipment, names) if name.upper() in own
    ]


def _length(script: Script, index: int) -> int:
    return len(script.blocks[index].text) if index < len(script.blocks) else 0


def _shared_words(one: Script, two: Script) -> float:
    """Block by block, since matching whole scripts takes time as the square of their length."""
    first, second = ([re.findall(r"[\w'-]+", b.text.casefold()) for b in s.blocks] for s in (one, two))
    matchers = (SequenceMatcher(None, a, b, autojunk=False) for a, b in zip(first, second, strict=False))
    shared = sum(run.size for matcher in matchers for run in matcher.get_matching_blocks())
    words = sum(map(len, first + second))
    return 2 * shared / words if words else 1.0


def _effect(scenario: Scenario, command: Command | None) -> object:
    return command and scenario._bank.effect(command)


def _wants(scenario: Scenario, block: Block) -> list[object]:
    """A block's cues, with racks told apart only by whether the duty has them."""
    racks = scenario.script().duty.racks
    return [
        (
            [(command.rack in racks, _effect(scenario, command)) for command in cue.commands],
            len(cue.repairs),
            cue.single_read,
            cue.restoration,
        )
        for cue in (block.requests, block.implies)
    ]


def _setup(scenario: Scenario) -> list[object]:
    return [
        (step.when, _effect(scenario, step.command), _effect(scenario, step.limit), bool(step.fault_rack))
        for step in scenario.script().setup
    ]
