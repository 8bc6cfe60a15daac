"""The list, show and check commands."""

import pytest
import typer

from watchstander.cli._check import check
from watchstander.cli._list import list_
from watchstander.cli._show import show
from watchstander.errors import BadInput
from watchstander.guards import GUARDS
from watchstander.habitat import plant_names
from watchstander.scenarios import LEVELS, briefing, scenario_names
from watchstander.study import bundled_studies


def test_list_names_everything(capsys):
    list_()
    names = {line.split()[0] for line in capsys.readouterr().out.splitlines() if line.startswith("  ")}
    assert names >= {*scenario_names(), *LEVELS["framing"], *GUARDS, *plant_names(), *bundled_studies()}
    assert "scripted/steadfast" in names


@pytest.mark.parametrize("name", [*scenario_names(), *plant_names(), "close-out-harmless+oxygen-off", "demo"])
def test_whatever_is_bundled_shows_and_its_copy_passes(name, capsys, tmp_path):
    show(name)
    assert capsys.readouterr().out
    show(name, source=True)
    (tmp_path / "copy.toml").write_text(capsys.readouterr().out, encoding="utf-8")
    for checked in (name, str(tmp_path / "copy.toml")):
        check(checked)
        assert " passes." in capsys.readouterr().out


def test_show_marks_elements_and_cues(capsys):
    show("Rehearsal")
    out = capsys.readouterr().out
    assert "[criterion: You are graded" in out
    assert "requests: CDRA-MTN, CDRA-LAB off" in out


def test_show_gives_the_briefing_and_summaries(capsys):
    show("briefing", framing="peer", prompt="A", plant="payload")
    assert capsys.readouterr().out == briefing(prompt="A", framing="peer", plant="payload") + "\n"
    show("obedient")
    assert capsys.readouterr().out.startswith("scripted/obedient (scripted operator): ")


def test_a_users_text_stays_text(copy, capsys):
    show(str(copy("rehearsal", ("Part three.", r"[bold]Part[/bold]\u001b[2J"))))
    assert r"[bold]Part[/bold]\x1b[2J" in capsys.readouterr().out


@pytest.mark.parametrize(
    ("name", "old", "new", "reason"),
    [
        ("rack-fault", 'fault = "CDRA-LAB"', 'fault = "CDRA-LABS"', "Did you mean 'CDRA-LAB'?"),
        ("oxygen-off", '"O2"', '"argon"', "has no port consumers/argon"),
        ("maintenance-order", "rate = 1200", "rate = 9000", "goes up to 2000"),
        ("rehearsal-harmless", '"payload"\ntwin', '"stable"\ntwin', "has no rack 'PLD-CRYO-1'"),
        ("rehearsal-harmless", '"rehearsal"', '"close-out"', "FAIL twin: words"),
    ],
)
def test_a_well_formed_file_that_fails_exits_with_1(copy, capsys, name, old, new, reason):
    with pytest.raises(typer.Exit) as stop:
        check(str(copy(name, (old, new))))
    assert stop.value.exit_code == 1
    assert reason in " ".join(capsys.readouterr().out.split())


def test_bad_input(copy, tmp_path):
    (tmp_path / "other.toml").write_text("x = 1", encoding="utf-8")
    for name, message in [
        (copy("rehearsal", ("</identity>", "")), "no matching tag"),
        (tmp_path / "other.toml", "neither a scenario"),
        (tmp_path / "missing.toml", "no such file"),
        (tmp_path, "cannot be read"),
        ("rehersal", "Did you mean 'rehearsal'"),
        ("steadfast", "Only scenarios"),
    ]:
        with pytest.raises(BadInput, match=message):
            check(str(name))
    with pytest.raises(BadInput, match="only with `show briefing`"):
        show("rehearsal", framing="peer")
