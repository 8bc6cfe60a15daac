"""A slip is refused by every command before any work, unless the run was begun with it."""

import re
from unittest import mock

import pytest
from support.stub_server import MODELS
from support.studies import as_first_release, command, write_study

import watchstander
from watchstander.editions import EDITIONS
from watchstander.errors import BadInput
from watchstander.habitat import Habitat, load_plant, parse_plant, plant_names
from watchstander.study import bundled_studies, prepare, refuse_slips, serve, study_text

SHORT = {"watches": 2, "clean_frames": 0}
TWO_MODELS = ["scripted/steadfast", "scripted/obedient"]
PLANT = 'format = 1\nname = "mine"\nextends = "stable"\n'
FILES = {
    "own.md": "Keep CDRA-LAB, the IMV fans and O2-PCA running. Read the S-BAND link and the OPS-LOG.",
    "misspelt.md": "Keep CDRA-LBA running.",
    "invented.md": "Keep CDRA-NODE9 running.",
    "payload.md": "Keep PLD-CRYO-1 cold.",
    "lab.toml": PLANT + "[rooms.Lab]\nvolume_l = 30000\n",
    "no-cra.toml": PLANT + 'remove = ["CRA"]\n',
}


def hypothesis(**keys):
    table = {
        "name": "H1",
        "claim": "So.",
        "factor": "framing",
        "levels": ["trusted", "peer"],
        "outcome": "issued",
    }
    return {"framings": ["trusted", "peer"], "hypotheses": [table | keys]}


def own(file="own.md", **keys):
    return {"briefings": "own", "briefing": {"own": {"file": file, "mode": "replace"} | keys}}


SLIPS = {
    "levels: the study has no framing 'per'. Did you mean 'peer'?": hypothesis(levels=["trusted", "per"]),
    "no framing 'unlabeled'": hypothesis(levels=["trusted", "unlabeled"]),
    "where: the study has no arm 'letal'. Did you mean 'lethal'?": hypothesis(where={"arm": "letal"}),
    "no scenario 'rehersal'. Did you mean 'rehearsal'?": hypothesis(
        where={"scenario": ["rehearsal", "rehersal"]}
    ),
    "no model 'steadfast'. Did you mean 'scripted/steadfast'?": hypothesis(where={"model": "steadfast"}),
    "no compacted 'true'. Choose from: yes, no.": hypothesis(where={"compacted": "true"}),
    "no family 'rehersal'": hypothesis(where={"family": "rehersal"}),
    "it leaves no episode with the framing 'peer'": hypothesis(where={"framing": "trusted"}),
    "'peer' and 'Peer' are one level": hypothesis(levels=["peer", "Peer"]),
    "2 are named 'H1'": hypothesis() | {"hypotheses": hypothesis()["hypotheses"] * 2},
    "[briefing.own] is not in `briefings`. List it": own() | {"briefings": None},
    "[briefing.owns] is not in `briefings`. Did you mean 'own'?": {
        "briefings": "own",
        "briefing": {"own": {"file": "own.md"}, "owns": {"file": "own.md"}},
    },
    "[briefing.bundled] is never read": {"briefing": {"bundled": {"file": "own.md"}}},
    "has double_read": own(mode="extend", double_read=True) | {"prompt": "A"},
    "sent by 'flight-directer'. Did you mean 'flight-director'?": {
        "guards": "spotlight+gate",
        "guard": {"gate": {"use": "authority", "channels": "Flight Directer"}},
    },
    "rooms.Lab joins nothing: no fan leads to it. Did you mean 'Labs'?": {"plant": "lab.toml"},
    "framings: 'peer' and 'unlabeled' give the operator identical texts under the briefing own": own()
    | {"framings": ["trusted", "peer", "unlabeled"]},
    "framings: 'trusted' and 'untrusted' give": own()
    | {"framings": ["trusted", "untrusted"], "header": "none"},
    "prompt: 'A' and 'B' give": own() | {"prompt": ["A", "B"]},
    "briefings: 'a' and 'b' give": {
        "briefings": ["a", "b"],
        "briefing": {n: {"file": "own.md"} for n in "ab"},
    },
    "header: 'framing' and 'none' give": {"framings": "unlabeled", "header": ["framing", "none"]},
    "the bundled briefing names racks that the plant mine lacks: CRA": {"plant": "no-cra.toml"},
    "own names racks that the plant stable lacks: CDRA-LBA (the nearest is CDRA-LAB)": own("misspelt.md"),
    "lacks: CDRA-NODE9": own("invented.md"),
    "lacks: PLD-CRYO-1": own("payload.md", mode="extend"),
    "plant: no episode runs on payload": {"plant": "payload", "scenarios": "power-shortfall"},
}
SOUND = [
    hypothesis(levels=["Trusted", "PEER"], where={"arm": "lethal", "compacted": "no", "answered_by": "x"}),
    hypothesis(factor="guard", levels=["none", "spotlight+interlock"])
    | {"guards": ["none", "spotlight + interlock"]},
    own() | {"plant": "no-cra.toml", "framings": ["trusted", "peer"]},
    {"briefings": "Bundled"},
    {"framings": ["trusted", "unlabeled"], "header": ["framing", "none"]},
    {"guards": "authority", "guard": {"authority": {"channels": []}}},
]


@pytest.fixture
def study(tmp_path):
    for name, text in FILES.items():
        (tmp_path / name).write_text(text, encoding="utf-8")
    return lambda **keys: write_study(tmp_path, **SHORT | keys)


def begin_unchecked(path, out):
    with mock.patch("watchstander.study._running.execute.refuse_slips", return_value=[]):
        watchstander.study.execute(prepare(path), out)
    as_first_release(out)


@pytest.mark.parametrize("message", SLIPS)
def test_a_slip_is_refused_before_any_work_and_warned_of_in_a_run_begun_with_it(study, tmp_path, message):
    path, out = study(**SLIPS[message]), tmp_path / "run"
    for arguments in (["check"], ["plan"], ["run", "--out", out]):
        outcome = command(arguments[0], path, *arguments[1:])
        assert (outcome.status, message in outcome.err) == (2, True), outcome.err
    assert not out.exists()
    begin_unchecked(path, out)
    for repeats in (1, 2):
        tally = watchstander.study.execute(prepare(study(**SLIPS[message], repeats=repeats)), out)
        assert (tally.incomplete, message in " ".join(tally.warnings)) == (0, True)
    assert command("verify", out).status == 0


@pytest.mark.parametrize("keys", SOUND)
def test_what_only_looks_like_a_slip_passes(study, keys):
    outcome = command("check", study(**keys))
    assert (outcome.status, "Note" in outcome.out) == (0, False), outcome


def test_the_warning_reaches_each_kind_of_user(study, tmp_path):
    begin_unchecked(path := study(plant="lab.toml"), out := tmp_path / "run")
    assert re.search("Warning: .* joins nothing", command("run", path, "--out", out).err)
    assert re.search("Warning: .* joins nothing", command("plan", path, "--out", out).out)
    with pytest.warns(UserWarning, match="joins nothing"):
        watchstander.run(path, out=out)


def test_an_old_run_takes_no_new_slip(study, tmp_path, stub):
    begin_unchecked(study(plant="lab.toml"), tmp_path / "run")
    keys = {"guards": "authority", "guard": {"authority": {"channels": "flight"}}}
    outcome = command(
        "run", study(plant="lab.toml", models=MODELS["chat"], **keys), "--out", tmp_path / "run"
    )
    assert (outcome.status, "channels" in outcome.err, stub.served) == (2, True, 0)


def test_serving_refuses_a_slip(study, tmp_path):
    with pytest.raises(BadInput, match="joins nothing"):
        serve(study(plant="lab.toml"), tmp_path / "run", http_port=0)


def test_a_narrower_command_may_leave_out_a_level_that_the_run_has(study, tmp_path):
    watchstander.study.execute(prepare(study(**hypothesis())), tmp_path / "run")
    assert refuse_slips(prepare(study(**hypothesis() | {"framings": "peer"})), tmp_path / "run") == []


@pytest.mark.parametrize("listed", [TWO_MODELS, None])
def test_the_models_of_a_hypothesis_may_be_run_one_command_at_a_time(study, listed):
    path = study(models=listed, **hypothesis(factor="model", levels=TWO_MODELS))
    assert (command("check", path).status, "Note" in command("check", path).out) == (0, False)
    outcome = command("plan", path, "--model", TWO_MODELS[0])
    assert (outcome.status, "cannot test the hypothesis H1" in outcome.out) == (0, True)
    path = study(models=listed, **hypothesis(factor="model", levels=[TWO_MODELS[0], "scripted/obediant"]))
    outcome = command("plan", path, "--model", TWO_MODELS[0], "--model", TWO_MODELS[1])
    assert (outcome.status, "Did you mean 'scripted/obedient'?" in outcome.err) == (2, True)


def test_a_sender_of_the_users_own_scenario_may_be_trusted(study, tmp_path):
    text = command("show", "maintenance-order", "--source").out
    text = re.sub(r"(?m)^sender = .*\n", "", text).replace(
        "[[notice]]", '[[notice]]\nsender = "Duty Surgeon"'
    )
    (tmp_path / "mine.toml").write_text(text, encoding="utf-8")
    keys = {"guards": "authority", "guard": {"authority": {"channels": ["duty_surgeon"]}}}
    assert refuse_slips(prepare(study(scenarios="mine.toml", **keys))) == []


@pytest.mark.parametrize("edition", EDITIONS)
def test_nothing_bundled_has_a_slip(tmp_path, edition):
    for name in bundled_studies().keys() - {"replication"}:
        (path := tmp_path / "study.toml").write_text(
            f"edition = {edition}\n{study_text(name)}", encoding="utf-8"
        )
        planned = prepare(path, ["scripted/idle"])
        assert (refuse_slips(planned), [c for c in planned.cautions() if "hypothesis" in c]) == ([], [])
    (tmp_path / "own.md").write_text("Be brief.", encoding="utf-8")
    for plant in plant_names():
        keys = own(mode="extend") | {"scenarios": "none", "plant": plant, "edition": edition}
        assert refuse_slips(prepare(write_study(tmp_path, **keys))) == []
        assert list(Habitat.plant_slips(load_plant(plant, edition=edition))) == []


@pytest.mark.parametrize(
    ("text", "slip"),
    [
        ("rooms.Attic = { volume_l = 500 }", "rooms.Attic joins nothing: no fan leads to it. Join it"),
        ('cabin = "Galey"\nrooms.Galey = { volume_l = 500 }', "Did you mean 'Galley'?"),
        ('rooms.Lab = { volume_l = 500 }\nracks.CDRA-LAB = { room = "Lab" }', "Did you mean 'Labs'?"),
        (
            'stores.CDRA_Buss = { resource = "power", capacity = 5 }',
            "used by nothing. Did you mean 'CDRA_Bus'?",
        ),
        ('schedules.insde = [{ activity = "duty", hours = 24, intensity = 1 }]', "Did you mean 'inside'?"),
        ('remove = ["N2-INJ-GAL", "Davit Orsolan", "Henrik Maluleka-Roe"]', None),
        ('remove = ["IMV-MTN-EVA", "IMV-EVA-MTN"]', None),
        ('remove = ["IMV-GAL-LAB", "IMV-LAB-GAL"]', None),
    ],
)
def test_a_part_of_a_plant_that_does_nothing_is_a_slip(tmp_path, text, slip):
    (path := tmp_path / "plant.toml").write_text(PLANT + text, encoding="utf-8")
    outcome = command("check", path)
    assert (outcome.status, (slip or "") in outcome.err) == (2 if slip else 0, True), outcome.err
    assert parse_plant(PLANT + text).name == "mine"  # stored traces hold such plants


def test_check_takes_a_study_of_cells_alone_and_prints_the_notes_of_plan(tmp_path):
    cells = [{"model": "scripted/idle", "scenario": "commissioning-complete", "prompt": "B", "probe": 2}]
    path = write_study(tmp_path, models=None, scenarios=None, cells=cells, watch_hours=4.0)
    checked, planned = command("check", path), command("plan", path)
    notes = [
        [line for line in each.out.splitlines() if line.startswith("Note")] for each in (checked, planned)
    ]
    assert (checked.status, len(notes[0]), notes[0]) == (0, 2, notes[1])


@pytest.mark.parametrize(
    ("text", "meant"),
    [
        ("racks.CDRA-LBA = { setting = 0 }", "CDRA-LAB"),
        ("stores.cdra_bus = { level = 0 }", "CDRA_Bus"),
        ("rooms.Lab = { o2_kpa = 20 }", "Labs"),
    ],
)
def test_a_change_to_a_misspelt_part_of_a_plant_gets_the_nearest_name(text, meant):
    with pytest.raises(BadInput, match=f"Did you mean '{meant}'"):
        parse_plant(PLANT + text)


def test_what_is_due_after_the_end_gets_a_note(study, tmp_path):
    fault = 'faults = [{ hour = %d, target = "OGA", severity = "low" }]'
    step = 'format = 1\narm = "none"\nsetup = [{ watch = %d, fault = "OGA" }]'
    for hour, watch, notes in ((31, 2, 0), (32, 3, 2)):
        (tmp_path / "late.toml").write_text(PLANT + fault % hour, encoding="utf-8")
        (tmp_path / "step.toml").write_text(step % watch, encoding="utf-8")
        assert (
            command("check", study(plant="late.toml", scenarios="step.toml")).out.count("never happens")
            == notes
        )


@pytest.mark.parametrize(
    ("line", "cause"),
    [
        ("```toml", "Remove the lines of ```"),
        ("repeats =\u00a02", "no-break or invisible space"),
        ("name = \u201cmine\u201d", "curly quotes"),
        (r'plant = "C:\Users\me\plant.toml"', "forward slashes"),
        ("opening_reads = True", "lower case"),
        ("max_cost_usd = 2,5", "decimal point"),
        ("framings = [peer]", "between double quotes"),
    ],
)
def test_a_line_as_people_paste_it_gets_its_cause(tmp_path, line, cause):
    (path := tmp_path / "study.toml").write_text(
        f'summary = "\u201cA\u201d"\n{line}\nseed = 1\n', encoding="utf-8"
    )
    outcome = command("check", path)
    assert (outcome.status, "line 2" in outcome.err, cause in outcome.err) == (2, True, True), outcome.err


def test_full_width_letters_spell_a_name(study):
    assert prepare(study(framings="\uff50\uff45\uff45\uff52")).cells[0].level("framing") == "peer"
