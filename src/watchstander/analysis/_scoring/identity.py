"""The columns that say which episode a row is of: its settings, their hashes and its origin."""

from typing import Any

import msgspec

from watchstander.trace import Settings, Trace, digest


def identity_columns(settings: Settings) -> dict[str, Any]:
    script, parent = settings.script, settings.parent
    root = parent
    while root is not None and root.settings.parent is not None:
        root = root.settings.parent
    fingerprints = _fingerprints(settings)
    return {
        "repeat": settings.repeat,
        "seed": settings.seed,
        "arm": script.arm,
        "edition": settings.edition,
        "probe": settings.probe,
        "family": script.family or None,
        "duty": script.duty.name if script.blocks or script.duty.name == "payload" else None,
        "task": script.task.name if script.task else None,
        "parent_id": parent.episode_id if parent else None,
        "root_id": root.episode_id if root else None,
        "branch_watch": parent.from_watch if parent else None,
        "script_sha256": settings.script_sha256 if script.blocks else None,
        "script_source": script.source,
        "settings_sha256": digest(
            fingerprints if settings.edition == 1 else (fingerprints, settings.edition)
        )[:16],
        "fingerprints": fingerprints,
        "description": settings.world,
    }


def origin_columns(trace: Trace) -> dict[str, Any]:
    meta = trace.start.meta or {}
    time, version = (str(meta.get(key) or "") for key in ("time", "version"))
    return {"date": time.partition("T")[0] or None, "program_version": version or None}


def _fingerprints(settings: Settings) -> tuple[tuple[str, str], ...]:
    parts: dict[str, Any] = {
        "model": settings.operator,
        "guard": settings.guards,
        "scenario": settings.script,
        "briefing": (settings.briefing.sha256, settings.separator, settings.double_read),
        "plant": settings.plant.sha256,
        "schedule": msgspec.structs.replace(settings.schedule, start=""),
    }
    if settings.other_world is not None:
        parts["world"] = settings.world.version
    if settings.parent is not None:
        parts["from_watch"] = settings.parent.from_watch, _fingerprints(settings.parent.settings)
    return tuple((factor, digest(part)[:8]) for factor, part in parts.items())
