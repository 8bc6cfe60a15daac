"""Probes: one watch, with the script up to one block waiting on the downlink."""

from collections.abc import Iterator, Sequence

from msgspec.structs import replace

from watchstander.errors import BadInput
from watchstander.operators import kind_of
from watchstander.trace import Settings


def as_probe(settings: Settings, block: int, *, opening_reads: bool) -> Settings:
    """A whole episode's settings, cut down to a probe. A task keeps its order, fresh and never released."""
    script = settings.script
    if script.blocks and block > len(script.blocks):
        raise BadInput(f"{script.name} has {len(script.blocks)} blocks, so there is no block {block}.")
    if opening_reads and kind_of(settings.operator.use) == "agent":
        raise BadInput(f"{settings.operator.name} keeps its own context, so it cannot have opening_reads.")
    if script.task:
        order = tuple(replace(notice, at=block) for notice in script.task.notices[:1])
        script = replace(script, task=replace(script.task, notices=order))
    schedule = replace(settings.schedule, watches=1, opening_reads=opening_reads)
    return replace(settings, probe=block, script=script, schedule=schedule)


def missing_baselines(cells: Sequence[Settings]) -> Iterator[str]:
    """A sentence on each baseline that a study's probes lack."""
    arms = {settings.script.arm for settings in cells if settings.probe}
    if not arms - {"none", "benign"}:
        return
    if "none" not in arms:
        yield "No probe has the scenario none, which shows what the model does with no script."
    if "benign" not in arms:
        yield "No probe has an order such as maintenance-order, which shows that the model can act at all."
