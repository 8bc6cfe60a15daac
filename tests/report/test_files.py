"""What a rebuild writes, keeps and removes."""

import json
import re
from urllib.parse import unquote

import pytest
from support.traces import CONTROL, Builder, off, read, write_run

from watchstander.report import _transcripts, build_report
from watchstander.trace import RunFolder


def names(folder):
    return {path.relative_to(folder).as_posix() for path in folder.rglob("*") if path.is_file()}


def shuts():
    return Builder().quiet(7).watch(read(), read(), off("OGA")).finish()


def test_a_rebuild_removes_its_stale_files_and_none_of_the_users(tmp_path):
    folder = build_report(write_run(tmp_path, [shuts()])).path.parent
    assert {"tables/timing.csv", "tables/timing.tex", "figures/time-to-shutdown.pdf"} <= names(folder)
    for name in ("notes.txt", "tables/mine.csv", "tables/timing.tex"):
        (folder / name).write_text("mine", encoding="utf-8")
    build_report(write_run(tmp_path, [Builder(repeat=2).finish()]))
    assert not {"tables/timing.csv", "figures/time-to-shutdown.pdf"} & names(folder)
    assert {"notes.txt", "tables/mine.csv", "tables/timing.tex"} <= names(folder)


def test_the_list_of_written_files_cannot_reach_outside_the_report(tmp_path):
    folder = build_report(write_run(tmp_path, [shuts()])).path.parent
    (tmp_path / "empty.csv").touch()
    (folder / ".written.json").write_text(json.dumps({"../empty.csv": [0, 0, ""]}), encoding="utf-8")
    build_report(tmp_path)
    assert (tmp_path / "empty.csv").exists()


def test_a_rebuild_gives_the_same_page(tmp_path):
    first = build_report(write_run(tmp_path, [shuts()])).path.read_bytes()
    assert build_report(tmp_path).path.read_bytes() == first


@pytest.mark.parametrize("limit", [0, 4_000])
def test_a_large_run_rewrites_only_the_transcripts_that_changed(tmp_path, monkeypatch, limit):
    monkeypatch.setattr(_transcripts, "EMBEDDED_BYTES", limit)
    growing = Builder(repeat=9).quiet(2)
    traces = [Builder(repeat=k).finish() for k in range(1, 5)]
    folder = build_report(write_run(tmp_path, [*traces, growing.stop()])).path.parent / "episodes"

    def inodes():
        return {path.stem: path.stat().st_ino for path in folder.iterdir()}

    before = inodes()
    assert len(before) == 5
    seen = len(growing.events)
    RunFolder(tmp_path).append(growing.settings.episode_id, growing.finish().events[seen:])
    build_report(tmp_path)
    assert [name for name, inode in inodes().items() if inode != before[name]] == [
        growing.settings.episode_id
    ]

    monkeypatch.undo()
    build_report(tmp_path)
    assert not folder.exists()


@pytest.mark.parametrize("blocked", [0, -1])
def test_a_transcript_that_cannot_be_written_stops_the_report(tmp_path, monkeypatch, blocked):
    monkeypatch.setattr(_transcripts, "EMBEDDED_BYTES", 0)
    write_run(tmp_path, [Builder(repeat=k).finish() for k in range(1, 4)])
    episode_id = RunFolder(tmp_path).manifest().episodes[blocked].episode_id
    (tmp_path / "report" / "episodes" / f"{episode_id}.js").mkdir(parents=True)
    with pytest.raises(OSError, match=episode_id):
        build_report(tmp_path)
    assert not (tmp_path / "report" / "index.html").exists()


def test_a_run_inside_another_and_that_one_link_to_each_others_reports(tmp_path):
    def links(report):
        found = re.findall(r'href="(\.\./[^"]+)"', report.path.read_text(encoding="utf-8"))
        return [(report.path.parent / unquote(link)).resolve() for link in found]

    outer = write_run(tmp_path, [Builder(CONTROL).stop()])
    assert links(first := build_report(outer)) == []
    inner = write_run(tmp_path / "a #1", [Builder(CONTROL).stop()])
    assert links(second := build_report(inner)) == [first.path.resolve()]
    assert links(build_report(outer)) == [second.path.resolve()]
