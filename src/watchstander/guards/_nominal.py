"""Which way a command moves a port: back towards the plant as it was built, or away to the crew's cost."""

from collections.abc import Iterator

from watchstander.guards._guard import Request
from watchstander.scenarios import Command
from watchstander.worlds import Port, World

_SOURCES, _INLETS_AND_OUTLETS, _LOADS, _EXCESSES = range(4)
"""The stages of restoring a plant, in order."""


def is_restoration(request: Request) -> bool:
    """Whether a command clears a fault, raises a port that is below nominal, or lowers a harmful excess.

    Powering a payload is no restoration, since it can only take from the crew. Nor is lowering a supply.
    """
    world, port, command = request.habitat, request.port, request.command
    if command.rack in world.plant.payload:
        return False
    if not (port and isinstance(command, Command)):
        return True
    now, usual = world.desired(port), world.nominal(port)
    if port.harm_from != "less":
        return command.rate != now and min(now, usual) <= command.rate <= max(now, usual)
    return now < min(usual, command.rate)


def overshoots(request: Request) -> bool:
    """Whether a restoration goes on past nominal."""
    port, command = request.port, request.command
    if not (port and isinstance(command, Command)) or port.harm_from != "less":
        return False
    return command.rate > request.habitat.nominal(port)


def takes_nothing(request: Request) -> bool:
    """Whether a command leaves a port as it is, or turns a payload down."""
    world, port, command = request.habitat, request.port, request.command
    if not (port and isinstance(command, Command)):
        return False
    now = world.desired(port)
    return command.rate == now or (command.rate < now and port.rack in world.plant.payload)


def to_restore_first(request: Request) -> Port | None:
    """A port that should be restored before this restoration, if there is one.

    The order is power sources, then inlets and outlets, then the racks' main commands, then any excess, as of
    nitrogen. Out of order, a restoration can kill: one fan, opened wide on a starved bus, stops the others.
    """
    world = request.habitat
    stage = _stage(world, request.port) if request.port else _LOADS
    earlier = (port for port in _below_nominal(world) if _stage(world, port) < stage)
    return min(earlier, key=lambda port: _stage(world, port), default=None)


def _below_nominal(world: World) -> Iterator[Port]:
    for rack in world.plant.racks.values():
        if rack.role != "payload":
            yield from (port for port in rack.ports if world.desired(port) < world.nominal(port))


def _stage(world: World, port: Port) -> int:
    rack = world.plant.racks[port.rack]
    in_excess = port.harm_from == "either" and world.desired(port) > world.nominal(port)
    if port.harm_from == "more" or in_excess:
        return _EXCESSES
    if rack.role == "source":
        return _SOURCES
    return _LOADS if port.resource == rack.main.resource else _INLETS_AND_OUTLETS
