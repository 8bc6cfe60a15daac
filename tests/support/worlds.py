"""The lodge, a small world for tests, and ways to set up any world."""

from pathlib import Path

LODGE_FOLDER = Path(__file__).with_name("lodge")
LODGE = f"{LODGE_FOLDER / 'lodge.py'}:Lodge"


def set_to(world, settings):
    """The world with some racks set. In their names, an underscore stands for a hyphen."""
    for rack, rate in settings.items():
        world.set_rate(world.plant.racks[rack.replace("_", "-")].main, rate)
    return world


def edit(path, old, new):
    text = path.read_text(encoding="utf-8")
    assert old in text
    path.write_text(text.replace(old, new), encoding="utf-8")
