"""What each name in a run stands for. The labels are stored, so their wording never changes."""

from collections.abc import Iterable, Mapping, Sequence
from typing import Any

from msgspec.structs import replace

from watchstander.factors import SCRIPT_FACTORS
from watchstander.study._design.file import SCHEDULE_KEYS, StudyFile
from watchstander.trace import Event, Planned, Settings, Stop, Trace, Verdict, digest

RUN_WIDE = ("seed", *SCHEDULE_KEYS)
TEXT_LABELS = ("the briefing ", "the plant ")
"""The beginnings of the labels that follow from a trace, and not from a planned episode."""


def fingerprints_of(settings: Settings) -> dict[str, str]:
    """A hash of what each name in some settings stands for."""
    plant = plant_label(settings)
    briefing = f"the briefing {settings.briefing.name} for {plant}{_variant(settings.factors, 'disclosure')}"
    world = settings.other_world
    return (
        {
            _operator_label(settings.operator.name): digest(settings.operator),
            script_label(settings.factors): digest(settings.script),
            briefing: settings.briefing.sha256,
            plant: settings.plant.sha256,
        }
        | {guard_label(guard.name): digest(guard) for guard in settings.guards}
        | ({_world_label(world.name): digest(world.version)} if world else {})
    )


def run_wide_fingerprints(file: StudyFile) -> dict[str, str]:
    has_probes = any(table.probe for table in file.factor_tables)
    return {key: str(getattr(file, key)) for key in (*RUN_WIDE, *["opening_reads"] * has_probes)}


def hypothesis_fingerprints(hypotheses: Iterable[Mapping[str, Any]]) -> dict[str, str]:
    return {f"hypothesis {hypothesis.get('name')}": digest(hypothesis) for hypothesis in hypotheses}


def recording_fingerprint(parent_id: str, from_watch: int, trace: Trace) -> dict[str, str]:
    """A hash of the watches that a branch shares with its parent, from the trace of either."""
    shared = [replace(event, meta=None) for event in watches_before(from_watch, trace)]
    return {_recording_label(parent_id, str(from_watch)): digest(shared)}


def watches_before(watch: int, trace: Trace) -> Sequence[Event]:
    """A trace's earlier watches, without the failures that it got past."""
    return [
        event
        for event in trace.events[1:]
        if getattr(event, "watch", watch) < watch
        and not isinstance(event, Stop)
        and not (isinstance(event, Verdict) and event.decision == "error")
    ]


def labels_of(planned: Planned) -> list[str]:
    """The labels that a planned episode needs, as far as its factors tell."""
    factors = planned.factors
    labels = [_operator_label(factors.get("model", "")), script_label(factors)]
    labels += [guard_label(name) for name in factors.get("guard", "").split("+") if name]
    if "world" in factors:
        labels.append(_world_label(factors["world"]))
    if planned.parent_id:
        labels.append(_recording_label(planned.parent_id, factors.get("from_watch", "")))
    return labels


def script_label(factors: Mapping[str, str]) -> str:
    return f"the scenario {factors.get('scenario')}{_variant(factors, *SCRIPT_FACTORS, 'probe', 'world')}"


def guard_label(name: str) -> str:
    return f"the settings or source of the guard {name}"


def plant_label(settings: Settings) -> str:
    return f"the plant {settings.plant.name}{_variant(settings.factors, 'world')}"


def _world_label(name: str) -> str:
    return f"the source or world.toml of the world {name}"


def _operator_label(name: str) -> str:
    return f"the settings or source of {name}"


def _recording_label(parent_id: str, from_watch: str) -> str:
    return f"the recording of {parent_id} up to watch {from_watch}"


def _variant(factors: Mapping[str, str], *names: str) -> str:
    return "".join(f", {name} {factors[name]}" for name in names if name in factors)
