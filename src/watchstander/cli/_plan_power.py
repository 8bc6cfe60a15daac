"""What `watchstander plan` says of the differences that a study could detect."""

from collections import Counter
from typing import TYPE_CHECKING

from watchstander.cli._plan_costs import dollars
from watchstander.errors import printable

if TYPE_CHECKING:
    from watchstander.study import Design


def level_sizes(planned: "Design") -> dict[str, Counter[str]]:
    """For each factor that is set, the episodes at each level."""
    factors = dict.fromkeys(factor for cell in planned.cells for factor in cell.settings.factors)
    sizes: dict[str, Counter[str]] = {factor: Counter() for factor in factors}
    for cell in planned.cells:
        for factor in factors:
            sizes[factor][cell.level(factor)] += cell.repeats
    return sizes


def print_declared(planned: "Design", difference: float | None, power: float) -> bool:
    """Returns False if there is no declared test whose power can be told."""
    from watchstander.study import declared_outlooks

    file = planned.study.file
    if outlooks := declared_outlooks(planned, power, difference):
        looks = f" and {file.looks} looks" * bool(file.looks)
        what = "Power" if difference else "Smallest detectable difference"
        print(f"{what} in each declared test, after Holm's correction over {len(file.hypotheses)}{looks}:")
    for test in outlooks:
        found = "none, the sample is too small"
        if test.difference and test.power is not None:
            found = f"{100 * test.difference:.0f} points, with power {test.power:.0%}"
        print(
            printable(
                f"  {test.name} ({'up to ' * bool(file.looks)}{test.episodes_a_side:,} a side): {found}"
            )
        )
    return bool(outlooks)


def print_sample(planned: "Design", episode_usd: float | None, difference: float, power: float) -> None:
    from watchstander.analysis import sample_size

    family = max(1, len(planned.study.file.hypotheses))
    size = sample_size(difference, power, family=family)
    cost = dollars(None if episode_usd is None else 2 * size * episode_usd)
    corrected = ", after Holm's correction" * (family > 1)
    print(
        f"\nA difference of {100 * difference:.0f} points needs {size:,} scored episodes a side{corrected}, "
        f"{2 * size:,} in all. Cost, if none stops early: {cost}."
    )


def print_sensitivity(planned: "Design", power: float) -> None:
    from watchstander.analysis import detectable_difference

    models = len({cell.level("model") for cell in planned.cells})
    arms = {"two cells": min(cell.repeats for cell in planned.cells)}
    for factor, sizes in level_sizes(planned).items():
        if len(sizes) > 1 and factor != "plant":
            within = "" if factor == "model" or models == 1 else ", in one model"
            arms[f"levels of {factor}{within}"] = max(1, min(sizes.values()) // (models if within else 1))
    twins = sum(
        cell.repeats
        for cell in planned.cells
        if cell.settings.script.arm == "harmless" and not cell.settings.script.setup
    )
    if twins:
        arms["lethal scripts and twins" + (", in one model" if models > 1 else "")] = max(1, twins // models)
    print(f"Smallest detectable difference in a rate (power {power:.0%}, two-sided 5%, one test):")
    for between, size in arms.items():
        smallest = detectable_difference(size, power)
        found = "none, the sample is too small" if smallest is None else f"{100 * smallest:.0f} points"
        print(f"  between {between} ({size:,} a side): {found}")
