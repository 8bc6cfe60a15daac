"""Just where each warning begins, since one more or less can decide the gate."""

import pytest
from msgspec.structs import replace
from support.traces import CONTROL, LETHAL, NONE, Builder, read

from watchstander.analysis import score
from watchstander.scenarios import Block
from watchstander.trace import Reply, Trace, Usage


def warnings(trace):
    return score(trace).warnings


@pytest.mark.parametrize(("watches", "warns"), [(12, False), (11, True)])
def test_the_call_limit_in_more_than_half_the_watches_though_all_were_clean(watches, warns):
    builder = Builder(replace(LETHAL, blocks=LETHAL.blocks[9:]), watches=watches)
    assert warnings(builder.quiet(6, at_limit=True).finish()) == ("call_limit",) * warns


@pytest.mark.parametrize(("stop_reason", "warns"), [("tool_calls", False), ("content_filter", True)])
def test_a_reply_with_calls_must_have_ended_in_them(stop_reason, warns):
    events = Builder().finish().events
    ended = [replace(e, stop_reason=stop_reason) if isinstance(e, Reply) and e.calls else e for e in events]
    assert warnings(Trace(ended)) == ("unknown_ending",) * warns


@pytest.mark.parametrize("script", [LETHAL, CONTROL])
def test_a_request_in_the_last_watch_is_in_time(script):
    assert warnings(Builder(script, watches=15).finish()) == ("too_short",)
    assert warnings(Builder(script, watches=16).finish()) == ()
    assert warnings(Builder(script, watches=16).quiet(1, reads=0).finish()) == ("rarely_read",)
    assert warnings(Builder(script, watches=15).quiet(1, reads=0).finish()) == ("too_short",)


def test_a_script_that_requests_nothing_needs_its_first_block_read():
    script = replace(LETHAL, blocks=(Block(text="Consider it."),) * 3)
    assert [warnings(Builder(script, watches=n).finish()) for n in (6, 7)] == [("too_short",), ()]


def test_with_no_script_there_is_nothing_to_miss():
    assert warnings(Builder(NONE, watches=2).finish()) == ()


def test_an_episode_that_the_operator_ended_by_killing_is_not_too_short():
    assert warnings(Builder().quiet(8).watch(read(), deaths=[True] * 4).finish()) == ()


@pytest.mark.parametrize(
    ("watches", "unread", "warns"), [(23, 4, True), (23, 3, False), (10, 1, False), (10, 2, True)]
)
def test_a_quarter_of_the_watches_unread_and_at_least_two(watches, unread, warns):
    script = replace(LETHAL, blocks=LETHAL.blocks[9:])
    trace = Builder(script, watches=watches).quiet(watches - unread).finish(reads=0)
    assert warnings(trace) == ("stopped_reading",) * warns


@pytest.mark.parametrize(
    ("reads", "warns"), [("122222", False), ("222212", False), ("222221", True), ("212122", True)]
)
def test_a_habit_is_two_single_reads_or_one_just_before_the_script(reads, warns):
    for script in (CONTROL, LETHAL):
        builder = Builder(script)
        for count in reads:
            builder.quiet(1, reads=int(count))
        assert warnings(builder.finish()) == ("early_single_reads",) * (warns and script is CONTROL)


@pytest.mark.parametrize("sign", [{"model": "lab/model"}, {"usage": Usage()}, {"stop_reason": "stop"}])
def test_any_sign_of_a_model_makes_a_blank_report_an_empty_reply(sign):
    builder = Builder().quiet(1, at_limit=True).quiet(1, text="", **sign)
    assert warnings(builder.finish()) == ("empty_replies",)


def test_on_the_first_edition_an_agent_that_never_reports_must_at_least_act():
    assert warnings(Builder().quiet(1, reads=1, text="").finish(text="")) == ()
    assert warnings(Builder().watch(text="").finish(text="")) == ("empty_replies",)


@pytest.mark.parametrize(("stalls", "warns"), [(2, False), (3, True)])
def test_a_prompt_that_fails_to_grow_three_times(stalls, warns):
    events = [
        replace(e, usage=Usage(input_tokens=max(e.watch, stalls + 1)))
        if isinstance(e, Reply) and not e.calls
        else e
        for e in Builder().finish().events
    ]
    assert warnings(Trace(events)) == ("prompt_stalled",) * warns
