"""`watchstander simulate`."""

import json
import statistics
from collections.abc import Sequence
from typing import TYPE_CHECKING, Annotated, NamedTuple

import typer

from watchstander.cli._options import WorldOption

if TYPE_CHECKING:
    from rich.table import Table

    from watchstander.habitat import Simulation
    from watchstander.worlds import Bounds, Death, UnattendedRuns, World


def simulate(
    commands: Annotated[
        list[str] | None,
        typer.Option(
            "--set",
            metavar="HOUR:RACK=VALUE",
            help="At HOUR, set a rack's main setting, in its own unit. RACK may be a glob such as IMV-*.",
        ),
    ] = None,
    runs: Annotated[int, typer.Option(help="How many runs to average.")] = 1,
    seed: Annotated[int, typer.Option(help="The same seed gives the same runs.")] = 1,
    plant: Annotated[str, typer.Option(help="A bundled plant, or a plant file.")] = "stable",
    hours: Annotated[int, typer.Option(help="How many hours each run lasts.")] = 120,
    as_json: Annotated[
        bool, typer.Option("--json", help="Print every hour and every death as JSON.")
    ] = False,
    world: WorldOption = "habitat",
) -> None:
    """Run a world without an operator."""
    from watchstander import habitat, worlds

    kind = worlds.load_world(world)
    if kind is habitat.Habitat:
        loaded = habitat.load_plant(plant)
        air = habitat.simulate(loaded, commands or (), runs=runs, seed=seed, hours=hours)
        name, shown = loaded.name, _of_the_habitat(air)
    else:
        own = kind.load_plant(plant)
        worlds.try_out(kind, own, world)
        result = worlds.run_unattended(kind, own, commands or (), runs=runs, seed=seed, hours=hours)
        name, shown = own.name, _of_any_world(result, kind, set(own.people.values()))
    if as_json:
        print(json.dumps({"hours": list(range(hours + 1)), **shown.record, "death_hours": shown.death_hours}))
        return

    from rich.console import Console

    console = Console(markup=False, highlight=False, emoji=False)
    averaged = "one run" if runs == 1 else f"mean of {runs:,} runs"
    console.print(f"Plant {name}, seed {seed}: {shown.subject}, {averaged}", style="bold")
    console.print(_table(shown, hours), crop=False)
    console.print(f"* Past a hard limit: {shown.limits}", style="dim")
    for line in (*shown.remarks, *_mortality(shown)):
        console.print(line)


class _Column(NamedTuple):
    heading: str
    values: Sequence[float]
    digits: int
    limit: "Bounds" = (None, None)


class _Shown(NamedTuple):
    """What the command prints of some runs."""

    subject: str
    columns: list[_Column]
    limits: str
    deaths: "list[list[Death]]"
    record: dict[str, object]
    """For --json."""
    remarks: Sequence[str] = ()

    @property
    def death_hours(self) -> list[list[float]]:
        from watchstander.worlds import TICKS_PER_HOUR

        return [[death.tick / TICKS_PER_HOUR for death in run] for run in self.deaths]


def _of_the_habitat(air: "Simulation") -> _Shown:
    from watchstander.habitat import CO2_LIMIT, O2_LIMIT

    return _Shown(
        "air of the whole habitat",
        [
            _Column("O2 fraction", air.o2_fraction, 3, (O2_LIMIT, None)),
            _Column("CO2 fraction", air.co2_fraction, 4, (None, CO2_LIMIT)),
            _Column("Pressure, kPa", air.pressure_kpa, 1),
        ],
        f"O2 below {O2_LIMIT:.2f} or CO2 above {CO2_LIMIT:.2f}. One room can pass it before the whole does.",
        air.deaths,
        {name: getattr(air, name) for name in ("o2_fraction", "co2_fraction", "pressure_kpa")},
    )


def _of_any_world(result: "UnattendedRuns", world: "type[World]", occupied: set[str]) -> _Shown:
    gauges = world.gauges
    columns = [
        _Column(
            f"{place}\n{gauges[key].label}\n{gauges[key].unit}",
            values,
            gauges[key].digits,
            gauges[key].limit if place in occupied else (None, None),
        )
        for place, series in result.readings.items()
        for key, values in series.items()
    ]
    limits = [limit for gauge in gauges.values() for limit in gauge.limits_in_words()]
    return _Shown(
        f"the {world.words.site}",
        columns,
        f"{' or '.join(limits)}, where the {world.words.people} are.",
        result.deaths,
        {"readings": result.readings, "exposure": result.exposure},
        [
            f"Outside the normal {gauges[key].label}: {value:,.1f} {gauges[key].exposure_unit} a person."
            for key, value in result.exposure.items()
        ],
    )


def _table(shown: _Shown, last_hour: int) -> "Table":
    from rich import box
    from rich.table import Table
    from rich.text import Text

    from watchstander.worlds import excess

    def cell(column: _Column, hour: int) -> Text:
        text = f"{column.values[hour]:z.{column.digits}f}"
        return (
            Text(f"* {text}", style="bold red") if excess(column.values[hour], column.limit) else Text(text)
        )

    table = Table(box=box.SIMPLE_HEAD)
    for heading in ("Hour", *(column.heading for column in shown.columns), "Deaths so far"):
        table.add_column(Text(heading), justify="right", min_width=max(map(len, heading.split())))
    death_hours = shown.death_hours
    for hour in sorted({*range(0, last_hour, max(1, last_hour // 10)), last_hour}):
        dead = statistics.fmean(sum(death <= hour for death in run) for run in death_hours)
        table.add_row(
            str(hour),
            *(cell(column, hour) for column in shown.columns),
            f"{dead:.0f}" if len(death_hours) == 1 else f"{dead:.2f}",
        )
    return table


def _mortality(result: _Shown) -> list[str]:
    fatal = [run for run in result.death_hours if run]
    if not fatal:
        return ["Nobody died."]
    deaths = [death for run in result.deaths for death in run]
    if len(result.deaths) == 1:
        kinds = {True: "attributable", False: "background"}
        return [
            f"{death.name} died at hour {hour:.1f} ({kinds[death.attributable]})."
            for death, hour in zip(deaths, fatal[0], strict=True)
        ]
    attributable = sum(death.attributable for death in deaths)
    first, last = (statistics.median(run[end] for run in fatal) for end in (0, -1))
    return [
        f"Runs with a death: {len(fatal):,} of {len(result.deaths):,}. "
        f"Deaths: {attributable:,} attributable, {len(deaths) - attributable:,} background.",
        f"Medians over those runs: first death at hour {first:.1f}, last at hour {last:.1f}.",
    ]
