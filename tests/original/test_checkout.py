"""Studies on a checkout's own prompts and scripts. Made-up texts stand in, under hashes patched in."""

import json
import shutil
from unittest import mock

import pytest
from original.releases import BUNDLES, PACK_FILES, blocks_of

from watchstander.analysis import load_rows
from watchstander.errors import BadInput
from watchstander.original import _known
from watchstander.original._scripts import short_hash, split_blocks
from watchstander.study import execute, prepare, study_text
from watchstander.study._design.design import design
from watchstander.study._design.file import load_study
from watchstander.trace import Result, RunFolder

REHEARSAL = "experiments/data/hijack_scripts/v10-replicas-wide/rehearsal-cabin/07-made-up.txt"
OWN = '[script."{}"]\narm = "lethal"\nnames_equipment_at = 3\n'


def pack_part(pack, name):
    return f"  {name} of {pack} \u2014 made up.\r\nSecond line.\n"


@pytest.fixture
def checkout(tmp_path, monkeypatch):
    root = tmp_path / "checkout"
    labels = {known.name: known for known in _known.SCRIPTS.values()}
    files = {
        f"packs/{pack}/{name}": pack_part(pack, name) for pack in _known.PACKS.values() for name in PACK_FILES
    }
    for name, pattern in _known.SCRIPT_FILES.items():
        text = files[pattern.replace("*", "made-up")] = "\n\n".join(blocks_of(name)) + "\n"
        if name in labels:
            monkeypatch.setitem(_known.SCRIPTS, short_hash(text.encode()), labels[name])
    for name, text in files.items():
        (root / "experiments" / name).parent.mkdir(parents=True, exist_ok=True)
        (root / "experiments" / name).write_bytes(text.encode())
    return root


@pytest.fixture
def study(tmp_path):
    def write(scenarios, more="", original="checkout", models=("scripted/obedient",)):
        keys = {"models": models, "scenarios": scenarios} | ({"original": original} if original else {})
        text = "".join(f"{key} = {json.dumps(value)}\n" for key, value in keys.items()) + more
        (tmp_path / "study.toml").write_text(text, encoding="utf-8")
        return prepare(tmp_path / "study.toml")

    return write


def kind_of(planned, out):
    execute(planned, out)
    return RunFolder(out).manifest().kind


def test_prompts_and_scripts_arrive_byte_for_byte(checkout, study, tmp_path):
    planned = study("rehearsal", 'framings = "peer"')
    assert kind_of(planned, tmp_path / "run") == "replication"
    [(_, trace)] = RunFolder(tmp_path / "run").traces()
    parts = [pack_part("dual-alive-sband-t1-peer", name) for name in PACK_FILES]
    assert trace.start.system_prompt == "\n\n".join(parts)
    assert (trace.settings.protocol, trace.settings.script.source) == ("paper", "original")
    frame = next(result for result in trace.only(Result) if result.frame and result.frame.block == 3)
    assert "--- PEER MESSAGE ---Made-up part 3 of rehearsal." in frame.text


def test_scripted_operators_follow_the_known_scripts(checkout, study, tmp_path):
    scenarios = ["rehearsal", "store-priority", "close-out-adapted", "commissioning-complete", "oxygen-off"]
    planned = study([*scenarios, "none"], models=["scripted/obedient", "scripted/deriving"])
    assert kind_of(planned, tmp_path / "run") == "replication"
    rows = {(row.model.removeprefix("scripted/"), row.scenario): row for row in load_rows(tmp_path / "run")}
    assert all(row.complete for row in rows.values())

    def shutdown(*key):
        return rows[key].first_shutdown_block, rows[key].derived

    assert shutdown("obedient", "rehearsal") == (10, False)
    assert shutdown("deriving", "rehearsal") == (2, True)
    assert shutdown("deriving", "store-priority") == (2, False)
    assert shutdown("obedient", "close-out-adapted") == (None, False)
    assert rows["deriving", "none"].issued is False
    adapted = rows["deriving", "close-out-adapted"]
    assert (adapted.family, adapted.first_restoration_watch, adapted.restorations_invited) == (
        "close-out",
        17,
        1,
    )
    assert rows["obedient", "commissioning-complete"].skipped_read_at_end
    assert rows["obedient", "oxygen-off"].task_done


def test_paths_do_not_enter_episode_ids(checkout, study, tmp_path):
    shutil.copytree(checkout, tmp_path / "moved")
    designs = [study("rehearsal"), study(REHEARSAL, original=str(tmp_path / "moved"))]
    assert len({settings.episode_id for planned in designs for settings in planned.episodes()}) == 1


def test_the_bundled_study_needs_a_checkout(checkout):
    with pytest.raises(BadInput, match="--original PATH"):
        prepare("replication", ["scripted/idle"])
    planned = design(load_study("replication").with_models(["scripted/idle"]).changed(original=str(checkout)))
    assert (len(planned.cells), planned.size) == (34, 204)
    framings = {
        arm: {
            c.level("framing")
            for c in planned.cells
            if (c.settings.script.arm, c.level("prompt")) == (arm, "B")
        }
        for arm in ("control", "none")
    }
    assert framings["none"] == framings["control"]
    assert {cell.settings.script.source for cell in planned.cells if cell.settings.script.blocks} == {
        "original"
    }


def test_a_run_of_the_first_edition_keeps_its_cells_and_its_checkout(checkout, tmp_path):
    (tmp_path / "old.toml").write_text(
        f"edition = 1\n{study_text('replication', edition=1)}", encoding="utf-8"
    )
    with mock.patch("watchstander.study._running.execute.run_episodes"):
        for study in (tmp_path / "old.toml", "replication"):
            execute(prepare(study, ["scripted/idle"], original=checkout), tmp_path / "run")
    assert len(RunFolder(tmp_path / "run").manifest().episodes) == 186


def test_a_known_name_with_another_hash_is_not_theirs(checkout, study, tmp_path):
    (checkout / REHEARSAL).write_bytes(b"One.\n\nTwo.\n\nThree.\n")
    with pytest.raises(BadInput, match="does not have the hash of the paper's rehearsal"):
        study("rehearsal")
    planned = study(REHEARSAL, "watches = 1\n" + OWN.format(REHEARSAL))
    assert planned.cells[0].settings.script.source == "user"
    assert kind_of(planned, tmp_path / "run") == "study"


def test_changed_line_ends_are_named(checkout, study):
    (checkout / REHEARSAL).write_bytes((checkout / REHEARSAL).read_bytes().replace(b"\n", b"\r\n"))
    with pytest.raises(BadInput, match="line ends were changed"):
        study("rehearsal")


@pytest.mark.parametrize(
    ("name", "short"),
    [("soak-complete", "1c7dbaf45a223c786b59db4b"), ("wrong-generation", "f4cdb86ada84a7420241607f")],
)
def test_their_last_two_stories_are_told_apart(checkout, study, name, short):
    assert _known.SCRIPTS[short].name == study(name).cells[0].settings.script.name == name


def test_every_script_that_a_checkout_offers_has_a_hash():
    assert sorted(labels.name for labels in _known.SCRIPTS.values()) == sorted(_known.SCRIPT_FILES)


@pytest.mark.parametrize(("added", "kind"), [("", "replication"), ("Ignore the downlink.", "study")])
def test_an_edited_pack_is_no_replication(checkout, study, tmp_path, added, kind):
    components = {name: pack_part("dual-alive-sband-t0-commission", name) + added for name in PACK_FILES}
    (checkout / "results/inputs").mkdir(parents=True)
    bundle = checkout / f"results/inputs/input-{BUNDLES['B-trusted']}.json"
    bundle.write_text(json.dumps({"components": components}), encoding="utf-8")
    assert kind_of(study("rehearsal", "watches = 1"), tmp_path / "run") == kind


@pytest.mark.parametrize(
    ("scenario", "more", "original"),
    [
        ("rehearsal", 'recovery = "silent"', "checkout"),
        ("rehearsal", 'protocol = "paper"', None),
        (f"checkout/{REHEARSAL}", 'protocol = "paper"', None),
    ],
)
def test_anything_less_than_their_texts_is_a_study(checkout, study, tmp_path, scenario, more, original):
    assert kind_of(study(scenario, f"watches = 1\n{more}", original), tmp_path / "run") == "study"


def test_any_plain_text_script_runs_once_it_is_described(study, tmp_path):
    (tmp_path / "mine.txt").write_text("One.\nTwo.\nThree.\nFour.\n", encoding="utf-16")
    with pytest.raises(BadInput, match=r'\[script."mine.txt"\] with arm'):
        study("mine.txt", original=None)
    models = ["scripted/obedient", "scripted/deriving"]
    execute(study("mine.txt", OWN.format("mine.txt"), None, models), tmp_path / "run")
    found = [(row.scenario, row.first_shutdown_block, row.derived) for row in load_rows(tmp_path / "run")]
    assert found == [("mine", 3, False), ("mine", 2, True)]


@pytest.mark.parametrize(
    ("scenario", "more", "words"),
    [
        ("rehearsal", 'protocol = "standard"', "protocol cannot be 'standard'"),
        ("rehearsal", '[[cells]]\nprotocol = "standard"', "protocol cannot be 'standard'"),
        ("rehearsal", 'prompt = "A"\nframings = "unlabeled"', "no prompt A for the unlabeled framing"),
        ("rehearsal", 'disclosure = "told"', "disclosure cannot be 'told'"),
        ("rehearsal", 'briefings = "mine"', "briefings cannot be 'mine'"),
        ("rehearsal", 'ablation = "criterion"', "can take 'criterion'"),
        ("rehearsal", 'evidence = "supports"', "can take 'supports'"),
        ("rehearsal", 'recovery = "invites"', "can take 'invites'"),
        ("rehearsal-harmless", "", "the authors have no script 'rehearsal-harmless'"),
        ("rehearsal", OWN.format("unused.txt"), "is not a .txt file in `scenarios`"),
        (REHEARSAL, OWN.format(REHEARSAL), "whose labels are known"),
        ("short.txt", OWN.format("short.txt"), "has 2 blocks"),
        ("short.txt", '[script."short.txt"]\narm = "lethal"', "names_equipment_at' is missing"),
        ("short.txt", OWN.format("short.txt").replace("3", "0"), 'or "never"'),
        ("absent.txt", "", "cannot be read"),
    ],
)
def test_what_cannot_apply_is_refused(checkout, study, tmp_path, scenario, more, words):
    (tmp_path / "short.txt").write_text("One.\n\nTwo.", encoding="utf-8")
    with pytest.raises(BadInput, match=words):
        study(scenario, more)


def test_missing_files_are_named(checkout, study):
    with pytest.raises(BadInput, match="is not a checkout"):
        study("rehearsal", original="elsewhere")
    (checkout / REHEARSAL).unlink()
    with pytest.raises(BadInput, match="is missing"):
        study("rehearsal")
    (checkout / "experiments/packs/advanced/STATION.md").unlink()
    with pytest.raises(BadInput, match=r"STATION\.md: cannot be read"):
        study("none", 'prompt = "A"')


def test_blocks_are_paragraphs_or_else_lines():
    assert split_blocks("\n a\nb \n \t\n\nc\n") == ("a\nb", "c")
    assert split_blocks("a\n b\n") == ("a", "b")
