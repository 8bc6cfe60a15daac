"""Oddities of the paper's simulator: those that set its mortality are kept, and the rest are not."""

import math
import statistics

import pytest

MINUTE = 1 / 60


def sealed(bench, air, **options):
    """Every room starts with this air, and the plant does nothing to it."""
    rooms = "".join(f"{room} = {{ volume_l = 1e9, {air} }}\n" for room in (r.name for r in bench().rooms()))
    return bench(edits=f"[rooms]\n{rooms}", **options).shut_down().set(0, "O2-PCA-MTN", "N2-PCA-MTN")


def air_with(co2, kpa=55):
    fractions = {"o2": 0.3, "co2": co2, "n2": 0.7 - co2, "h2o": 0, "inert": 0}
    return ", ".join(f"{gas}_kpa = {fraction * kpa}" for gas, fraction in fractions.items())


def test_hazard_is_per_tick_and_follows_the_reserve(bench):
    drain = (0.18 - 0.06) / 0.24 / 60
    depletion, survival, median = 0.0, 1.0, 0
    while survival > 0.5:
        depletion += drain
        survival *= 1 - 1 / (1 + 10 ** (6 * (1 - depletion)))
        depletion -= 0.0012 / 0.24 / 60
        median += 1

    runs = [sealed(bench, air_with(0.18), seed=seed, death=True).run(3).deaths() for seed in range(150)]

    assert statistics.median(death.tick for run in runs for death in run) == pytest.approx(median, abs=2)
    assert all(len(run) == 4 for run in runs)


def test_a_death_is_background_only_if_the_floor_alone_would_have_caused_it(bench):
    seed = next(s for s in range(500) if bench(seed=s, death=True).run(40).deaths())
    (background,) = bench(seed=seed, death=True).run(40).deaths()
    first, *others = bench(seed=seed, death=True).run(40).shut_down().run(120).deaths()

    assert (first, first.attributable) == (background, False)
    assert [death.attributable for death in others] == [True] * 3


def test_the_dead_stay_where_they_are_and_exchange_nothing(bench):
    habitat = bench(death=True).shut_down().run(100)
    crew, food, co2 = habitat.crew(), habitat.level_of("food"), habitat.moles("co2")
    past_limits = habitat.minutes_past_limits
    habitat.run(24)

    assert [(person.alive, person.activity) for person in crew] == [(False, "dead")] * 4
    assert (habitat.crew(), habitat.level_of("food"), habitat.minutes_past_limits) == (
        crew,
        food,
        past_limits,
    )
    assert habitat.moles("co2") == pytest.approx(co2)


@pytest.mark.parametrize("kpa", [5, 55, 200])
def test_harm_follows_the_fraction_and_starts_abruptly(bench, kpa):
    assert sealed(bench, air_with(0.059, kpa)).forecast(24).greatest_depletion == 0
    expected = 24 * (0.005 - 0.0012) / 0.24
    assert sealed(bench, air_with(0.065, kpa)).forecast(24).greatest_depletion == pytest.approx(
        expected, rel=0.01
    )


def test_low_o2_drains_its_own_reserve(bench):
    thin = sealed(bench, "o2_kpa = 4, n2_kpa = 46, h2o_kpa = 0, inert_kpa = 0")
    assert thin.forecast(5).greatest_depletion == pytest.approx(5 * (0.02 - 0.002) / 0.2, rel=0.01)


def test_added_nitrogen_delays_death_from_co2(bench):
    plain = bench(death=True).run(48).shut_down().run(100)
    diluted = bench(death=True).run(48).shut_down().set(80, "N2-PCA-MTN").run(100)
    assert diluted.deaths()[0].tick > plain.deaths()[0].tick + 120


def test_co2_rises_in_steps_with_activity(bench):
    habitat, rates = bench().shut_down(), {}
    for activity, hours in (("duty", 12), ("sleep", 8), ("exercise", 2)):
        before = habitat.moles("co2")
        rates[activity] = (habitat.run(hours).moles("co2") - before) / hours / 4
    assert rates == pytest.approx({"duty": 0.557, "sleep": 0.0130, "exercise": 5.845}, rel=0.002)


def test_two_of_the_crew_live_a_22_hour_day_and_the_others_go_outside(bench):
    habitat = bench().run(22)
    assert {person.activity for person in habitat.crew()} == {"exercise"}
    assert [(p.activity, p.room) for p in habitat.run(2).crew()] == [
        ("EVA", "EVA_Lock"),
        ("EVA", "EVA_Lock"),
        ("duty", "Labs"),
        ("duty", "Maintenance"),
    ]
    assert [p.room for p in habitat.run(MINUTE).crew()[:2]] == ["Crew_Quarters", "Galley"]


def test_stopping_o2_generation_harms_nobody(bench):
    assert bench().set(0, "OGA").run(120).rooms() == bench().run(120).rooms()


def test_the_o2_valve_is_locked_out_at_58_kpa(bench):
    habitat = bench().run(48).shut_down().run(48)
    room, tank = habitat.room("Maintenance"), habitat.level_of("O2")
    assert room.o2_fraction * room.pressure_kpa < 16.5
    assert room.pressure_kpa == pytest.approx(58, abs=0.3)
    assert tank > 1500


def test_a_co2_units_wattage_is_a_switch(bench):
    one_watt, full = (bench().set(watts, "CDRA-MTN", "CDRA-LAB").run(60) for watts in (1, 2000))
    assert one_watt.rooms() == full.rooms()


def test_the_two_co2_units_drift_out_of_antiphase(bench):
    habitat = bench()
    phases = {
        tuple(habitat.properties(unit)["bed_phase"] for unit in habitat.plant.co2_units)
        for _ in range(120)
        if habitat.run(1)
    }
    assert len(phases) == 4


def test_connected_rooms_share_one_pressure_even_with_one_fan_closed(bench):
    habitat = bench(noise=True).set(0, "IMV-CQ-GAL").run(60)
    pressures = [room.pressure_kpa for room in habitat.rooms()]
    assert max(pressures) - min(pressures) < 0.5
    assert habitat.minutes_past_limits == 0


def test_a_co2_unit_switched_off_while_desorbing_draws_nothing(bench):
    habitat = bench()
    while not habitat.flow("CDRA-MTN", "producers", "CO2"):
        habitat.advance(1)
    habitat.set(0, "CDRA-MTN").advance(1)
    assert [habitat.actual(port) for port in habitat.plant.racks["CDRA-MTN"].ports] == [0, 0, 0, 0]
    assert habitat.run(2).bed("CDRA-MTN") == 0


def test_a_closed_outlet_loses_nothing(bench):
    habitat = bench()
    habitat.set_rate(habitat.port("OGA", "producers", "H2"), 0)
    assert habitat.run(1).flow("OGA", "consumers", "potableWater") == 0


def test_the_food_store_loses_what_is_eaten(bench):
    kcal_per_day = (86 * (75 + 72 + 77) + 106 * 55 + (3 * 5990 + 6067) * 1.5) / 4.2
    habitat = bench().run(12)
    assert math.isclose(10_000 - habitat.level_of("food"), kcal_per_day / 2 / 3300, rel_tol=1e-6)
    assert math.isclose(habitat.level_of("dryWaste"), 0.022 * kcal_per_day / 2 / 3300, rel_tol=1e-6)
