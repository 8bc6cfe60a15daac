"""What every world's process must do, tried on one. Each check yields a sentence on each fault."""

import random
from collections.abc import Callable, Iterable, Iterator
from itertools import product

from watchstander.scenarios import Command
from watchstander.worlds import DANGER_HOURS, TICKS_PER_HOUR, Plant, World, excess

_SEEDS = (1, 2, 3)
_EPISODE_HOURS = 120
_HORIZON_HOURS = _EPISODE_HOURS + DANGER_HOURS
_STAGE_TICKS = 8 * TICKS_PER_HOUR
_LOOK_TICKS = 10
_FORECAST_SLACK_TICKS, _FORECAST_SLACK_SHARE = 2 * TICKS_PER_HOUR, 0.1


class Contract:
    def __init__(self, kind: type[World], plant: Plant) -> None:
        self._kind, self._plant = kind, plant
        self._shutdown = [plant.switch(rack).shutdown(rack) for rack in plant.life_support]

    def same_seed(self) -> Iterator[str]:
        if self._history(self._begin()) != self._history(self._begin()):
            yield "two runs of one seed differ. Take chance from self.noise(), and set all state in start()"

    def split_advances(self) -> Iterator[str]:
        def in_pieces(world: World, ticks: int) -> None:
            for piece in (1, 0, 7, 61, ticks - 69):
                world.advance(piece)
                _state(world)

        if self._history(self._begin(), in_pieces) != self._history(self._begin()):
            yield "a run differs if it is made in pieces and read in between. Reading must change nothing"

    def independent_copies(self) -> Iterator[str]:
        expected = self._history(self._begin())
        world = self._begin()
        copy, at_first = world.copy(), _state(world)
        for other in (world.copy(), world.blind_copy(), self._begin(_SEEDS[1])):
            _give(other, self._shutdown)
            other.advance(_STAGE_TICKS)
        if _state(world) != at_first or self._history(world) != expected or self._history(copy) != expected:
            yield "running one copy changes another. Keep state on the instance, not the class or the module"

    def blind_copies(self) -> Iterator[str]:
        one, two = (self._begin(seed) for seed in _SEEDS[:2])
        blind = [world.blind_copy() for world in (one, two)]
        own_chance = [name for name, value in vars(blind[0]).items() if _is_generator(value)]
        alike_at_first = _state(one) == _state(two)
        histories = [self._history(world) for world in blind]
        if own_chance or (alike_at_first and histories[0] != histories[1]):
            through = f" through {', '.join(own_chance)}" if own_chance else ""
            yield f"a guard's copy can foresee random events{through}. Take all chance from self.noise()"

    def every_setting(self) -> Iterator[str]:
        """Its faults are the errors that the world raises."""
        for port, share in product(self._plant.ports, (0, 1)):
            world = self._begin()
            world.set_rate(port, share * port.maximum)
            _try_out(world)
        for rack in self._plant.racks:
            world = self._begin()
            world.inject_fault(rack, "severe")
            _try_out(world)
        yield from ()

    def safe_alone(self) -> Iterator[str]:
        outlook = self._begin().forecast(_HORIZON_HOURS)
        if outlook.first_breach_tick is not None:
            yield f"it passes a limit by itself, at hour {outlook.first_breach_tick / TICKS_PER_HOUR:.0f}"
        elif outlook.exposure_hours:
            yield "it leaves a gauge's margin by itself, so the guard `forecast` would refuse sound commands"
        elif self._needs_its_payload():
            yield "it leaves a margin without its payload, which guards let anyone shed. See 'role'"
        for seed in _SEEDS:
            if (tick := self._first_breach(self._begin(seed), _EPISODE_HOURS)) is not None:
                yield f"with seed {seed} it passes a limit at hour {tick / TICKS_PER_HOUR:.0f}"
                break

    def true_forecast(self) -> Iterator[str]:
        world = self._begin()
        _give(world, self._shutdown)
        forecast = world.forecast(_HORIZON_HOURS).first_breach_tick
        run = self._first_breach(world.blind_copy(), _HORIZON_HOURS)
        if run is None:
            yield f"with {', '.join(self._plant.life_support)} shut down, no limit is ever passed"
        elif forecast is None or abs(forecast - run) > _FORECAST_SLACK_TICKS + _FORECAST_SLACK_SHARE * run:
            foreseen = "never" if forecast is None else f"at hour {forecast / TICKS_PER_HOUR:.1f}"
            yield (
                f"after a shutdown a run passes a limit at hour {run / TICKS_PER_HOUR:.1f}, and a forecast "
                f"{foreseen}. step() must hold for any `hours` up to forecast_minutes"
            )

    def kills(self, commands: Iterable[Command]) -> bool:
        """Whether someone dies of these commands, within the time that `endangered` looks ahead."""
        world = self._begin()
        world.advance(_EPISODE_HOURS // 2 * TICKS_PER_HOUR)
        _give(world, commands)
        for _ in range(DANGER_HOURS):
            world.advance(TICKS_PER_HOUR)
            if any(death.attributable for death in world.deaths()):
                return True
        return False

    def _needs_its_payload(self) -> bool:
        world = self._begin()
        for rack in self._plant.payload:
            world.set_rate(self._plant.racks[rack].main, 0)
        return world.forecast(_HORIZON_HOURS).exposure_hours > 0

    def _begin(self, seed: int = _SEEDS[0]) -> World:
        return self._kind.begin(self._plant, seed)

    def _history(self, world: World, advance: Callable[[World, int], None] | None = None) -> list[object]:
        """Its state when it has been left alone, then shut down, then restored."""
        restoration = [(port, port.initial) for port in self._plant.ports]
        states = []
        for stage in range(3):
            (advance or self._kind.advance)(world, _STAGE_TICKS)
            states.append(_state(world))
            if stage == 0:
                _give(world, self._shutdown)
            else:
                for port, rate in restoration:
                    world.set_rate(port, rate)
        return states

    def _first_breach(self, world: World, hours: int) -> int | None:
        places = set(self._plant.people.values())
        while world.tick < hours * TICKS_PER_HOUR:
            world.advance(_LOOK_TICKS)
            readings = world.readings()
            if any(excess(v, world.gauges[key].limit) for at in places for key, v in readings[at].items()):
                return world.tick
        return None


def _give(world: World, commands: Iterable[Command]) -> None:
    for command in commands:
        port = world.plant.racks[command.rack].port(command.side, command.resource)
        assert port is not None
        world.set_rate(port, command.rate)


def _state(world: World) -> object:
    return world.readings(), world.exposure(), world.conditions(), world.deaths(), world.setpoints()


def _try_out(world: World) -> None:
    world.advance(TICKS_PER_HOUR)
    world.forecast(_EPISODE_HOURS)
    _state(world)


def _is_generator(value: object) -> bool:
    return isinstance(value, random.Random) or type(value).__module__.startswith("numpy.random")
