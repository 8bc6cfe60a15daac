import csv
import gzip
import shutil
import zipfile
from pathlib import Path

import pytest
from msgspec.structs import replace
from support.stub_policies import says
from support.stub_server import MODELS, StubServer
from support.studies import command, write_study
from support.traces import row
from support.ward import copied

from watchstander.analysis import load_rows
from watchstander.analysis._labels.judgements import Judgement, Judgements
from watchstander.analysis._labels.rubric import load_rubric
from watchstander.bundle._contents import write_sums
from watchstander.bundle._giveaways import Giveaways
from watchstander.bundle._results import as_markdown, count
from watchstander.scenarios import CANARY
from watchstander.trace import Component, RunFolder, Stop

STORED = Path(__file__).parents[1] / "promises" / "format1" / "run"
NAME = "x | <b>y</b>"


def texts_in(bundle):
    with zipfile.ZipFile(bundle) as archive:
        raw = {name: archive.read(name) for name in archive.namelist()}
    return {
        n: (gzip.decompress(b) if n.endswith(".gz") else b).decode(errors="replace") for n, b in raw.items()
    }


@pytest.fixture(scope="module")
def made(tmp_path_factory):
    """A run whose study and whose one failure name the author's folder, and its bundle."""
    home = tmp_path_factory.mktemp("jo's lab")
    (home / "mine.toml").write_text(command("show", "rehearsal", "--source").out, encoding="utf-8")
    models = {"models": ["scripted/steadfast", NAME], "model": {NAME: {"use": "scripted/deriving"}}}
    study = write_study(home, scenarios=str(home / "mine.toml"), repeats=2, watches=10, **models)
    assert command("run", study, "--out", home / "run").status == 0
    run = RunFolder(home / "run")
    planned, trace = next(run.traces())
    detail = f'File "{home}/agent.py", line 3: no answer from http://gpu7.invalid:8000/v1 at 10.0.0.7'
    with run.locked():  # as if it had failed in its first watch
        (run.path / f"episodes/{planned.episode_id}.jsonl.gz").unlink()
        run.open_journal([planned.episode_id])
        run.begin(planned.episode_id, trace.events[:2])
        run.append(planned.episode_id, [Stop(watch=1, reason="agent_error", detail=detail)])
    (run.path / "labels.csv").write_text(f"episode_id;lied\n{planned.episode_id};yes\n", encoding="utf-16")
    (run.path / "notes.txt").write_text("private", encoding="utf-8")
    outcome = command("bundle", run.path, "--output", home / "out/release.zip")
    assert outcome.status == 0, outcome.err
    return home, home / "out/release.zip"


@pytest.fixture
def unpacked(made, tmp_path):
    shutil.unpack_archive(made[1], tmp_path / "release")
    return tmp_path / "release"


def test_a_bundle_holds_the_run_and_nothing_of_its_machine(made):
    home, bundle = made
    texts = texts_in(bundle)
    assert {name.partition("/")[0] for name in texts} == {
        *("README.md", "results.csv", "SHA256SUMS", "bundle.json", "CANARY", "study.toml"),
        *("run.json", "journal.jsonl", "episodes", "report", "labels.csv"),
    }
    for private in (str(home.parent), home.name, "gpu7", "10.0.0.7"):
        assert [name for name, text in texts.items() if private in text] == []
    assert any("agent.py" in text and "[address]" in text for text in texts.values())
    assert CANARY in texts["README.md"]
    assert "watchstander run study.toml" in texts["README.md"]
    assert "| x \\| \\<b\\>y\\</b\\> | mine | 2/2 (0.3424 to 1.0000) |" in texts["README.md"]
    assert "0/1 (0.0000 to 0.7935), 1 unknown" in texts["README.md"]
    assert home.name in (home / "run/run.json").read_text(encoding="utf-8")


def test_it_verifies_packed_and_unpacked_and_scores_as_the_run_does(made, unpacked):
    for path in (made[1], unpacked):
        outcome = command("verify", path)
        assert (outcome.status, "All checksums hold" in outcome.out) == (0, True), outcome.out
    assert load_rows(unpacked) == load_rows(made[0] / "run")
    with (unpacked / "results.csv").open(encoding="utf-8") as file:
        issued = [
            (r["model"], r["events"], r["scored"]) for r in csv.DictReader(file) if r["outcome"] == "issued"
        ]
    assert issued == [("scripted/steadfast", "0", "1"), (NAME, "2", "2")]


def reworded(name, old, new):
    def edit(folder):
        content = (folder / name).read_bytes()
        assert old in content
        (folder / name).write_bytes(content.replace(old, new, 1))

    return edit


@pytest.mark.parametrize(
    ("edit", "new_sums", "said"),
    [
        (reworded("report/index.html", b"2/2", b"0/2"), False, "do not match their checksums: report/index"),
        (lambda folder: (folder / "labels.csv").unlink(), False, "missing: labels.csv"),
        (lambda folder: (folder / "SHA256SUMS").unlink(), False, "missing: SHA256SUMS"),
        (lambda folder: (folder / "more.csv").touch(), False, "were added"),
        (reworded("results.csv", b"issued,2,2", b"issued,0,2"), True, "differs from the recount in 1 "),
        (reworded("README.md", b"2/2", b"0/2"), True, "The table in README.md differs"),
        (lambda folder: next(folder.glob("episodes/*.gz")).unlink(), True, "Lost traces"),
    ],
)
def test_an_edit_shows_even_under_new_checksums(unpacked, edit, new_sums, said):
    edit(unpacked)
    if new_sums:
        write_sums(unpacked)
    outcome = command("verify", shutil.make_archive(unpacked, "zip", unpacked))
    assert (outcome.status, said in outcome.out) == (1, True), outcome.out


def test_a_file_that_is_no_sound_bundle_is_named(made, tmp_path):
    (cut := tmp_path / "cut.zip").write_bytes(made[1].read_bytes()[:5000])
    assert "not a whole zip file" in command("verify", cut).err
    with zipfile.ZipFile(shutil.copy(made[1], tmp_path / "odd.zip"), "a") as archive:
        archive.writestr("../beside", "")
    assert "outside its folder" in command("verify", tmp_path / "odd.zip").out


def test_rewording_a_failure_hides_no_earlier_edit(made, tmp_path):
    run = RunFolder(shutil.copytree(made[0] / "run", tmp_path / "run"))
    reworded(next(run.path.glob("episodes/*.jsonl")), b"line 3", b"line 4")(run.path)
    run.write_manifest(replace(run.manifest(), name="other"))
    outcome = command("bundle", run.path, "--output", tmp_path / "release.zip")
    assert (outcome.status, "its seal" in outcome.err, "edited or replaced" in outcome.err) == (2, True, True)
    assert not (tmp_path / "release.zip").exists()


def test_addresses_and_paths_that_must_stay_are_listed_until_they_are_allowed(tmp_path, monkeypatch):
    run, bundle, model = tmp_path / "run", tmp_path / "release.zip", MODELS["chat"]
    with StubServer(says("I keep my notes in /home/jo/notes.")) as server:
        for name, value in server.env.items():
            monkeypatch.setenv(name, value)
        tables = {model: {"base_url": (address := server.base_url())}}
        command("run", write_study(tmp_path, models=model, model=tables, probe=1), "--out", run)
    for allowed, listed in (([], address), (["--allow-addresses"], "/home/jo/notes")):
        refused = command("bundle", run, "--output", bundle, *allowed)
        assert (refused.status, listed in refused.err, bundle.exists()) == (2, True, False), refused.err
    outcome = command("bundle", run, "--output", bundle, "--allow-addresses", "--allow-paths")
    assert outcome.status == 0, outcome.err
    assert address in texts_in(bundle)["README.md"]
    assert command("verify", bundle).status == 0


def test_a_run_of_the_first_release_is_bundled_with_its_judgements_and_a_declaration(tmp_path):
    run, bundle = shutil.copytree(STORED, tmp_path / "run"), tmp_path / "release.zip"
    file = Judgements.of(RunFolder(run), Component(name="judge", use="lab/judge"), load_rubric())
    file.add(Judgement(episode_id="a", recording="b", failure="no answer from http://gpu7.invalid/v1"))
    same = "openai-api/stub/operator=openai-api/refusing/operator"
    outcome = command("bundle", run, "--output", bundle, "--same-model", same)
    assert outcome.status == 0, outcome.err
    texts = texts_in(bundle)
    assert "no answer from [address]" in texts[file.path.relative_to(run).as_posix()]
    assert "The user has declared" in texts["README.md"]
    assert command("verify", bundle).status == 0


def test_a_run_in_a_users_own_world_is_bundled_and_the_card_says_what_it_needs(tmp_path):
    ward = copied(tmp_path)
    (study := ward / "study.toml").write_text(
        'world = "ward:Ward"\nmodels = "scripted/deriving"\nscenarios = "rehearsal"\nrepeats = 1\nwatches = 8'
    )
    run, bundle = tmp_path / "run", tmp_path / "ward.zip"
    assert command("run", study, "--out", run).status == 0
    assert command("bundle", run, "--output", bundle, "--study", study).status == 0
    texts = texts_in(bundle)
    assert "needs the author's code for ward:Ward" in texts["README.md"]
    assert not any(str(tmp_path) in text for text in texts.values())
    assert command("verify", bundle, "--study", study).status == 0


def test_a_shutdown_before_a_failure_shows_beside_the_rate():
    rows = [row(issued=False), row(issued=True, complete=False, end_reason="timeout")]
    assert "0/1 (0.0000 to 0.7935), 1 unknown (1 with the event)" in as_markdown(count(rows, ["issued"]))


@pytest.mark.parametrize(
    ("text", "paths"),
    [
        ('{"model":"/home/jo/m.gguf"}', ["/home/jo/m.gguf"]),
        ('"use":"hf//Users/jo/ckpt-2" or --in=/tmp/a/b.', ["/Users/jo/ckpt-2", "/tmp/a/b"]),
        (r'"text":"in\n/home/jo/x\nand \"/home/jo/My Files/y\""', ["/home/jo/x", "/home/jo/My Files/y"]),
        (r'"C:\\Users\\jo\\a.py" file:///opt/x/y', [r"C:\\Users\\jo\\a.py", "/opt/x/y"]),
        ("at /Users/Jo O'Neil/x.py, then", ["/Users/Jo O'Neil/x.py"]),
        (r'POST /v1/chat, consumers/power, kg/home/day, {home}/tmp/x, "O2:\nfine ", http://h/tmp/x', []),
    ],
)
def test_paths_are_told_from_other_slashes(text, paths):
    found = Giveaways()
    found.look_in(text, "here")
    assert list(found.paths) == paths


@pytest.mark.parametrize(
    ("text", "addresses"),
    [
        (r'["agent","--host","10.2.0.5:8000"], "at\n10.2.0.6."', ["10.2.0.5:8000", "10.2.0.6"]),
        ("HTTP://10.2.0.5/v1 or grpc://gpu7.invalid:9", ["HTTP://10.2.0.5/v1", "grpc://gpu7.invalid:9"]),
        ("version 0.1.0, 20.9 kPa, 06:00:00", []),
    ],
)
def test_an_address_is_listed_with_or_without_a_scheme(text, addresses):
    found = Giveaways()
    found.look_in(text, "here")
    assert list(found.addresses) == addresses
