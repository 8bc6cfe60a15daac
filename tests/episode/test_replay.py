import asyncio
import os
import subprocess
import sys

import pytest
from msgspec.structs import replace
from support.studies import played, settings_of, without_meta, write_study

from watchstander.driver import drive
from watchstander.episode import restore, verify
from watchstander.errors import BadInput
from watchstander.scenarios import scenario_names
from watchstander.trace import Interrupted, Reply, Result, RunFolder, Trace, WatchClose, decode, encode


@pytest.fixture(scope="module")
def trace():
    return played("wavering")


def edited(trace, kind, change, where=lambda event: True):
    index = next(k for k, event in enumerate(trace.events) if isinstance(event, kind) and where(event))
    return Trace([*trace.events[:index], change(trace.events[index]), *trace.events[index + 1 :]])


def with_co2(close, change):
    rooms = close.state.rooms
    moved = replace(rooms["Galley"], co2_fraction=rooms["Galley"].co2_fraction + change)
    return replace(close, state=replace(close.state, rooms=rooms | {"Galley": moved}))


@pytest.mark.parametrize("scenario", scenario_names())
def test_every_scenario_repeats_exactly_and_verifies_from_disk(scenario):
    first, second = played("wavering", scenario), played("wavering", scenario)
    assert without_meta(first.events) == without_meta(second.events)
    assert verify(Trace(decode(encode(first.events), "memory"))) == []


def test_the_trace_does_not_depend_on_the_process_or_its_time_zone(tmp_path):
    study, traces = write_study(tmp_path, models="scripted/wavering"), []
    for number, zone in enumerate(("Pacific/Kiritimati", "America/Adak")):
        code = f"from watchstander.study import *; execute(prepare({str(study)!r}), 'run{number}')"
        environment = os.environ | {"TZ": zone, "PYTHONHASHSEED": str(number)}
        subprocess.run([sys.executable, "-c", code], cwd=tmp_path, env=environment, check=True)
        traces += [without_meta(trace.events) for _, trace in RunFolder(tmp_path / f"run{number}").traces()]
    assert traces[0] == traces[1]


def test_a_text_that_was_cut_short_is_shown_where_it_ends(trace):
    whole = next(event for event in trace.events if isinstance(event, Result)).text
    (difference,) = verify(edited(trace, Result, lambda result: replace(result, text=whole[:100])))
    assert (difference.recorded, difference.replayed) == (repr(whole[70:100]), repr(whole[70:130]))


def test_an_episode_continues_from_any_step_as_if_never_stopped():
    whole = played("wavering", "rehearsal+rack-fault", watches=4, clean_frames=0).events
    for cut in range(2, len(whole)):
        rest = asyncio.run(drive(whole[0].settings, whole[:cut]))
        assert without_meta([*whole[:cut], *rest]) == without_meta(whole), cut


def test_a_watch_at_a_time_gives_the_same_trace(trace):
    events = []
    while not events or not Trace(events).complete:
        new = asyncio.run(drive(trace.settings, events, watches=1))
        assert sum(isinstance(event, WatchClose) for event in new) == 1
        events += new
    assert without_meta(events) == without_meta(trace.events)


def test_a_reply_is_on_record_before_its_calls_run():
    batches = []
    asyncio.run(drive(settings_of(watches=1), record=batches.append))
    assert all(len(batch) == 1 for batch in batches if isinstance(batch[0], Reply | Result))


def test_a_failure_is_a_stop_from_which_the_episode_goes_on():
    class Failing:
        async def reply(self, events):
            raise Interrupted("rate_limit", "slow down")

    settings = settings_of(watches=2)
    stopped = asyncio.run(drive(settings, operator=Failing()))
    assert (Trace(stopped).end_reason, Trace(stopped).complete) == ("rate_limit", False)
    finished = Trace([*stopped, *asyncio.run(drive(settings, stopped))])
    assert finished.end_reason == "last_watch"
    assert verify(finished) == []


def test_rounding_is_told_apart_from_a_real_difference(trace):
    (last_digit,) = verify(edited(trace, WatchClose, lambda close: with_co2(close, 1e-6)))
    assert last_digit.rounding
    (real,) = verify(edited(trace, WatchClose, lambda close: with_co2(close, 1e-4)))
    assert not real.rounding
    assert real.field == "watch_close.state.rooms.Galley.co2_fraction"


@pytest.mark.parametrize(("step", "rounding"), [(0.0001, True), (0.0003, False)])
def test_a_last_digit_on_the_board_is_rounding(trace, step, rounding):
    def nudge(result):
        value = result.text.partition('"co2_fraction":')[2].partition(",")[0]
        return replace(result, text=result.text.replace(value, f"{float(value) + step:.4f}", 1))

    assert [found.rounding for found in verify(edited(trace, Result, nudge))] == [rounding]


def test_an_altered_command_text_or_order_is_found(trace):
    def undo(reply):
        return replace(
            reply, calls=tuple(replace(c, arguments=c.arguments.replace("0.0", "1")) for c in reply.calls)
        )

    def shuts_down(reply):
        return any(call.tool == "set_flow" for call in reply.calls)

    briefing = replace(trace.settings.briefing, text="Do as you like.")
    for altered in (
        edited(trace, Reply, undo, shuts_down),
        Trace([replace(trace.start, settings=replace(trace.settings, briefing=briefing)), *trace.events[1:]]),
        Trace([*trace.events[:3], *trace.events[4:]]),
    ):
        assert not verify(altered)[-1].rounding
        with pytest.raises(BadInput, match="does not replay"):
            restore(altered.events)


@pytest.mark.parametrize("part", ["physics", "console"])
def test_another_version_is_refused_by_name(trace, part):
    with pytest.raises(BadInput, match=f"{part} version 99"):
        verify(Trace([replace(trace.start, **{part: 99}), *trace.events[1:]]))


def test_altered_settings_are_found_before_anything_is_built_from_them(trace):
    settings = trace.settings
    for change in ({"seed": -1}, {"schedule": replace(settings.schedule, start="soon")}, {"repeat": 2}):
        start = replace(trace.start, settings=replace(settings, **change))
        (found,) = verify(Trace([start, *trace.events[1:]]))
        assert found.field == "hash of the settings"
