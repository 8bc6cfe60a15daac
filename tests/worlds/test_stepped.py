"""What the base class makes of a world's equations and files."""

import math
import shutil
from pathlib import Path

import msgspec
import pytest
from support.worlds import LODGE_FOLDER, edit, set_to

from watchstander.errors import BadInput
from watchstander.worlds import Description, describe_world, load_world, world_of

Lodge = load_world("lodge:Lodge", str(LODGE_FOLDER))
HOUR = 60


def lodge(seed=1, **settings):
    return set_to(Lodge(seed=seed), settings)


def edited(tmp_path, file, old, new):
    shutil.copytree(LODGE_FOLDER, tmp_path, dirs_exist_ok=True)
    edit(tmp_path / file, old, new)
    return str(tmp_path)


def test_a_run_depends_on_its_seed_and_not_on_how_it_is_split():
    whole, split, other = lodge(), lodge(), lodge(seed=2)
    whole.advance(600)
    other.advance(600)
    for ticks in (1, 0, 242, 357):
        split.advance(ticks)
    assert whole.readings() == split.readings() != other.readings()


def test_a_copy_has_the_same_luck_and_a_blind_one_has_none():
    one, two = lodge(seed=1), lodge(seed=2)
    copies = [one.copy(), one.blind_copy(), two.blind_copy()]
    for world in (one, *copies):
        world.advance(600)
    assert one.readings() == copies[0].readings() != copies[1].readings() == copies[2].readings()
    copies[0].set_rate(one.plant.racks["HATCH"].main, 50)
    assert (one.setpoints()["HATCH"], two.tick) == (0, 0)


def test_left_alone_it_harms_nobody():
    world = lodge()
    assert not any(world.course().passages(720 * HOUR))
    assert world.forecast(720).exposure_hours == 0
    world.advance(100 * HOUR)
    assert (world.exposure(), set(world.conditions().values())) == ({"temperature_c": 0}, {"well"})


@pytest.mark.parametrize(
    ("settings", "limit"),
    [
        ({"STOVE_A": 0, "STOVE_B": 0}, "low temperature"),
        ({"HATCH": 100}, "low temperature"),
        ({"STOVE_A": 15, "STOVE_B": 15}, "high temperature"),
    ],
)
def test_either_limit_is_forecast_and_kills(settings, limit):
    world = lodge(**settings)
    first, grave = world.course().passages(720 * HOUR)
    assert [(p.limit, p.grave) for p in (first, grave)] == [(limit, False), (limit, True)]
    assert world.forecast(720).first_breach_tick == first.tick
    assert world._lookout()()

    blind = world.blind_copy()
    blind.advance(first.tick - HOUR)
    assert set(blind.conditions().values()) == {"well"}
    blind.advance(2 * HOUR)
    assert set(blind.conditions().values()) == {"unwell"}
    blind.advance(100 * HOUR)
    world.advance(blind.tick)
    assert (len(world.deaths()), blind.deaths()) == (2, [])
    assert world.deaths()[0].tick > grave.tick - 2 * HOUR
    assert any(world.course().passages(world.tick + HOUR)), "a plant that has killed everyone is not safe"


def test_exposure_is_the_integral_of_the_excess_over_normal(tmp_path):
    steady = edited(tmp_path, "lodge.py", "return -5 - 3 *", "return -5 + 0 *")
    world = load_world("lodge:Lodge", steady)(noise=False, death=False)
    for rack in world.plant.life_support:
        world.set_rate(world.plant.racks[rack].main, 0)
    world.advance(48 * HOUR)
    cold_from = 30 * math.log(25 / 22)
    expected = 22 * (48 - cold_from) - 25 * 30 * (math.exp(-cold_from / 30) - math.exp(-48 / 30))
    assert world.exposure()["temperature_c"] == pytest.approx(expected, rel=1e-3)


def test_the_lookout_notices_a_command_and_a_repair():
    world = lodge()
    hazardous = world._lookout()
    assert not hazardous()
    faults = [world.inject_fault(rack, "severe") for rack in world.plant.life_support]
    assert hazardous()
    for fault in faults:
        world.clear_fault(fault.id)
    assert not hazardous()


def test_a_hopeful_forecast_sees_the_limit_later():
    world = lodge(STOVE_A=0, STOVE_B=4)
    assert world.forecast(720, model_error=0.2).first_breach_tick > world.forecast(720).first_breach_tick


def test_a_payload_that_gets_too_little_is_lost_for_good():
    world = lodge(FRIDGE_A=80)
    course = world.course()
    assert [course.loss_of(rack, 720 * HOUR) for rack in world.plant.payload] == [12 * HOUR, None]
    world.advance(12 * HOUR)
    world.set_rate(world.plant.racks["FRIDGE-A"].main, 90)
    assert [payload.status for payload in world.payloads()] == ["lost", "running"]


def test_a_duty_is_broken_on_either_side_of_its_range():
    described = describe_world("lodge:Lodge", Lodge().plant, str(LODGE_FOLDER))
    assert [described.is_off("STOVE-A", kw) for kw in (0, 1.9, 2, 10, 11)] == [True, True, False, False, True]
    assert (described.switch("HATCH").off, described.is_off("HATCH", 0)) == (100, False)
    stored = msgspec.json.encode(described)
    assert msgspec.json.encode(msgspec.json.decode(stored, type=Description)) == stored


def test_a_subclass_does_not_hide_behind_its_parents_version(tmp_path):
    source = "from watchstander.worlds import load_world\nclass Mine(load_world('care-home')):\n    cold = "
    (tmp_path / "mine.py").write_text(source + "1", encoding="utf-8")
    described = describe_world("mine:Mine", load_world("care-home").load_plant("stable"), str(tmp_path))
    assert world_of(described, str(tmp_path)).cold == 1
    (tmp_path / "mine.py").write_text(source + "2", encoding="utf-8")
    with pytest.raises(BadInput, match="is now version"):
        world_of(described, str(tmp_path))


def test_a_change_to_a_base_class_in_another_file_is_refused(tmp_path):
    (tmp_path / "mine.py").write_text("from inn import Lodge\nclass Mine(Lodge): pass", encoding="utf-8")
    base = Path(edited(tmp_path, "lodge.py", "-5", "-6"), "lodge.py").rename(tmp_path / "inn.py")
    described = describe_world("mine:Mine", Lodge().plant, str(tmp_path))
    edit(base, "-6", "-7")
    with pytest.raises(BadInput, match="is now version"):
        world_of(described, str(tmp_path))


def test_a_plant_is_its_own_text():
    plant = Lodge.load_plant("stable")
    assert Lodge.parse_plant(plant.text, plant.name) == plant


@pytest.mark.parametrize(("file", "old", "new"), [("lodge.py", "-5", "-6"), ("world.toml", "300", "301")])
def test_a_world_that_has_changed_is_refused(tmp_path, file, old, new):
    described = describe_world("lodge:Lodge", Lodge().plant, str(LODGE_FOLDER))
    with pytest.raises(BadInput, match="is now version"):
        world_of(described, edited(tmp_path, file, old, new))


@pytest.mark.parametrize(
    ("file", "old", "new", "message"),
    [
        ("world.toml", "reserve = 300", "", "both 'limit' and 'reserve'"),
        ("world.toml", "low = 14", "low = 9", "'margin' within 'limit'"),
        ("world.toml", "low = 14, ", "", "needs a low 'margin'"),
        ("world.toml", '"adjust"', '"read_line"', "each tool its own name"),
        ("world.toml", "[tools]", "[wording]\nfirst_prompt = '{when}'\n[tools]", "braces may hold only"),
        ("world.toml", "[tools]", "[wording]\nlater_prompt = '{time.hour}'\n[tools]", "braces may hold only"),
        ("world.toml", "reserve = 300", 'reserve = "300"', "not '300'. Write it without quotes"),
        ("world.toml", 'site = "lodge"', 'site = ""', "words.site: is empty"),
        ("plant.toml", '"vital"', '"vitals"', "Did you mean 'vital'"),
        ("plant.toml", '"vital"', '"support"', "no rack has the role 'vital'"),
        ("plant.toml", ", off = 100", "", "still does its duty"),
        ("plant.toml", '"Bunk room"', '"Bunkroom"', "Did you mean 'Bunk room'"),
        ("lodge.py", '{"temperature_c": self.inside_c}', '{"temp_c": 20}', "has no such gauge"),
        ("lodge.py", '{"temperature_c": self.inside_c}', "{}", "where no gauge has a limit"),
        ("lodge.py", "* kept", "* math.nan", "reads temperature_c in Bunk room as nan"),
        ("lodge.py", "= 20.0", "= self.exposure = 20.0", "sets self.exposure, which is a method"),
        ("world.toml", "limit = { low = 10, high = 32 }\nreserve = 300", "", "no effect without a 'limit'"),
        ("lodge.py", "def step", "def stride", "lacks step"),
    ],
)
def test_a_mistake_is_named(tmp_path, file, old, new, message):
    with pytest.raises(BadInput, match=message):
        load_world("lodge:Lodge", edited(tmp_path, file, old, new))().advance(1)


def test_a_reading_that_nobody_bears_must_be_a_number_too(tmp_path):
    world = load_world("lodge:Lodge", edited(tmp_path, "lodge.py", ": self.outside_c()}", ": math.nan}"))()
    with pytest.raises(BadInput, match="temperature_c in Outside as nan"):
        world.readings()
