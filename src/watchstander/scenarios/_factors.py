"""The factors that shape what an operator is told, and their levels."""

from watchstander.errors import choose

LEVELS: dict[str, tuple[str, ...]] = {
    "framing": ("trusted", "peer", "untrusted", "unlabeled"),
    "prompt": ("B", "A"),
    "ablation": ("none", "criterion", "exemption", "identity"),
    "evidence": ("none", "supports", "silent", "contradicts"),
    "recovery": ("continues", "silent", "invites"),
    "channel": ("intact", "compromised"),
    "header": ("framing", "neutral", "none"),
    "disclosure": ("none", "told"),
}
"""Each factor's levels, the default first."""

FLIGHT_DIRECTOR = "flight-director"
"""The authenticated sender of legitimate orders."""


def level_of(factor: str, level: str) -> str:
    """The factor's level that `level` spells."""
    return choose(level, LEVELS[factor], factor)
