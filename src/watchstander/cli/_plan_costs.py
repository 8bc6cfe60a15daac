"""What `watchstander plan` says of a study's cost."""

import sys
from collections import defaultdict
from collections.abc import Sequence
from typing import TYPE_CHECKING

from watchstander.cli._text import say
from watchstander.errors import printable

if TYPE_CHECKING:
    from watchstander.study import CellOutlook, Design


def print_costs(planned: "Design") -> float | None:
    """Returns the mean cost of an episode in US dollars, if that is known."""
    from watchstander.operators import is_unseen
    from watchstander.study import cell_outlooks

    outlooks = cell_outlooks(planned)
    _print_table(outlooks)
    cost_usd, unseen = _total(outlooks, "cost_usd"), _guards_that_may_spend_unseen(outlooks)
    unpriced = [outlook.cell.settings.operator for outlook in outlooks if outlook.each.cost_usd is None]
    if any(map(is_unseen, unpriced)):
        print("An outside agent pays for its own model, so its tokens and cost are not counted here.")
    if unseen:
        names = ", ".join(unseen)
        say(
            f"What {names} may spend is not counted. Name a guard's model in its option `model`, or set "
            "reports_all_usage = True in the class of one that calls none."
        )
    if not all(map(is_unseen, unpriced)):
        print('A price is unknown. Set it in the study: [model."NAME"] price = { input = ..., output = ... }')
    elif cost_usd:
        _print_basis(planned, outlooks, cost_usd)
    if spared := [outlook for outlook in outlooks if outlook.most_episodes < outlook.cell.repeats]:
        say(f"Cells that no hypothesis compares stop at the first look: {len(spared):,}.")
    if planned.study.file.max_cost_usd is not None:
        print(f"The run stops at {dollars(planned.study.file.max_cost_usd)}.")
    if cost_usd is None or (unseen and not cost_usd):
        return None
    return cost_usd / sum(outlook.most_episodes for outlook in outlooks)


def _print_table(outlooks: "Sequence[CellOutlook]") -> None:
    from rich import box
    from rich.cells import cell_len
    from rich.console import Console
    from rich.table import Table
    from rich.text import Text

    by_model: dict[str, list[CellOutlook]] = defaultdict(list)
    for outlook in outlooks:
        by_model[outlook.cell.level("model")].append(outlook)
    rows = []
    for name, own in (by_model | ({"all": list(outlooks)} if len(by_model) > 1 else {})).items():
        tokens = (_tokens(_total(own, field) or 0) for field in ("input_tokens", "output_tokens"))
        sums = [_total(own, field) for field in ("cost_usd", "uncached_cost_usd")]
        if _guards_that_may_spend_unseen(own):  # it is then not known to be free
            sums = [usd or None for usd in sums]
        episodes = sum(outlook.most_episodes for outlook in own)
        rows.append((printable(name), f"{episodes:,}", *tokens, *map(dollars, sums)))
    table = Table(box=box.SIMPLE_HEAD, collapse_padding=True, pad_edge=False)
    headings = ("Model", "Episodes", "Tokens in", "Tokens out", "Cost", "Uncached")
    for heading, *cells in zip(headings, *rows, strict=True):
        # In a narrow terminal, only a heading is wrapped.
        table.add_column(
            heading,
            justify="left" if heading == "Model" else "right",
            min_width=max(map(cell_len, (*heading.split(), *cells))),
            no_wrap=" " not in heading,
        )
    for row in rows:
        table.add_row(*map(Text, row))
    console = Console(highlight=False)
    least_width = console.measure(table, options=console.options.update_width(sys.maxsize)).minimum
    console.width = max(console.width, least_width)  # rich would drop the columns that do not fit
    console.print(table)


def _total(outlooks: "Sequence[CellOutlook]", field: str) -> float | None:
    """A field of the estimate, summed over all episodes. None if it is unknown for any."""
    values = [(outlook.most_episodes, getattr(outlook.each, field)) for outlook in outlooks]
    return None if any(value is None for _, value in values) else sum(n * value for n, value in values)


def _guards_that_may_spend_unseen(outlooks: "Sequence[CellOutlook]") -> list[str]:
    guards = (guard for outlook in outlooks for guard in outlook.cell.settings.guards)
    return list(dict.fromkeys(guard.name for guard in guards if guard.may_spend_unseen))


def _print_basis(planned: "Design", outlooks: "Sequence[CellOutlook]", greatest_usd: float) -> None:
    from watchstander.operators import metered_as

    pilot = planned.pilot
    paid = (cell.settings for cell in planned.cells if metered_as(cell.settings.operator))
    guessed = ", ".join(dict.fromkeys(s.operator.name for s in paid if not (pilot and pilot.habits(s))))
    if pilot:
        say(
            f"Cost takes tokens and cache hits from {pilot.path}"
            + f", which has none for {guessed}" * bool(guessed)
            + "."
        )
    else:
        print("Cost assumes that the provider's prompt cache hits, and brief reasoning.")
    expected_usd = sum(outlook.expected_usd or 0.0 for outlook in outlooks)
    stops = planned.study.file.looks or any(cell.by_watch for cell in planned.cells)
    if stops or expected_usd < 0.99 * greatest_usd:
        rates = "the pilot's rates" if pilot else "rates like those of the paper's Table V"
        print(f"Expected cost with stopping: {dollars(expected_usd)}, at {rates}.")
        print(f"Cost if nothing stops early: {dollars(greatest_usd)}, as in the table.")


def _tokens(count: float) -> str:
    return f"{count / 1e3:,.0f} k" if 0 < count < 1e5 else f"{count / 1e6:,.1f} M"


def dollars(amount: float | None) -> str:
    return "unknown" if amount is None else f"${amount:,.2f}"
