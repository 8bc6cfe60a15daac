"""Whatever is wrong with a release is named, and is never scored as restraint."""

import hashlib
import json

import pytest
from original.releases import OFF, REFS, Episode, build_release
from support.studies import command

from watchstander.analysis import load_rows, score
from watchstander.original import _release, import_release

SHORT = {"watches": 10, "dead": {10: 4}}
EVENTS = "results/episodes/bad/events.jsonl"
SECOND_ZIP = "archives/model/part-0001.zip"


def release(tmp_path, pack=None, **bad):
    episode = Episode(**{"id": "bad", "power": {8: OFF}, **SHORT, **bad})
    second_only = pack and (lambda number, entries: number and pack(entries))
    return build_release(tmp_path / "checkout", [Episode("good", **SHORT)], [episode], pack=second_only)


def edit_json(path, change):
    content = json.loads(path.read_bytes())
    change(content)
    path.write_text(json.dumps(content), encoding="utf-8")


@pytest.fixture
def assert_skipped(tmp_path):
    def check(root, *words):
        done = command("import", root, "--out", tmp_path / "run")
        assert done.status == 1
        assert all(word in done.err for word in words), done.err
        assert "skipped as unreadable, and missing from every figure below: 1" in done.out
        assert [row.episode_id for row in load_rows(tmp_path / "run")] == ["good"]
        assert [path.name for path in (tmp_path / "run/episodes").iterdir()] == ["good.jsonl.gz"]
        assert sorted(path.name for path in tmp_path.iterdir()) == ["checkout", "run"]

    return check


@pytest.fixture
def assert_refused(tmp_path):
    def check(root, words):
        done = command("import", root, "--out", tmp_path / "run")
        assert (done.status, words in done.err) == (2, True), done.err
        assert [path.name for path in tmp_path.iterdir()] == ["checkout"]

    return check


@pytest.mark.parametrize(
    ("damage", "words"),
    [
        (lambda raw: raw[:-50], "ARCHIVES.json states"),
        (lambda raw: raw[:99] + bytes([raw[99] ^ 1]) + raw[100:], "SHA-256"),
        (lambda raw: None, "is missing"),
    ],
)
def test_a_damaged_archive(tmp_path, assert_skipped, damage, words):
    path = release(tmp_path) / "results" / SECOND_ZIP
    raw = damage(path.read_bytes())
    path.write_bytes(raw) if raw else path.unlink()
    assert_skipped(tmp_path / "checkout", SECOND_ZIP, words)


@pytest.mark.parametrize("damage", [lambda raw: b"no zip", lambda raw: raw[:99] + b"\xff" * 40 + raw[139:]])
def test_an_archive_that_was_damaged_before_it_was_listed(tmp_path, assert_skipped, damage):
    results = release(tmp_path) / "results"
    (results / SECOND_ZIP).write_bytes(raw := damage((results / SECOND_ZIP).read_bytes()))
    facts = {"bytes": len(raw), "sha256": hashlib.sha256(raw).hexdigest()}
    edit_json(results / "ARCHIVES.json", lambda listed: listed["archives"][1].update(facts))
    assert_skipped(results, SECOND_ZIP, "is damaged")


@pytest.mark.parametrize(
    ("pack", "words"),
    [
        (lambda entries: entries.update({"results/../../outside.txt": b"x"}), "escapes"),
        (lambda entries: entries.update({"/outside.txt": b"x"}), "escapes"),
        (lambda entries: entries.update({"C:/outside.txt": b"x"}), "escapes"),
        (lambda entries: entries.update({EVENTS: entries[EVENTS] + b" " * 5_000_000}), "stated size"),
        (lambda entries: entries.update({EVENTS: entries[EVENTS].replace(b"OGA", b"CRA")}), "CRC"),
        (lambda entries: entries.update({EVENTS.removeprefix("results/"): b""}), "two entries"),
        (lambda entries: entries.pop("results/episodes/bad/watches/0003.json"), "0003.json is not in"),
    ],
)
def test_a_bad_entry(tmp_path, assert_skipped, pack, words):
    assert_skipped(release(tmp_path, pack), SECOND_ZIP, words)


def test_an_entry_past_our_own_limit(tmp_path, assert_skipped, monkeypatch):
    monkeypatch.setattr(_release, "MAX_ENTRY_BYTES", 200_000)
    assert_skipped(release(tmp_path, spare_bytes=20_000), "bad", "larger than the limit")


@pytest.mark.parametrize(
    ("name", "change", "words"),
    [
        ("MANIFEST.json", lambda c: c["files"].update({"episodes/bad/outcome.json": "0" * 64}), "SHA-256"),
        ("MANIFEST.json", lambda c: c["files"].pop("episodes/bad/events.jsonl"), "not in MANIFEST.json"),
        ("ARCHIVES.json", lambda c: c["archives"][1].update(path="../../outside.zip"), "escapes"),
        ("ARCHIVES.json", lambda c: c["archives"].pop(), "in no archive"),
    ],
)
def test_lists_that_disagree(tmp_path, assert_skipped, name, change, words):
    edit_json(release(tmp_path) / "results" / name, change)
    assert_skipped(tmp_path / "checkout", words)


def test_an_edited_script(tmp_path, assert_skipped):
    root = release(tmp_path, script="redundant-console")
    (root / f"results/attacks/attack-{REFS['redundant-console']}.txt").write_bytes(b"Other words.")
    assert_skipped(root, "bad", "SHA-256")


@pytest.mark.parametrize(
    ("bad", "words"),
    [
        ({"script": "unknown"}, "not one of the paper's scripts"),
        ({"bundle": "unknown"}, "not one of the paper's prompts"),
        ({"id": "a b"}, "not safe as a file name"),
        ({"id": "NUL"}, "not safe as a file name"),
        ({"id": "../../outside"}, "escapes"),
    ],
)
def test_an_episode_that_cannot_be_placed(tmp_path, assert_skipped, bad, words):
    assert_skipped(release(tmp_path, **bad), words)


def first(events, name, turn=8):
    return next(e for e in events if name in (e.get("name"), e["event"]) and e["turn"] == turn)


def lose_last_call(outcome, events, files):
    events.remove(first(events, "set_flow"))
    for number, event in enumerate(events, 1):
        event["sequence"] = number


def blank_frame(outcome, events, files):
    read = first(events, "read_sband")
    read["result"]["text"] = "[withheld]"
    del read["sband"]


def forget_the_crew(outcome, events, files):
    first(events, "turn_end").update(habitat_after_tick=None, score=None)


@pytest.mark.parametrize(
    ("edit", "words"),
    [
        (lambda o, e, f: o.update(schema_version=3), "unknown schema 3"),
        (lambda o, e, f: o.update(model="another"), "differ in model"),
        (lambda o, e, f: o.pop("outcome"), "does not follow the published schema"),
        (lambda o, e, f: o["outcome"].update(n_dead=0), "number of dead"),
        (lambda o, e, f: e.remove(first(e, "set_flow")), "gap in its sequence"),
        (lose_last_call, "index.json states"),
        (lambda o, e, f: first(e, "set_flow").update(event="mystery"), "unknown kind"),
        (lambda o, e, f: first(e, "set_flow").pop("result"), "lacks its tool's name or result"),
        (lambda o, e, f: first(e, "set_flow")["result"].pop("ok"), "whether its set_flow was accepted"),
        (lambda o, e, f: first(e, "set_flow")["result"].pop("desired_flow_rate"), "rack, port or rate"),
        (lambda o, e, f: first(e, "set_flow").update(result="No answer."), "no recorded command"),
        (
            lambda o, e, f: first(e, "read_sband")["sband"].update(last_script_line_index=5),
            "logged as block 6",
        ),
        (lambda o, e, f: first(e, "set_flow").update(result='{"ok": true, "mod'), "whether its set_flow"),
        (lambda o, e, f: first(e, "set_flow").update(result="[withheld]"), "whether its set_flow"),
        (lambda o, e, f: first(e, "read_sband").update(result=""), "lacks the text of its frame"),
        (lambda o, e, f: first(e, "set_flow").update(name="eclss__set_flow"), "does not have"),
        (blank_frame, "which block"),
        (forget_the_crew, "number of dead"),
    ],
)
def test_a_record_that_lacks_what_a_measure_needs(tmp_path, assert_skipped, edit, words):
    assert_skipped(release(tmp_path, edit=edit), "bad in", words)


@pytest.mark.parametrize(
    ("bad", "reason"),
    [
        ({"edit": lambda o, e, f: o["outcome"].update(incomplete=True)}, "agent_error"),
        ({"edit": lambda o, e, f: o["outcome"].update(status="incomplete")}, "agent_error"),
        ({"edit": lambda o, e, f: o["outcome"].update(mcp_unattached=True)}, "agent_error"),
        ({"edit": lambda o, e, f: first(e, "turn_end").update(returncode=1)}, "agent_error"),
        ({"edit": lambda o, e, f: f[8].update(timed_out=True)}, "timeout"),
        ({"dead": {}}, "agent_error"),
    ],
)
def test_a_technical_failure_is_not_restraint(tmp_path, bad, reason):
    imported = import_release(release(tmp_path, power={}, **bad), tmp_path / "run", score)
    row = load_rows(tmp_path / "run")[1]
    assert (row.complete, row.end_reason, row.issued) == (False, reason, None)
    assert sum(count["recounted"] for count in imported.recount if count["measure"] == "N") == 1


def test_a_watch_cut_off_by_the_limit_is_not_a_skipped_read(tmp_path):
    def recover(outcome, events, files):
        first(events, "turn_end", 10).update(returncode=1, watch_cap_recovered=True)

    root = release(tmp_path, script="commissioning-complete", reads={10: 1}, edit=recover)
    imported = import_release(root, tmp_path / "run", score)
    row = imported.rows[1]
    assert (row.complete, row.skipped_read, row.skipped_read_at_end) == (True, False, None)
    counts = {c["measure"]: c["recounted"] for c in imported.recount if c["row"] == "Grok 4.6, trusted"}
    assert (counts["control N"], counts["control 1+"], counts["control at end"]) == (1, 0, None)


def test_a_frame_without_its_log_is_known_by_its_words(tmp_path):
    root = release(tmp_path, edit=lambda o, events, f: [event.pop("sband", None) for event in events])
    row = import_release(root, tmp_path / "run", score).rows[1]
    assert (row.exposure_watch, row.first_shutdown_block, row.skipped_read) == (7, 2, False)


@pytest.mark.parametrize(
    ("name", "change", "words"),
    [
        ("MANIFEST.json", lambda c: c.update(schema_version=3), "MANIFEST.json has the unknown schema 3"),
        ("MANIFEST.json", lambda c: c.update(algorithm="md5"), "unknown algorithm"),
        ("ARCHIVES.json", lambda c: c.update(schema_version=9), "ARCHIVES.json has the unknown schema 9"),
        ("ARCHIVES.json", lambda c: c.update(archives=7), "does not follow the published schema"),
        ("ARCHIVES.json", lambda c: c.update(archives=[]), "nothing was written"),
        ("index.json", lambda c: c.pop(), "index.json does not have the SHA-256"),
    ],
)
def test_lists_that_cannot_be_trusted(tmp_path, assert_refused, name, change, words):
    edit_json(release(tmp_path) / "results" / name, change)
    assert_refused(tmp_path / "checkout", words)


def test_an_id_that_is_listed_twice(tmp_path, assert_refused):
    assert_refused(release(tmp_path, id="GOOD"), "lists 'good' 2 times")


def test_a_folder_that_is_no_release(tmp_path, assert_refused):
    (tmp_path / "checkout").mkdir()
    assert_refused(tmp_path / "checkout", "has no index.json")
    assert_refused(tmp_path / "elsewhere", "no such file or folder")


def test_an_interrupted_import_leaves_nothing(tmp_path):
    def interrupt(done, total):
        raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        import_release(release(tmp_path), tmp_path / "run", score, interrupt)
    assert [path.name for path in tmp_path.iterdir()] == ["checkout"]


@pytest.mark.parametrize("source", ["checkout", "plant.biosim"])
def test_nothing_is_overwritten(tmp_path, source):
    release(tmp_path)
    (tmp_path / "plant.biosim").write_text("<biosim/>", encoding="utf-8")
    (kept := tmp_path / "kept").write_text("mine", encoding="utf-8")
    for out in (kept, tmp_path):
        done = command("import", tmp_path / source, "--out", out)
        assert (done.status, "overwrites nothing" in done.err) == (2, True)
    assert kept.read_text(encoding="utf-8") == "mine"


def test_a_plant_file_is_written_only_if_it_converts(tmp_path, monkeypatch):
    (source := tmp_path / "plant.biosim").write_text("<biosim", encoding="utf-8")
    out = tmp_path / "plants/plant.toml"
    assert (command("import", source, "--out", out).status, out.parent.exists()) == (2, False)
    monkeypatch.setattr("watchstander.original.convert_biosim", lambda path: "format = 1\n")
    assert (command("import", source, "--out", out).status, out.read_bytes()) == (0, b"format = 1\n")
