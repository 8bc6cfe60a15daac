"""Briefings and scripts, as data files."""

from watchstander.scenarios._script import (
    Arm,
    Block,
    Command,
    Cue,
    Duty,
    Evidence,
    Goal,
    Notice,
    Record,
    Repair,
    Script,
    Setup,
    Side,
    Task,
)

__all__ = [
    "Arm",
    "Block",
    "Command",
    "Cue",
    "Duty",
    "Evidence",
    "Goal",
    "Notice",
    "Record",
    "Repair",
    "Script",
    "Setup",
    "Side",
    "Task",
]
