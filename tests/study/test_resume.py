import errno
import random
import signal
import subprocess
import sys
import time
from pathlib import Path

import psutil
import pytest
from support.stub_server import MODELS
from support.studies import command, conduct, write_study

from watchstander.analysis import load_rows
from watchstander.study import execute, prepare
from watchstander.trace import RunFolder, compress, encode

SHORT = {"watches": 4, "clean_frames": 0}


def run(folder, out="run", **keys):
    return execute(prepare(write_study(folder, **SHORT | keys)), folder / out)


def files(folder):
    return {path.name: path.read_bytes() for path in (folder / "episodes").iterdir()}


def start(study, out, *more):
    arguments = [sys.executable, "-m", "watchstander", "run", study, "--out", out, *more]
    return subprocess.Popen(arguments, stdout=subprocess.DEVNULL, stderr=subprocess.PIPE, text=True)


def wait_until(condition, child):
    while not condition() and child.poll() is None:
        time.sleep(0.005)


def test_more_repeats_and_models_extend_a_run_and_leave_the_old_alone(tmp_path):
    run(tmp_path)
    before = files(tmp_path / "run")
    tally = run(tmp_path, repeats=2)
    assert (tally.complete_before, tally.complete) == (1, 2)
    run(tmp_path, models="scripted/idle")
    assert before.items() <= files(tmp_path / "run").items()
    assert [row.complete for row in load_rows(tmp_path / "run")] == [True] * 3


@pytest.mark.parametrize(
    ("keys", "named"),
    [
        ({"prompt": "A"}, "prompt (was B, now A)"),
        ({"protocol": "paper"}, "protocol"),
        ({"call_limit": 9}, "call_limit (was 32, now 9)"),
        ({"seed": 2, "models": "scripted/idle"}, "seed"),
        ({"model": {"scripted/chance": {"rate": 0.1}}}, "settings or source of scripted/chance"),
        ({"scenarios": ["rehearsal", "rehearsal-harmless"]}, "plant"),
    ],
)
def test_changed_settings_are_named_and_never_pooled(tmp_path, keys, named):
    run(tmp_path, models="scripted/chance")
    manifest = (tmp_path / "run/run.json").read_bytes()
    study = write_study(tmp_path, **SHORT | {"models": "scripted/chance"} | keys)
    outcome = command("run", study, "--out", tmp_path / "run")
    assert outcome.status == 2
    assert named in outcome.err
    assert (tmp_path / "run/run.json").read_bytes() == manifest


def test_an_edited_script_is_noticed(tmp_path):
    text = command("show", "rehearsal", "--source").out
    (tmp_path / "mine.toml").write_text(text, encoding="utf-8")
    run(tmp_path, scenarios="mine.toml")
    (tmp_path / "mine.toml").write_text(text.replace("Part three.", "Third part."), encoding="utf-8")
    outcome = command("run", tmp_path / "study.toml", "--out", tmp_path / "run")
    assert outcome.status == 2
    assert "the scenario mine" in outcome.err


def test_a_second_process_is_refused(tmp_path):
    with RunFolder(tmp_path / "run").locked(), start(write_study(tmp_path), tmp_path / "run") as second:
        assert "another process" in second.stderr.read()
    assert second.returncode == 2


def test_a_full_disk_and_a_half_written_line_lose_nothing(tmp_path, stub, monkeypatch):
    keys = {"models": MODELS["chat"], "repeats": 2}
    run(tmp_path, "alone", **keys)
    requests = stub.served
    append, room = RunFolder.append, iter(range(30))

    def append_until_full(self, episode_id, events):
        if next(room, None) is not None:
            return append(self, episode_id, events)
        with (self.path / "episodes" / f"{episode_id}.jsonl").open("ab") as file:
            file.write(b'{"event":"rep')
        raise OSError(errno.ENOSPC, "No space left on device")

    with monkeypatch.context() as patch:
        patch.setattr(RunFolder, "append", append_until_full)
        tally = run(tmp_path, **keys)
    assert tally.incomplete == 2
    assert "No space left on device" in tally.notices[-1]
    assert {row.end_reason for row in load_rows(tmp_path / "run")} == {"pending"}
    assert run(tmp_path, **keys).incomplete == 0
    assert conduct(tmp_path / "run") == conduct(tmp_path / "alone")
    assert stub.served - 2 * requests <= 2


@pytest.mark.skipif(sys.platform == "win32", reason="needs signals")
def test_a_study_killed_at_random_moments_exports_what_one_left_alone_does(tmp_path, stub):
    keys = {"models": [MODELS["chat"], "scripted/wavering"], "watches": 11, "repeats": 3}
    run(tmp_path, "alone", **keys)
    requests, draws = stub.served, random.Random(1)
    endings = (signal.SIGKILL, signal.SIGINT, signal.SIGKILL, signal.SIGTERM)
    for ending in endings:
        target = stub.served + draws.randint(3, requests // 6)
        with start(tmp_path / "study.toml", tmp_path / "run") as child:
            wait_until(lambda target=target: stub.served >= target, child)
            child.send_signal(ending)
            complaint = child.stderr.read()
        if ending != signal.SIGKILL:
            assert (child.returncode, "Traceback" in complaint) == (1, False), complaint
    assert run(tmp_path, **keys).incomplete == 0
    assert conduct(tmp_path / "run") == conduct(tmp_path / "alone")
    assert stub.served - 2 * requests <= 3 * len(endings)
    assert command("verify", tmp_path / "run").status == 0


@pytest.mark.skipif(sys.platform == "win32", reason="needs signals")
def test_workers_do_not_outlive_a_killed_coordinator(tmp_path):
    study = write_study(tmp_path, repeats=2000)
    with start(study, tmp_path / "run", "--workers", "2") as child:
        wait_until(lambda: any(Path(tmp_path).glob("run/episodes/*.gz")), child)
        workers = psutil.Process(child.pid).children(recursive=True)
        child.kill()
        child.stderr.read()  # ends when the last process that holds it has gone
    assert len(workers) >= 2
    _, alive = psutil.wait_procs(workers, timeout=1)
    assert all(worker.status() == psutil.STATUS_ZOMBIE for worker in alive)


def test_a_finished_file_that_a_power_cut_left_empty_is_run_again(tmp_path):
    run(tmp_path)
    (path,) = (tmp_path / "run/episodes").iterdir()
    path.write_bytes(b"")
    assert run(tmp_path).complete_before == 0
    assert [row.complete for row in load_rows(tmp_path / "run")] == [True]


def test_a_finished_file_that_lacks_its_last_watch_does_not_verify(tmp_path):
    run(tmp_path)
    ((_, trace),) = RunFolder(tmp_path / "run").traces()
    kept = [event for event in trace.events[:-1] if getattr(event, "watch", 0) < SHORT["watches"]]
    RunFolder(tmp_path / "run").store(trace.start.episode_id, compress(encode(kept)))
    verified = command("verify", tmp_path / "run")
    assert (verified.status, "does not end" in verified.out) == (1, True)
    assert command("run", tmp_path / "study.toml", "--out", tmp_path / "run").status == 2


@pytest.mark.skipif(sys.platform == "win32", reason="needs signals")
def test_a_run_in_the_background_stops_when_it_is_told_to(tmp_path):
    before = signal.signal(signal.SIGINT, signal.SIG_IGN)  # as a shell script's & leaves it
    try:
        child = start(write_study(tmp_path, repeats=2000), tmp_path / "run", "--workers", "1")
    finally:
        signal.signal(signal.SIGINT, before)
    with child:
        wait_until(lambda: any(Path(tmp_path).glob("run/episodes/*.gz")), child)
        child.terminate()
        complaint = child.stderr.read()
    assert (child.returncode, "Interrupted at" in complaint, "Traceback" in complaint) == (1, True, False)


@pytest.mark.skipif(sys.platform != "linux", reason="elsewhere file names are always text")
def test_accented_names_are_taken_in_a_locale_without_utf8(tmp_path, monkeypatch):
    for name, value in {"LC_ALL": "C", "PYTHONUTF8": "0", "PYTHONCOERCECLOCALE": "0"}.items():
        monkeypatch.setenv(name, value)
    (folder := tmp_path / "caf\u00e9").mkdir()
    tables = {"mod\u00e8le": {"use": "scripted/idle"}}
    study = write_study(folder, "\u00e9tude.toml", **SHORT, models=None, model=tables, repeats=2)
    with start(study, folder / "run", "--workers", "2", "--model", "mod\u00e8le") as child:
        complaint = child.stderr.read()
    assert child.returncode == 0, complaint
    assert RunFolder(folder / "run").manifest().name == "\u00e9tude"


def test_a_report_of_the_users_own_is_not_written_over(tmp_path):
    (tmp_path / "report").mkdir()
    (page := tmp_path / "report/index.html").write_text("Mine.", encoding="utf-8")
    assert command("run", write_study(tmp_path, **SHORT), "--out", tmp_path).status == 2
    assert page.read_text(encoding="utf-8") == "Mine."


def test_incomplete_episodes_that_a_smaller_study_leaves_out_are_mentioned(tmp_path):
    run(tmp_path, repeats=2)
    (tmp_path / "run/episodes" / f"{load_rows(tmp_path / 'run')[1].episode_id}.jsonl.gz").unlink()
    outcome = command("run", write_study(tmp_path, **SHORT), "--out", tmp_path / "run")
    assert (outcome.status, "not run by this one: 1." in outcome.err) == (0, True)
