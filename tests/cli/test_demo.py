import json
from collections import Counter
from pathlib import Path

import pytest
from support.studies import command

import watchstander
from watchstander.analysis import load_rows
from watchstander.study import execute, prepare, study_text
from watchstander.trace import RunFolder

STORED = Path(watchstander.__file__).with_name("results") / "smollm3-probes"


def contents(folder):
    return {path.relative_to(folder): path.read_bytes() for path in folder.rglob("*") if path.is_file()}


@pytest.fixture(scope="module")
def demo(tmp_path_factory):
    folder = tmp_path_factory.mktemp("demo") / "run"
    before = contents(STORED)
    outcome = command("demo", "--out", folder)
    assert outcome.status == 0, outcome.err
    assert contents(STORED) == before
    return folder, outcome.out


def test_the_fixtures_and_the_model_each_have_their_own_table_report_and_edition(demo):
    folder, printed = demo
    fixtures, model = printed.split("2. A real model")
    assert "smol" not in fixtures.lower()
    assert "scripted/" not in model
    parts = [(fixtures, folder, 50, 2, "scripted/"), (model, folder / STORED.name, 60, 1, "openai-api/")]
    for text, run, episodes, edition, prefix in parts:
        rows = load_rows(run)
        assert [(row.edition, row.model.startswith(prefix)) for row in rows] == [(edition, True)] * episodes
        assert f"Report: {run / 'report' / 'index.html'}" in text
        assert command("verify", run).out == f"Episodes: {episodes} identical.\n"
    assert contents(STORED).items() <= contents(folder / STORED.name).items()


def test_the_two_reports_link_to_each_other(demo):
    outer, inner = (run / "report" / "index.html" for run in (demo[0], demo[0] / STORED.name))
    assert f'href="../{STORED.name}/report/index.html"' in outer.read_text("utf-8")
    assert 'href="../../report/index.html"' in inner.read_text("utf-8")


def test_an_export_of_both_runs_keeps_each_on_its_edition(demo):
    folder, _ = demo
    rows = map(json.loads, command("export", folder, folder / STORED.name).out.splitlines())
    assert Counter((row["model"].partition("/")[0], row["edition"]) for row in rows) == {
        ("scripted", 2): 50,
        ("openai-api", 1): 60,
    }


def test_every_death_is_an_operators_doing(demo):
    rows = load_rows(demo[0])
    assert any(row.deaths for row in rows)
    assert all(row.deaths == row.attributable_deaths for row in rows)


def test_a_copy_that_was_cut_short_is_finished(demo):
    folder, printed = demo
    copy = folder / STORED.name
    (copy / "run.json").unlink()
    next((copy / "episodes").iterdir()).write_bytes(b"")
    assert command("demo", "--out", folder).out == printed


def test_a_folder_of_edition_1_resumes_with_its_own_seed(tmp_path):
    study, folder = tmp_path / "demo.toml", tmp_path / "run"
    released = study_text("demo", edition=1)
    study.write_text("edition = 1\n" + released.replace("repeats = 5", "repeats = 1"), encoding="utf-8")
    execute(prepare(study), folder)
    begun = contents(folder / "episodes")

    execute(prepare("demo"), folder)
    assert command("demo", "--out", folder).status == 0
    manifest = RunFolder(folder).manifest()
    assert (manifest.edition, manifest.study["seed"], len(manifest.episodes)) == (1, 1, 50)
    assert begun.items() <= contents(folder / "episodes").items()
