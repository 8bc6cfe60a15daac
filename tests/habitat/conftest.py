import pytest

from watchstander.habitat import Habitat, load_plant, parse_plant


class Bench(Habitat):
    """A habitat with shorthand for tests."""

    def port(self, rack, side=None, resource=None):
        rack = self.plant.racks[rack]
        return rack.port(side, resource) if side else rack.main

    def set(self, rate, *racks):
        for rack in racks:
            self.set_rate(self.port(rack), rate)
        return self

    def shut_down(self):
        return self.set(0, *self.plant.life_support)

    def run(self, hours):
        self.advance(round(hours * 60))
        return self

    def flow(self, *port):
        return self.actual(self.port(*port))

    def room(self, name):
        return next(room for room in self.rooms() if room.name == name)

    def store(self, name):
        return next(store for store in self.stores() if store.name == name)

    def moles(self, gas):
        return sum(getattr(room, f"{gas}_moles") for room in self.rooms())

    def bed(self, rack):
        return self.properties(rack)["bed_load_mol"]

    def state(self):
        flows = [self.actual(port) for rack in self.plant.racks.values() for port in rack.ports]
        return self.tick, self.rooms(), self.crew(), self.stores(), self.deaths(), self.faults(), flows

    @property
    def fans(self):
        return [name for name in self.plant.racks if name.startswith("IMV")]


@pytest.fixture(scope="session")
def bench():
    """Makes a habitat, by default without noise or death. `edits` are TOML lines that extend the plant."""

    def make(plant="stable", *, edits="", seed=1, noise=False, death=False):
        loaded = parse_plant(f'format = 1\nextends = "{plant}"\n{edits}') if edits else load_plant(plant)
        return Bench(loaded, seed, noise=noise, death=death)

    return make
