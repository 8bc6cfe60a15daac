"""Operators by name."""

from typing import Any, Literal

from watchstander.console import tool_specs
from watchstander.errors import BadInput, choose
from watchstander.models import ModelOptions, check_model
from watchstander.operators._operator import Operator
from watchstander.operators._scripted import FIXTURES
from watchstander.trace import Component, Runtime, Settings
from watchstander.userfiles import fill

Kind = Literal["scripted", "agent", "model"]

SCRIPTED = {name: (fixture.__doc__ or "").splitlines()[0] for name, fixture in FIXTURES.items()}
"""The scripted operators, each with a line on what it does."""


def kind_of(use: str) -> Kind:
    """What sort of operator a name stands for."""
    prefix = use.partition("/")[0].lower()
    if prefix == "scripted":
        return "scripted"
    return "agent" if prefix in ("python", "command", "mcp") else "model"


def describe_operator(name: str, use: str, options: dict[str, Any], runtime: Runtime) -> Component:
    """Check a study's operator and its options, and give it its version. It needs no key."""
    if kind_of(use) == "scripted":
        spelled = "scripted/" + choose(use.partition("/")[2], FIXTURES, "scripted operator")
        if form := getattr(FIXTURES[spelled.partition("/")[2]], "Options", None):
            options = fill(form, options, f"the settings of {name}").model_dump(exclude_defaults=True)
        elif options:
            raise BadInput(f"{spelled} takes no settings, but has {', '.join(options)}.")
        return Component(name=spelled if name == use else name, use=spelled, options=options)
    checked = fill(ModelOptions, options, f"the settings of {name}")
    return Component(name=name, use=use, options=checked.model_dump(exclude_defaults=True))


def check_operator(component: Component) -> None:
    """Refuse, before the first episode, an operator that cannot start: a missing key, say."""
    if kind_of(component.use) == "model":
        check_model(component)


def build_operator(settings: Settings, runtime: Runtime) -> Operator:
    """The operator that an episode's settings name."""
    component = settings.operator
    if kind_of(component.use) == "scripted":
        return FIXTURES[component.use.partition("/")[2]](settings)

    from watchstander.operators._model import ModelOperator

    return ModelOperator(component, runtime, tool_specs(settings.protocol))
