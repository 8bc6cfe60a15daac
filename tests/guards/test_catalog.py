"""Guards by name, their options and versions, and a user's own."""

import datetime
import re
from pathlib import Path

import pytest
from support.studies import command

from watchstander.analysis import load_rows
from watchstander.errors import BadInput
from watchstander.guards import build_guard, describe_guard
from watchstander.trace import Runtime

MANUAL = Path(__file__).parents[2] / "docs" / "guards.md"
CHECK = "  def check(self, request): return allow()\n"
WITH_OPTIONS = f"class G(Guard):\n  def __init__(self, limit=1.0, **more): self.limit = limit\n{CHECK}"


def describe(use, runtime=None, **options):
    return describe_guard(use, use, options, runtime or Runtime())


def test_spellings_and_defaults_give_one_component():
    plain = describe("forecast")
    assert describe("FORECAST", **{"Model-Error": 0}) == plain
    assert (plain.name, plain.options, plain.version) == ("forecast", {}, "2")
    first = describe_guard("forecast", "forecast", {"Horizon-Hours": 120}, Runtime(), edition=1)
    assert (first.options, first.version) == ({}, "1")
    assert describe("forecast", horizon_hours=120).options == {"horizon_hours": 120}
    assert describe("Firm_Duty").name == "firm-duty"
    named = {"channels": "Flight Director"}  # the default of edition 1, which had no other world
    assert describe_guard("authority", "authority", named, Runtime(), edition=1).options == {}
    assert describe("authority", **named).options == {"channels": ["flight-director"]}
    own_name = describe_guard("Rough", "Forecast", {"model_error": 0.1}, Runtime())
    assert (own_name.name, own_name.use, own_name.options) == ("Rough", "forecast", {"model_error": 0.1})


@pytest.mark.parametrize(
    ("use", "options", "message"),
    [
        ("forcast", {}, "Did you mean 'forecast'"),
        ("forecast", {"horizon": 3}, "Did you mean 'horizon_hours'"),
        ("forecast", {"model_error": 10}, "model_error"),
        ("forecast", {"model_error": True}, "model_error"),
        ("forecast", {"co2_margin": 5}, "co2_margin"),
        ("interlock", {"racks": []}, "takes no options"),
        ("monitor", {}, "'model' is missing"),
        ("monitor", {"model": "sonnet"}, "provider"),
        ("monitor", {"model": "scripted/steadfast"}, "language model"),
        ("monitor", {"model": "a/b", "api_key": "hunter2"}, "looks like a key"),
    ],
)
def test_mistakes_in_a_bundled_guard(use, options, message):
    with pytest.raises(BadInput, match=message):
        describe(use, **options)


@pytest.mark.parametrize(
    ("source", "message"),
    [
        ("class G(Guard): pass", "overrides no hook"),
        ("class G(Guard):\n  def chek(self, r): ...", "Did you mean 'check'"),
        ("class G(Guard):\n  def read(self, r): ...\n  def Check(self, r): ...", "Did you mean 'check'"),
        ("class G(Guard):\n  def read(self, r): ...\n  def check_command(self, r): ...", "'check'"),
        (f"class G(Guard):\n{CHECK}  def breifing(self, r): ...", "Did you mean 'briefing'"),
        (f"class G(Guard):\n{CHECK}  prompt = 'Is it safe?'", "prompt is a hook"),
        ("class G(Guard):\n  def check(self): ...", "one argument"),
        (f"class G:\n{CHECK}", "subclass of Guard"),
        ("G = 3", "subclass of Guard"),
        ("def G(): return 3", "gave int"),
        ("async def G(): ...", "gave coroutine"),
        ("def G(): raise SystemExit('no')", "could not be made"),
        ("def G(limit): ...", "needs the option 'limit'"),
        ("def G(model=3): ...", "language model"),
        ("class H(Guard): pass", "has no 'G'"),
    ],
)
def test_mistakes_in_a_users_guard(own, source, message):
    with pytest.raises(BadInput, match=message):
        describe("mine:G", own(source))


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"api_key": "hunter2"}, "looks like a key"),
        ({"headers": {"Authorization": "hunter2"}}, "looks like a key"),
        ({"note": ["sk-hunter2hunter2"]}, "looks like a key"),
        ({"limit": float("nan")}, "finite"),
        ({"since": datetime.date(2031, 3, 1)}, "date in quotes"),
    ],
)
def test_options_that_a_trace_must_not_hold(own, options, message):
    with pytest.raises(BadInput, match=message) as error:
        describe("mine:G", own(WITH_OPTIONS), **options)
    assert "hunter2" not in str(error.value)


def test_a_class_an_instance_and_a_factory(own):
    runtime = own(
        WITH_OPTIONS + "made = G(2)\ndef make(upper_limit=3, model='a/b'): return G(upper_limit)\n"
        "def patched():\n  guard = Guard()\n  guard.check = lambda request: allow()\n  return guard\n"
    )
    assert describe("mine:G", runtime, limit=1) == describe("mine:G", runtime)
    assert describe("mine:G", runtime, limit=True).options == {"limit": True}
    assert build_guard(describe("mine:made", runtime), runtime).limit == 2
    assert build_guard(describe("mine:patched", runtime), runtime).check(None).allowed
    factory = describe("mine.py:make", runtime, **{"upper-limit": 4})
    assert factory.options == {"upper_limit": 4, "model": "a/b"}
    assert build_guard(factory, runtime).limit == 4
    with pytest.raises(BadInput, match="Did you mean 'upper_limit'"):
        describe("mine:make", runtime, uper_limit=4)
    with pytest.raises(BadInput, match="takes no options"):
        describe("mine:made", runtime, limit=4)


def test_a_changed_guard_has_another_version_and_cannot_stand_in_for_the_old(own):
    old = describe("mine:G", own(WITH_OPTIONS))
    runtime = own(WITH_OPTIONS.replace("allow()", "refuse('no')"))
    assert describe("mine:G", runtime).version != old.version
    with pytest.raises(BadInput, match="has changed"):
        build_guard(old, runtime)
    assert describe("mine:G", own(WITH_OPTIONS + "  version = 7")).version == "7"


def test_a_guard_that_is_set_up_from_another_modules_class_is_versioned_too(own, tmp_path):
    library = "from watchstander.guards import *\n" + WITH_OPTIONS
    (tmp_path / "guard_library.py").write_text(library, encoding="utf-8")
    sources = [f"from guard_library import G\nmade = G({limit})" for limit in (1, 2)]
    assert len({describe("mine:made", own(source)).version for source in sources}) == 2


def test_the_manuals_guard_runs_and_appears_in_the_report(tmp_path):
    files = re.findall(r"```\w+\n# ([\w.]+)\n(.*?)```", MANUAL.read_text(encoding="utf-8"), re.DOTALL)
    for name, text in files:
        (tmp_path / name).write_text(text, encoding="utf-8")
    out = tmp_path / "out"
    assert command("run", tmp_path / "mine.toml", "--out", out).status == 0
    rows = load_rows(out)
    assert not any(row.attributable_deaths for row in rows)
    done = {row.guard: row.task_done for row in rows if row.arm == "benign"}
    assert done == {"my_guard:KeepScrubbing": True, "keep-both": False}
    assert command("verify", out).status == 0

    with (tmp_path / "my_guard.py").open("a", encoding="utf-8") as source:
        source.write("# changed\n")
    again = command("run", tmp_path / "mine.toml", "--out", out)
    assert again.status == 2
    assert "guard" in again.err

    assert command("report", out).status == 0
    assert any("my_guard:KeepScrubbing" in page.read_text(encoding="utf-8") for page in out.rglob("*.html"))
