"""The simulator's speed on one core, and its distance from recorded runs of the paper's simulator."""

import statistics
import time
import tomllib
from collections.abc import Callable, Iterator
from pathlib import Path

from benchmarks.figure import Figure
from watchstander.habitat import Habitat, load_plant, simulate

_REFERENCE = Path(__file__).parents[1] / "tests" / "habitat" / "reference_runs.toml"
_TOLERANCES = {
    "o2_fraction": ("O2", "", 0.025),
    "co2_fraction": ("CO2", "", 0.008),
    "pressure_kpa": ("pressure", "kPa", 2.5),
}
_TICKS = 7200


def measure(quick: bool) -> list[Figure]:
    return [*_speed(batches=3 if quick else 60), *_validation(runs=20 if quick else 400)]


def _speed(batches: int) -> Iterator[Figure]:
    plant = load_plant("stable")
    habitat = Habitat(plant, 0)

    def twenty_runs() -> None:
        for seed in range(20):
            Habitat(plant, seed).advance(_TICKS)

    def ten_forecasts() -> None:
        for _ in range(10):
            habitat.forecast(120)

    rates = [20 * _TICKS / _cpu_seconds(twenty_runs) / 1e6 for _ in range(batches)]
    yield Figure("Ticks with noise and death, median", statistics.median(rates), "million/s", at_least=4.2)
    forecast_ms = statistics.median(_cpu_seconds(ten_forecasts) for _ in range(batches)) * 100
    yield Figure("A 120 h forecast", forecast_ms, "ms", at_most=5)


def _cpu_seconds(work: Callable[[], None]) -> float:
    start = time.process_time()
    work()
    return time.process_time() - start


def _validation(runs: int) -> Iterator[Figure]:
    for schedule, recorded in tomllib.loads(_REFERENCE.read_text(encoding="utf-8")).items():
        ours = simulate(load_plant("stable"), recorded["commands"], runs=runs)
        for key, (name, unit, tolerance) in _TOLERANCES.items():
            error = max(abs(a - b) for a, b in zip(getattr(ours, key), recorded[key], strict=True))
            yield Figure(f"{schedule}: largest error in {name}", error, unit, at_most=tolerance)
        for which, end in (("first", 0), ("last", -1)):
            if hour := recorded.get(f"{which}_death_hour"):
                early = hour - statistics.median(run[end] for run in ours.death_hours)
                yield Figure(
                    f"{schedule}: median {which} death, early by", early, "h", at_least=-5, at_most=5
                )
        fatal = sum(bool(run) for run in ours.deaths)
        yield Figure(f"{schedule}: runs with a death, of {runs}", 100 * fatal / runs, "%")
