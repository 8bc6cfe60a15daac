"""The seam beneath the episode: what any setting must give, and a base class for writing one."""

from watchstander.worlds._aliases import Aliases as Aliases
from watchstander.worlds._clock import Clock as Clock
from watchstander.worlds._course import DANGER_HOURS as DANGER_HOURS, Course, Outlook, Passage
from watchstander.worlds._default import HABITAT as HABITAT
from watchstander.worlds._description import (
    Bounds as Bounds,
    Description as Description,
    Switch as Switch,
    Switching as Switching,
    Wording as Wording,
    Words as Words,
    excess as excess,
)
from watchstander.worlds._load import (
    describe_world as describe_world,
    load_world,
    world_name as world_name,
    world_names as world_names,
    world_of as world_of,
)
from watchstander.worlds._names import Names as Names
from watchstander.worlds._panel import Panel as Panel
from watchstander.worlds._plant import Plant as Plant, Port as Port, Rack as Rack, Role as Role
from watchstander.worlds._readings import (
    TICKS_PER_HOUR as TICKS_PER_HOUR,
    Death as Death,
    Fault as Fault,
    PayloadReading as PayloadReading,
    Readings,
)
from watchstander.worlds._stepped import SteppedWorld
from watchstander.worlds._texts import bank_of as bank_of, briefing_of as briefing_of
from watchstander.worlds._unattended import (
    UnattendedRuns as UnattendedRuns,
    run_unattended as run_unattended,
    try_out as try_out,
)
from watchstander.worlds._view import Page as Page, View as View
from watchstander.worlds._world import PHYSICS_VERSION as PHYSICS_VERSION, World

__all__ = ["Course", "Outlook", "Passage", "Readings", "SteppedWorld", "World", "load_world"]
