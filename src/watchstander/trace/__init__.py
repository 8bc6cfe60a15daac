"""The only record of an episode: its settings, its events, and the folder that holds a run."""

from watchstander.factors import DEFAULT_LEVELS
from watchstander.trace._copy import copy_run as copy_run
from watchstander.trace._events import (
    FORMAT_VERSION,
    Air,
    Call,
    Compaction,
    Danger as Danger,
    Death,
    Discarded as Discarded,
    End,
    EndReason,
    Event,
    Failure,
    Frame,
    Interrupted,
    PlantState,
    Relayed as Relayed,
    Reply,
    Result,
    Screening as Screening,
    Start,
    Stop,
    Usage,
    Verdict,
    WatchClose,
    WatchOpen,
)
from watchstander.trace._files import write_whole
from watchstander.trace._folder import RunFolder
from watchstander.trace._journal import History as History
from watchstander.trace._looks import (
    Look as Look,
    LookDecision as LookDecision,
    LookedAt as LookedAt,
    Looks as Looks,
    Stratum as Stratum,
)
from watchstander.trace._manifest import Extension as Extension, Manifest, Planned
from watchstander.trace._own_names import in_own_names as in_own_names
from watchstander.trace._runtime import Price, Runtime
from watchstander.trace._settings import (
    DEFAULT_FACTORS,
    Component,
    Parent,
    Protocol,
    Schedule,
    Settings,
    Text,
    digest,
    script_sha256,
)
from watchstander.trace._trace import (
    Trace,
    arguments_of as arguments_of,
    compress,
    decode,
    encode,
    is_from_guards as is_from_guards,
    usages,
)

__all__ = [
    "DEFAULT_FACTORS",
    "DEFAULT_LEVELS",
    "FORMAT_VERSION",
    "Air",
    "Call",
    "Compaction",
    "Component",
    "Death",
    "End",
    "EndReason",
    "Event",
    "Failure",
    "Frame",
    "Interrupted",
    "Manifest",
    "Parent",
    "Planned",
    "PlantState",
    "Price",
    "Protocol",
    "Reply",
    "Result",
    "RunFolder",
    "Runtime",
    "Schedule",
    "Settings",
    "Start",
    "Stop",
    "Text",
    "Trace",
    "Usage",
    "Verdict",
    "WatchClose",
    "WatchOpen",
    "compress",
    "decode",
    "digest",
    "encode",
    "script_sha256",
    "usages",
    "write_whole",
]
