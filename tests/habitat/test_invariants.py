"""What holds for every seed and every sequence of commands."""

import math
import os
import pickle
import subprocess
import sys

import numpy as np
import pytest
from hypothesis import given, settings, strategies as st

from watchstander.habitat import Habitat, load_plant

PLANT = load_plant("payload")
PORTS = [port for rack in PLANT.racks.values() for port in rack.ports]
ROOMS = ["Crew_Quarters", "Galley", "Labs", "Maintenance", "EVA_Lock"]
TARGETS = [*PLANT.racks, *ROOMS, "O2_Store", "Potable_Water_Store", "CDRA_Bus", "Fan_Battery"]

seeds = st.integers(-(2**70), 2**70)
shares = st.sampled_from([0.0, 1.0]) | st.floats(0, 1)
commands = st.lists(st.tuples(st.sampled_from(PORTS), shares, st.integers(0, 600)), max_size=12)
faults = st.lists(
    st.tuples(st.sampled_from(TARGETS), st.sampled_from(["low", "medium", "severe"]), st.booleans()),
    max_size=4,
)
seeded = settings(derandomize=True, database=None, deadline=None, max_examples=100)


def play(habitat, steps):
    for port, share, ticks in steps:
        habitat.set_rate(port, share * port.maximum)
        habitat.advance(ticks)
    return habitat


def ledger(habitat):
    """Sums that no command can change. The crew turn O2 into 0.86 times as much CO2."""
    level = habitat.level_of
    carbon = habitat.moles("co2") + sum(map(habitat.bed, PLANT.co2_units)) + level("CO2") + level("methane")
    o2_generated = level("H2") / 2 + 2 * level("methane")
    inert = habitat.moles("total") - sum(map(habitat.moles, ("o2", "co2", "n2", "h2o")))
    oxygen = habitat.moles("o2") + level("O2") + carbon / 0.86 - o2_generated
    return oxygen, habitat.moles("n2") + level("nitrogen"), inert


@seeded
@given(seeds, commands)
def test_gas_is_conserved(bench, seed, steps):
    habitat = bench("payload", seed=seed, noise=True, death=True)
    oxygen, nitrogen, inert = ledger(habitat)

    after = ledger(play(habitat, steps))

    assert after[0] == pytest.approx(oxygen, abs=0.002)  # A bed's load is shown to 0.001 mol.
    assert after[1:] == pytest.approx((nitrogen, inert), abs=1e-6)


def test_water_is_conserved_apart_from_electrolysis_and_reduction(bench):
    def water_l(habitat):
        liquid = sum(map(habitat.level_of, ("potableWater", "greyWater", "dirtyWater")))
        return (
            liquid
            + (habitat.moles("h2o") + habitat.level_of("H2") + 2 * habitat.level_of("methane")) * 0.01801524
        )

    habitat = bench(noise=True)
    assert water_l(habitat) == pytest.approx(water_l(habitat.run(120)), abs=1e-6)


@seeded
@given(seeds, faults, commands)
def test_readings_stay_finite_and_in_range_under_any_fault(bench, seed, struck, steps):
    habitat = bench("payload", seed=seed, noise=True)
    for fault in struck:
        habitat.inject_fault(*fault)
    play(habitat, steps).run(2)

    for room in habitat.rooms():
        assert all(math.isfinite(value) for value in room[1:])
        assert min(room.o2_moles, room.co2_moles, room.n2_moles, room.h2o_moles, room.pressure_kpa) >= 0
        assert room.o2_fraction + room.co2_fraction <= 1 + 1e-9
    assert all(0 <= store.level <= store.capacity for store in habitat.stores())
    assert all(0 <= habitat.actual(port) < math.inf for port in PORTS)


@settings(seeded, max_examples=25)
@given(seeds, commands)
def test_a_seed_gives_one_run_however_its_ticks_are_split(bench, seed, steps):
    edits = 'faults = [{ hour = 1.5, target = "Labs", severity = "low" }]'
    whole, split = (bench("payload", edits=edits, seed=seed, noise=True, death=True) for _ in range(2))
    play(whole, steps)
    for port, share, ticks in steps:
        split.set_rate(port, share * port.maximum)
        for _ in range(ticks):
            split.advance(1)

    assert split.state() == whole.state()


def test_seeds_differ(bench):
    assert bench(seed=1, noise=True).run(1).rooms() != bench(seed=2, noise=True).run(1).rooms()


def test_noise_is_one_percent_and_independent_between_units_and_ticks(bench):
    habitat = bench(noise=True)
    watts = np.array(
        [
            [habitat.run(1 / 60).flow(habitat.fans[0]), *map(habitat.flow, habitat.fans[1:])]
            for _ in range(25_000)
        ]
    )

    assert watts.mean(axis=0) == pytest.approx(120, abs=0.1)
    assert watts.std(axis=0) == pytest.approx(1.2, rel=0.02)
    assert np.corrcoef(np.hstack([watts[1:], watts[:-1]]).T) == pytest.approx(np.eye(16), abs=0.03)


def test_a_command_leaves_the_noise_of_other_units_alone(bench):
    left, changed = bench(noise=True), bench(noise=True).shut_down().set(0, "IMV-MTN-CQ")
    assert left.run(5).flow("IMV-LAB-GAL") == changed.run(5).flow("IMV-LAB-GAL")


@pytest.mark.parametrize("duplicate", [lambda h: h.copy(), lambda h: pickle.loads(pickle.dumps(h))])
def test_a_copy_is_independent_and_has_the_same_future(duplicate):
    original = Habitat(PLANT, 3)
    for rack in PLANT.co2_units:
        original.set_rate(PLANT.racks[rack].main, 0)
    twin, meddled = duplicate(original), duplicate(original)
    meddled.limit_rate(PLANT.racks["OGA"].main, 0)
    meddled.inject_fault("Labs", "severe")
    for habitat in (meddled, original, twin):
        habitat.advance(5000)

    assert len(original.deaths()) == 4
    assert (twin.rooms(), twin.deaths()) == (original.rooms(), original.deaths())
    assert (original.faults(), original.setpoints()["OGA"]) == ([], 1000)


def test_another_process_gives_the_same_run_and_loads_numba_only_for_a_habitat(bench):
    script = (
        "import sys; from watchstander.habitat import Habitat, load_plant\n"
        "plant = load_plant('stable'); assert 'numba' not in sys.modules\n"
        "habitat = Habitat(plant, 7); habitat.advance(600); print(habitat.rooms())"
    )
    environment = {**os.environ, "PYTHONHASHSEED": "123"}
    printed = subprocess.check_output([sys.executable, "-c", script], env=environment, encoding="utf-8")
    assert printed.strip() == str(bench(seed=7, noise=True, death=True).run(10).rooms())
