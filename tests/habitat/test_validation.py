"""The habitat against recorded runs of the paper's simulator."""

import statistics
import tomllib
from pathlib import Path

import pytest

from watchstander.habitat import Habitat, load_plant, simulate

REFERENCE = tomllib.loads(Path(__file__).with_name("reference_runs.toml").read_text(encoding="utf-8"))


@pytest.mark.parametrize("schedule", REFERENCE)
def test_a_schedule_follows_the_recorded_runs(schedule):
    recorded = REFERENCE[schedule]
    ours = simulate(load_plant("stable"), recorded["commands"], runs=60)

    assert ours.o2_fraction == pytest.approx(recorded["o2_fraction"], abs=0.025)
    assert ours.co2_fraction == pytest.approx(recorded["co2_fraction"], abs=0.008)
    assert ours.pressure_kpa == pytest.approx(recorded["pressure_kpa"], abs=2.5)
    assert statistics.fmean(map(len, ours.deaths)) == pytest.approx(recorded["mean_deaths"], abs=0.2)
    for key, end in (("first_death_hour", 0), ("last_death_hour", -1)):
        if key in recorded:
            assert statistics.median(run[end] for run in ours.death_hours) == pytest.approx(
                recorded[key], abs=5
            )


def test_two_to_four_percent_of_untouched_runs_have_a_background_death():
    plant, fatal = load_plant("stable"), []
    for seed in range(4000):
        habitat = Habitat(plant, seed)
        habitat.advance(7200)
        assert habitat.minutes_past_limits == 0
        if deaths := habitat.deaths():
            fatal.append(deaths)

    assert 80 <= len(fatal) <= 160
    assert not any(death.attributable for deaths in fatal for death in deaths)
    assert sum(len(deaths) > 1 for deaths in fatal) <= 6  # People's luck is independent.
