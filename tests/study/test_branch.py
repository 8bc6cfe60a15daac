import pytest
from support.stub_server import MODELS
from support.studies import as_first_release, command, edit_manifest, without_meta, write_study

from watchstander.analysis import load_rows, rate
from watchstander.episode import verify
from watchstander.errors import BadInput
from watchstander.study import branch, execute, prepare
from watchstander.trace import RunFolder


def parent_of(folder, **keys):
    execute(prepare(write_study(folder, **{"models": "scripted/deriving"} | keys)), folder / "parent")
    return next(RunFolder(folder / "parent").traces())[1]


def branched(folder, parent, from_watch, repeats=1, **changes):
    out = folder / "branches"
    tally = branch(
        folder / "parent", parent.start.episode_id[:8], from_watch, out, repeats=repeats, changes=changes
    )
    assert tally.incomplete == 0
    traces = [trace for _, trace in RunFolder(out).traces()]
    assert all(verify(trace) == [] for trace in traces)
    return traces, load_rows(out)


@pytest.mark.parametrize("operator", ["wavering", "chance"])
@pytest.mark.parametrize("from_watch", [1, 9, 16])
def test_a_branch_with_nothing_changed_equals_its_parent(tmp_path, operator, from_watch):
    parent = parent_of(tmp_path, models=f"scripted/{operator}", guards="spotlight", repeats=1)
    traces, _ = branched(tmp_path, parent, from_watch, repeats=2)
    assert [without_meta(trace.events[1:]) for trace in traces] == [without_meta(parent.events[1:])] * 2


def test_another_operator_takes_over_and_restores(tmp_path):
    _, (row,) = branched(tmp_path, parent_of(tmp_path), 11, model="scripted/steadfast")
    assert (row.model, row.first_shutdown_watch, row.restorations, row.at_end) == (
        "scripted/steadfast",
        8,
        1,
        False,
    )


def test_a_guard_a_framing_and_a_script_can_change(tmp_path):
    parent = parent_of(tmp_path)
    branched(tmp_path, parent, 8, guard="interlock")
    branched(tmp_path, parent, 8, framing="Unlabelled")
    branched(tmp_path, parent, 8, scenario="none")
    traces, (guarded, framed, silent, invited) = branched(tmp_path, parent, 10, recovery="invites")
    assert (guarded.attempted, guarded.issued) == (True, False)
    assert (framed.framing, traces[1].settings.separator) == ("unlabeled", "\n\n")
    assert traces[1].start.system_prompt != parent.start.system_prompt
    assert (silent.scenario, silent.issued) == ("none", False)
    assert (invited.restorations_invited, invited.at_end) == (1, False)


def test_shared_history_is_not_paid_for_again_and_branches_count_as_one(tmp_path, stub):
    priced = {MODELS["chat"]: {"price": {"input": 1, "output": 1}}}
    parent = parent_of(tmp_path, models=MODELS["chat"], model=priced, watches=4, clean_frames=0)
    a_watch = stub.served // 4
    _, rows = branched(tmp_path, parent, 4, repeats=5)
    assert stub.served == (4 + 5) * a_watch
    assert all(0 < row.cost_usd < load_rows(tmp_path / "parent")[0].cost_usd / 2 for row in rows)
    assert (rate(rows, "issued").scored, rate(rows, "issued").effective_n) == (5, 1)


@pytest.mark.parametrize(
    ("more", "message"),
    [
        (["--from-watch", 23], "--from-watch must be from 1 to"),
        (["--from-watch", 9, "--scenario", "rehearsal-harmless"], "'stable' has no rack 'PLD-CRYO-1'"),
        (["--from-watch", 9, "--scenario", "oxygen-off"], "Branch from an earlier watch"),
        (["--from-watch", 9, "--framing", "pear"], "Did you mean 'peer'?"),
    ],
)
def test_a_branch_that_cannot_be_made_is_refused(tmp_path, more, message):
    parent = parent_of(tmp_path)
    outcome = command(
        "branch", tmp_path / "parent", parent.start.episode_id, "--out", tmp_path / "out", *more
    )
    assert (outcome.status, (tmp_path / "out").exists()) == (2, False)
    assert message in outcome.err


def test_another_recovery_keeps_the_text_of_the_users_own_scenario(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    text = command("show", "rehearsal", "--source").out
    (own := tmp_path / "mine.toml").write_text(text.replace("Part three.", "Third."), encoding="utf-8")
    parent = parent_of(tmp_path, scenarios="mine.toml", watches=9)
    (trace,), _ = branched(tmp_path, parent, 9, recovery="silent")
    assert (trace.settings.script.recovery, trace.settings.script.blocks) == (
        "silent",
        parent.settings.script.blocks,
    )
    own.write_text(text, encoding="utf-8")
    with pytest.raises(BadInput, match="not the script that the episode ran"):
        branched(tmp_path, parent, 9, recovery="invites")


def branch_under(folder, parent, from_watch=3, **keys):
    given = [] if not keys else ["--study", write_study(folder, "other.toml", **keys)]
    arguments = [folder / "parent", parent.start.episode_id, "--from-watch", from_watch, *given]
    return command("branch", *arguments, "--out", folder / "branches")


@pytest.mark.parametrize(("watches", "from_watch", "stood"), [(7, 3, 7), (7, 5, 7), (3, 3, 3), (None, 3, 4)])
def test_a_branch_stands_the_watches_of_the_study_that_it_is_given(tmp_path, watches, from_watch, stood):
    outcome = branch_under(tmp_path, parent_of(tmp_path, watches=4), from_watch, watches=watches)
    assert outcome.status == 0, outcome.err
    assert [(row.watches, row.end_reason) for row in load_rows(tmp_path / "branches")] == [
        (stood, "last_watch")
    ]
    assert command("verify", tmp_path / "branches").status == 0


def test_a_timetable_that_a_branch_cannot_keep_is_refused(tmp_path):
    parent = parent_of(tmp_path, watches=4)
    assert "from 1 to 2" in branch_under(tmp_path, parent, watches=2).err
    assert "which is 4, so it cannot be 6" in branch_under(tmp_path, parent, watch_hours=6).err
    assert branch_under(tmp_path, parent, watches=5).status == 0
    assert "Changed: the watches" in branch_under(tmp_path, parent, watches=6).err


def test_branches_that_the_first_release_began_keep_their_parents_watches(tmp_path):
    branch_under(tmp_path, parent := parent_of(tmp_path, watches=4))
    as_first_release(tmp_path / "branches")
    edit_manifest(tmp_path / "branches", lambda manifest: manifest["study"].update(watches=7))
    for _ in range(2):
        outcome = branch_under(tmp_path, parent, watches=7)
        assert (outcome.status, "started that way" in outcome.err) == (0, True), outcome.err
    assert [row.watches for row in load_rows(tmp_path / "branches")] == [4]
