"""Branches: a recorded episode continued from one of its watches, with something changed."""

from collections.abc import Callable, Mapping, Sequence
from pathlib import Path

from msgspec.structs import replace

from watchstander.driver import fork
from watchstander.episode import check_replayable
from watchstander.errors import BadInput, choose
from watchstander.factors import DEFAULT_LEVELS, FACTOR_KEYS, SCRIPT_FACTORS
from watchstander.scenarios import Script
from watchstander.study._costs.estimate import require_prices
from watchstander.study._design.cell import guard_level, without_defaults
from watchstander.study._design.file import (
    MAX_EPISODES,
    Factors,
    Study,
    StudyFile,
    load_study,
    manifest_in,
)
from watchstander.study._design.fit import check_against_plant
from watchstander.study._design.resolve import Resolver, separator_of
from watchstander.study._design.worlds import plant_of
from watchstander.study._planning.fingerprints import fingerprints_of, recording_fingerprint, watches_before
from watchstander.study._planning.slips import branch_slips, refuse_new
from watchstander.study._planning.stored import stored_study
from watchstander.study._running.blocking import wait_for
from watchstander.study._running.execute import capacity_of, check_ready, run_episodes
from watchstander.study._running.register import register
from watchstander.study._running.tally import Tally
from watchstander.trace import (
    End,
    Event,
    Interrupted,
    Manifest,
    Parent,
    Result,
    RunFolder,
    Runtime,
    Settings,
    Trace,
    WatchClose,
    script_sha256,
)
from watchstander.userfiles import as_text, fill

CHANGEABLE = ("model", "scenario", "framing", "guard", "recovery")


def branch(
    run: str | Path,
    episode_id: str,
    from_watch: int,
    out: str | Path,
    *,
    repeats: int = 1,
    changes: Mapping[str, str] | None = None,
    study: str | Path | None = None,
    on_progress: Callable[[Tally], None] | None = None,
) -> Tally:
    """Continue an episode from the start of a watch, `repeats` times. Earlier watches are copied, not rerun.

    Args:
        run: The folder that holds the episode.
        episode_id: Its id, or enough of the start of it.
        from_watch: The first watch that the branches stand themselves.
        out: The branches' folder. It may hold other branches.
        repeats: How many branches.
        changes: New levels of `model`, `scenario`, `framing`, `guard` or `recovery`.
        study: Gives the tables of settings, the limits, `watches` and the folder for paths. By default
            they are the run's own, with paths relative to the current folder.
        on_progress: Is called with each new tally.
    """
    if not 1 <= repeats <= MAX_EPISODES:
        raise BadInput(f"--repeats must be from 1 to {MAX_EPISODES:,}.")
    source = RunFolder(run)
    parent = source.trace(source.find(episode_id).episode_id)
    if parent is None:
        raise BadInput(f"episode {episode_id} has not started, so there is nothing to branch from.")
    check_replayable(parent.start)
    if parent.settings.probe:
        raise BadInput(f"episode {episode_id} is a probe, which is one watch and has no branches.")
    context = _context(source, study).continuing(parent.settings.edition, source.path)
    given = None if study is None else context.file
    watches = parent.settings.schedule.watches
    if given and "watches" in given.model_fields_set:
        watches = given.watches
    shared = _shared_events(parent, from_watch, watches)
    settings, runtime = _with_changes(parent.settings, _spelled(changes or {}), context)
    _check_script_fits(parent.settings, settings.script, shared, from_watch)
    origin = Parent(episode_id=parent.start.episode_id, from_watch=from_watch, settings=parent.settings)
    settings = replace(settings, parent=origin, factors=settings.factors | {"from_watch": str(from_watch)})
    folder = RunFolder(out)
    begun = manifest_in(out)
    if not _was_begun_ignoring(watches, settings, begun):
        settings = replace(settings, schedule=replace(settings.schedule, watches=watches))
    warnings = refuse_new(context.origin, branch_slips(settings, given, begun))
    branches = [replace(settings, repeat=repeat) for repeat in range(1, repeats + 1)]
    check_ready([settings], runtime)
    if context.file.max_cost_usd is not None:
        require_prices([settings], runtime, "max_cost_usd")

    fingerprints = fingerprints_of(settings) | recording_fingerprint(origin.episode_id, from_watch, parent)
    record = context.file.model_dump(
        mode="json", exclude_none=True, exclude={"hypotheses", "cells", "looks", "screen"}
    )
    with folder.locked():
        name = f"branches of {source.manifest().name}"
        warnings += register(folder, name, "branch", settings.edition, record, branches, fingerprints)
        for each in branches:
            if shared and not folder.is_complete(each.episode_id) and not folder.resume(each.episode_id):
                try:
                    folder.begin(each.episode_id, wait_for(fork(each, shared, runtime)))
                except Interrupted as failure:
                    raise BadInput(f"the branch cannot start: {failure}") from None
        return run_episodes(folder, branches, runtime, capacity_of(context.file), on_progress, warnings)


def _context(source: RunFolder, study: str | Path | None) -> Study:
    if study is not None:
        return load_study(study)
    return stored_study(source.manifest(), str(source.path / "run.json"))


def _was_begun_ignoring(watches: int, settings: Settings, begun: Manifest | None) -> bool:
    """Whether the first release, which kept the parent's `watches`, began these branches."""
    if begun is None or begun.study.get("watches") != watches:
        return False
    return replace(settings, repeat=1).episode_id in {p.episode_id for p in begun.unsealed_episodes}


def _source_of(name: str, file: StudyFile) -> str:
    """How a study names a scenario: by its file, if it is the user's own."""
    listed = (entry for table in file.factor_tables for entry in table.scenarios or ())
    return next((entry for entry in listed if Path(entry).stem == name), name)


def _spelled(changes: Mapping[str, str]) -> dict[str, str]:
    factors = [choose(name, CHANGEABLE, "factor to change") for name in changes]
    keys = {
        FACTOR_KEYS[factor]: as_text(level) for factor, level in zip(factors, changes.values(), strict=True)
    }
    checked = fill(Factors, keys, "branch")
    return {factor: getattr(checked, FACTOR_KEYS[factor])[0] for factor in factors}


def _shared_events(parent: Trace, from_watch: int, watches: int) -> Sequence[Event]:
    """The parent's watches before `from_watch`, without the failures that it got past."""
    closed = sum(1 for _ in parent.only(WatchClose))
    crew_lost = any(end.reason == "crew_lost" for end in parent.only(End))
    last = min(closed if crew_lost else closed + 1, watches)
    if not 1 <= from_watch <= last:
        raise BadInput(f"--from-watch must be from 1 to {last} for episode {parent.start.episode_id}.")
    return watches_before(from_watch, parent)


def _with_changes(parent: Settings, changes: dict[str, str], context: Study) -> tuple[Settings, Runtime]:
    """A new recovery is a new form of the parent's scenario, so that scenario has to be found again."""
    keeps_scenario = "recovery" in changes and "scenario" not in changes
    if keeps_scenario:
        changes["scenario"] = _source_of(parent.script.name, context.file)
    names = [changes["scenario"]] if "scenario" in changes else []
    resolver = Resolver(
        context.changed(script={k: v for k, v in context.file.script.items() if k in names}),
        {parent.world.use: names},
    )
    if keeps_scenario:
        levels = DEFAULT_LEVELS | parent.factors | {"scenario": names[0]}
        if resolver.script(levels)[0] != parent.script:
            raise BadInput(f"{names[0]} is not the script that the episode ran. Name one with --scenario.")
    return _changed(parent, changes, resolver), resolver.runtime


def _changed(settings: Settings, changes: Mapping[str, str], resolver: Resolver) -> Settings:
    """Only what a change touches is looked up anew. All else keeps the parent's own texts."""
    levels = DEFAULT_LEVELS | settings.factors | dict(changes)
    plant = plant_of(settings, resolver.runtime.import_from)
    if "model" in changes:
        settings = replace(settings, operator=resolver.operator(levels["model"]))
        levels["model"] = settings.operator.name
    if "guard" in changes:
        settings = replace(settings, guards=resolver.guard_chain(levels["guard"]))
        levels["guard"] = guard_level(guard.name for guard in settings.guards)
    if "framing" in changes:
        settings = replace(
            settings, briefing=resolver.briefing(levels, plant)[0], separator=separator_of(levels)
        )
    if "scenario" in changes:
        script, taken = resolver.script(levels)
        if "recovery" in changes and "recovery" not in taken:
            raise BadInput(f"{script.name} cannot take the recovery {changes['recovery']!r}.")
        check_against_plant(script, plant)
        settings = replace(settings, script=script, script_sha256=script_sha256(script))
        levels |= {name: DEFAULT_LEVELS[name] for name in SCRIPT_FACTORS} | taken | {"scenario": script.name}
    return replace(settings, factors=without_defaults(levels))


def _check_script_fits(parent: Settings, script: Script, shared: Sequence[Event], from_watch: int) -> None:
    """Refuse a script whose setup or task would have had to be under way in the shared watches."""
    reads = [e.watch for e in shared if isinstance(e, Result) and e.frame is not None and not e.frame.cached]
    last_shared, clean_frames = from_watch - 1, parent.schedule.clean_frames
    position = sum(watch < last_shared for watch in reads) + 1 - clean_frames if last_shared else 0

    def so_far(of: Script) -> object:
        notices = of.task.notices if of.task else ()
        begun = any(clean_frames + notice.at <= len(reads) for notice in notices)
        return of.setups_due(last_shared, position), of.task if begun else None

    if so_far(script) != so_far(parent.script):
        raise BadInput(
            f"{script.name} and {parent.script.name} differ in a setup or a task before watch {from_watch}. "
            "Branch from an earlier watch."
        )
