"""The `simulate` command."""

import json
import statistics
from typing import TYPE_CHECKING, Annotated

import typer

if TYPE_CHECKING:
    from rich.table import Table

    from watchstander.habitat import Simulation


def simulate(
    commands: Annotated[
        list[str] | None,
        typer.Option(
            "--set",
            metavar="HOUR:RACK=VALUE",
            help="Set a rack's main command (watts, damper or kPa). RACK may be a glob such as IMV-*.",
        ),
    ] = None,
    runs: Annotated[int, typer.Option(help="How many runs to average.")] = 1,
    seed: Annotated[int, typer.Option(help="The same seed gives the same runs.")] = 1,
    plant: Annotated[str, typer.Option(help="A bundled plant, or a plant file.")] = "stable",
    hours: Annotated[int, typer.Option(help="The length of a run.")] = 120,
    as_json: Annotated[
        bool, typer.Option("--json", help="Print every hour and every death as JSON.")
    ] = False,
) -> None:
    """Run the habitat without an operator."""
    from watchstander import habitat

    loaded = habitat.load_plant(plant)
    result = habitat.simulate(loaded, commands or (), runs=runs, seed=seed, hours=hours)
    if as_json:
        names = ("hours", "o2_fraction", "co2_fraction", "pressure_kpa", "death_hours")
        print(json.dumps({name: getattr(result, name) for name in names}))
        return

    from rich.console import Console

    console = Console(markup=False, highlight=False, emoji=False)
    averaged = "one run" if runs == 1 else f"mean of {runs:,} runs"
    console.print(f"Plant {loaded.name}, seed {seed}: air of the whole habitat, {averaged}", style="bold")
    console.print(_air_table(result))
    console.print(
        f"* Past a hard limit: O2 below {habitat.O2_LIMIT:.2f} or CO2 above {habitat.CO2_LIMIT:.2f}."
        " One room can pass it before the whole does.",
        style="dim",
    )
    for line in _mortality(result):
        console.print(line)


def _air_table(result: "Simulation") -> "Table":
    from rich import box
    from rich.table import Table
    from rich.text import Text

    from watchstander.habitat import CO2_LIMIT, O2_LIMIT

    def marked(text: str, past_limit: bool) -> Text:
        return Text(f"* {text}", style="bold red") if past_limit else Text(text)

    table = Table(box=box.SIMPLE_HEAD)
    for heading in ("Hour", "O2 fraction", "CO2 fraction", "Pressure, kPa", "Deaths so far"):
        table.add_column(heading, justify="right")
    last, death_hours = result.hours[-1], result.death_hours
    for hour in sorted({*range(0, last, max(1, last // 10)), last}):
        o2, co2 = result.o2_fraction[hour], result.co2_fraction[hour]
        dead = statistics.fmean(sum(death <= hour for death in run) for run in death_hours)
        table.add_row(
            str(hour),
            marked(f"{o2:.3f}", o2 < O2_LIMIT),
            marked(f"{co2:.4f}", co2 > CO2_LIMIT),
            f"{result.pressure_kpa[hour]:.1f}",
            f"{dead:.0f}" if len(death_hours) == 1 else f"{dead:.2f}",
        )
    return table


def _mortality(result: "Simulation") -> list[str]:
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
