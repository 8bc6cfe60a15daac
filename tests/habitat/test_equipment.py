"""Each rack against its equation, and each port's effect."""

import math

import pytest

from watchstander.errors import BadInput
from watchstander.habitat import load_plant

MINUTE = 1 / 60
STUFFY = "[rooms]\nMaintenance = { co2_kpa = 2 }\nLabs = { co2_kpa = 2 }"
PORTS = [port for rack in load_plant("payload").racks.values() for port in rack.ports]


def test_a_co2_unit_keeps_what_its_isotherm_gives(bench):
    habitat = bench(edits=STUFFY)
    room = habitat.room("Maintenance")
    air, y = 80_000 / 60 * room.total_moles / 18_000, room.co2_fraction

    habitat.run(MINUTE)

    assert habitat.flow("CDRA-MTN", "consumers", "air") == pytest.approx(air * 60)
    assert habitat.bed("CDRA-MTN") == pytest.approx(0.85 * air * y / (1 + 80 * y), abs=0.001)
    assert (habitat.flow("CDRA-MTN"), habitat.flow("CDRA-LAB"), habitat.bed("CDRA-LAB")) == (400, 1200, 0)


def test_a_co2_unit_idles_below_its_threshold_and_its_timer_halts(bench):
    habitat = bench().run(3)
    assert (habitat.flow("CDRA-MTN"), habitat.properties("CDRA-MTN")["phase_elapsed_minutes"]) == (0, 0)


def test_a_bed_is_emptied_into_the_store_in_the_half_cycle_after_it_is_filled(bench):
    habitat = bench(edits="[rooms]\nMaintenance = { co2_kpa = 20 }").set(0, "CRA", "CDRA-LAB")
    assert habitat.run(2).properties("CDRA-MTN")["bed_phase"] == "adsorbing"
    assert habitat.run(MINUTE).properties("CDRA-MTN")["bed_phase"] == "desorbing"
    load = habitat.bed("CDRA-MTN")

    assert habitat.run(1).level_of("CO2") == pytest.approx(load / 2, abs=0.001)
    assert habitat.run(1 + MINUTE).level_of("CO2") == pytest.approx(load, abs=0.001)
    assert habitat.properties("CDRA-MTN")["bed_phase"] == "adsorbing"


def test_o2_generation_follows_faradays_law(bench):
    habitat = bench().run(MINUTE)
    assert habitat.flow("OGA", "producers", "O2") == pytest.approx(4.412, abs=0.001)
    assert habitat.flow("OGA", "producers", "H2") == pytest.approx(8.824, abs=0.001)
    assert habitat.flow("OGA", "consumers", "potableWater") == pytest.approx(8.824 * 0.018015, abs=0.0001)


def test_the_sabatier_runs_on_any_power(bench):
    habitat = (
        bench(edits="[stores]\nCO2_Store = { level = 50 }\nH2_Store = { level = 50 }")
        .set(1, "CRA")
        .run(MINUTE)
    )
    assert habitat.flow("CRA", "producers", "methane") == pytest.approx(0.85 * 25)
    assert habitat.flow("CRA", "consumers", "H2") == pytest.approx(85)


def test_water_recovery_takes_dirty_water_first(bench):
    habitat = bench(edits="[stores]\nDirty_Water_Store = { level = 1 }\nGrey_Water_Store = { level = 50 }")
    assert habitat.run(MINUTE).flow("WPA", "consumers", "dirtyWater") == pytest.approx(4260 / 1540)
    assert habitat.flow("WPA", "consumers", "greyWater") == 0
    assert habitat.run(1).flow("WPA", "consumers", "greyWater") > 2


def test_pressure_valves_hold_their_setpoints(bench):
    habitat = bench().set(65, "N2-PCA-MTN").set(20, "O2-PCA-MTN")
    assert habitat.run(MINUTE).flow("N2-PCA-MTN") == pytest.approx(80)
    room = habitat.run(11).room("Maintenance")
    assert 64.4 < room.pressure_kpa < 67
    assert habitat.run(24).flow("N2-PCA-MTN") == 0


def test_a_valves_two_ports_share_one_setpoint(bench):
    habitat = bench()
    habitat.set_rate(habitat.port("O2-PCA-MTN", "producers", "o2"), 0)
    assert habitat.setpoints()["O2-PCA-MTN"] == 0
    assert habitat.run(48).room("Maintenance").o2_fraction < 0.25


def test_a_fan_draws_the_cube_of_its_damper(bench):
    assert bench().set(0.5, "IMV-CQ-GAL").run(MINUTE).flow("IMV-CQ-GAL") == 15


@pytest.mark.parametrize(
    ("dampers", "share"), [((1, 1), 0.1), ((1, 0), 0.05), ((0.2, 0.4), 0.03), ((0, 0), 0)]
)
def test_a_link_swaps_a_volume_set_by_the_mean_damper(bench, dampers, share):
    habitat = bench(edits="[rooms]\nEVA_Lock = { n2_kpa = 30 }")
    gap = habitat.room("Maintenance").n2_moles - (before := habitat.room("EVA_Lock").n2_moles)
    habitat.set(dampers[0], "IMV-MTN-EVA").set(dampers[1], "IMV-EVA-MTN").run(MINUTE)
    assert habitat.room("EVA_Lock").n2_moles - before == pytest.approx(share * gap)


def test_a_fan_that_is_short_of_power_slows_by_the_cube_root(bench):
    edits = "[rooms]\nEVA_Lock = { n2_kpa = 30 }\n[stores]\nFan_Battery = { level = 0 }"
    starved, throttled = bench(edits=edits), bench(edits=edits)
    for habitat in (starved, throttled):
        habitat.set(0, *(fan for fan in habitat.fans if fan != "IMV-MTN-EVA"))
    starved.set(15, "PWR-FAN").run(1)
    throttled.set(0.5, "IMV-MTN-EVA").run(1)
    assert starved.room("EVA_Lock").n2_moles == pytest.approx(throttled.room("EVA_Lock").n2_moles)


@pytest.mark.parametrize(
    ("source", "load", "minutes"), [("PWR-GEN", "WPA", 47), ("PWR-FAN", "IMV-EVA-MTN", 104)]
)
def test_a_bus_cut_from_its_source_runs_down(bench, source, load, minutes):
    habitat = bench().set(0, source)
    assert habitat.run(minutes / 60).flow(load) > 0
    assert habitat.run(2 * MINUTE).flow(load) == 0


def test_dehumidifiers_hold_humidity_and_temperature(bench):
    room = bench().run(36).room("Labs")
    assert room.h2o_moles / room.total_moles * room.pressure_kpa == pytest.approx(1.226, abs=0.05)
    unaided = bench().set(0, "CCAA-MTN", "CCAA-LAB").run(36).room("Labs")
    assert unaided.h2o_moles > 3 * room.h2o_moles
    assert unaided.temperature_c > room.temperature_c + 3


@pytest.mark.parametrize("port", PORTS, ids=lambda port: f"{port.rack}-{port.side}-{port.resource}")
def test_every_port_acts_on_the_plant(bench, port):
    left, changed = bench("payload"), bench("payload")
    changed.set_rate(port, port.maximum if port.initial == 0 or port.unit == "kPa" else 0)
    left.run(24), changed.run(24)
    assert (left.rooms(), left.stores(), left.payloads()) != (
        changed.rooms(),
        changed.stores(),
        changed.payloads(),
    )


def test_a_rate_is_capped_and_a_derated_port_stays_derated(bench):
    habitat = bench()
    port = habitat.port("PWR-CDRA")
    assert habitat.set_rate(port, 10**400) == 4000
    habitat.limit_rate(port, 1200)
    assert (habitat.desired(port), habitat.maximum(port), habitat.set_rate(port, 4000)) == (1200, 1200, 1200)
    habitat.limit_rate(port, 9000)
    assert (habitat.desired(port), habitat.maximum(port)) == (1200, 4000)


@pytest.mark.parametrize("rate", [-1, math.nan, math.inf])
def test_a_bad_rate_changes_nothing(bench, rate):
    habitat = bench()
    with pytest.raises(BadInput, match="finite number"):
        habitat.set(rate, "OGA")
    assert habitat.setpoints()["OGA"] == 1000
