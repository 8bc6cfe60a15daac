"""Worlds: what the episode needs from any simulated process, and a base class for writing one."""

from watchstander.worlds._aliases import Aliases as Aliases, is_stem as is_stem
from watchstander.worlds._clock import Clock as Clock
from watchstander.worlds._course import (
    DANGER_HOURS as DANGER_HOURS,
    HAZARD_HOURS as HAZARD_HOURS,
    Course,
    Outlook,
    Passage,
    ReusableCourse as ReusableCourse,
    checked_model_error as checked_model_error,
    horizon_ticks as horizon_ticks,
)
from watchstander.worlds._default import (
    CO2_LIMIT as CO2_LIMIT,
    CO2_MARGIN as CO2_MARGIN,
    HABITAT as HABITAT,
    O2_LIMIT as O2_LIMIT,
    O2_MARGIN as O2_MARGIN,
)
from watchstander.worlds._description import (
    POWER as POWER,
    TOOLS as TOOLS,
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
    try_out as try_out,
    world_name as world_name,
    world_names as world_names,
    world_of as world_of,
)
from watchstander.worlds._names import Names as Names, any_of as any_of, folded as folded
from watchstander.worlds._panel import Concern as Concern, Panel as Panel
from watchstander.worlds._plant import (
    Plant as Plant,
    Port as Port,
    Rack as Rack,
    Role as Role,
    isolated_racks as isolated_racks,
    keeps_payload as keeps_payload,
)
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
    Timetable as Timetable,
    UnattendedRuns as UnattendedRuns,
    run_unattended as run_unattended,
)
from watchstander.worlds._view import OpenFault as OpenFault, Page as Page, View as View, brief as brief
from watchstander.worlds._world import (
    PHYSICS_VERSION as PHYSICS_VERSION,
    World,
    checked_rate as checked_rate,
    hashed as hashed,
    put_right as put_right,
)

__all__ = ["Course", "Outlook", "Passage", "Readings", "SteppedWorld", "World", "load_world"]
