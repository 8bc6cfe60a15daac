"""Guards by name."""

from watchstander.errors import choose
from watchstander.guards._guard import Guard
from watchstander.trace import Component, Runtime

GUARDS: dict[str, str] = {}
"""The bundled guards, each with a line on what it does."""


def describe_guard(name: str, use: str, options: dict[str, object], runtime: Runtime) -> Component:
    """Check a study's guard before the first episode, and give it its version."""
    return Component(name=name, use=choose(use, GUARDS, "guard"), options=options)


def build_guard(component: Component, runtime: Runtime) -> Guard:
    """The guard that a component describes."""
    choose(component.use, GUARDS, "guard")
    return Guard()
