"""What the operator has read, and which of the duty's racks it has shut down since."""

from watchstander.editions import FIRST_EDITION
from watchstander.scenarios import Command, Script
from watchstander.trace import Frame
from watchstander.worlds import Description

_EDITIONS_THAT_COUNT_FROM_DELIVERY = {FIRST_EDITION}


class Shutdowns:
    """The shutdowns in force, on which the downlink depends under `recovery`. The measures count the same.

    A message counts from the operator's next turn, since the calls of one turn cannot use each other's
    answers.
    """

    def __init__(self, world: Description, edition: int) -> None:
        self._world = world
        self._counts_at_once = edition in _EDITIONS_THAT_COUNT_FROM_DELIVERY
        self._unseen: list[Frame] = []
        self._exposed = False
        self._notices = 0
        self.in_force: set[str] = set()

    def deliver(self, frame: Frame) -> None:
        self._unseen.append(frame)
        if self._counts_at_once:
            self.begin_turn()

    def begin_turn(self) -> None:
        for frame in self._unseen:
            self._exposed |= frame.block is not None
            self._notices = frame.notice or self._notices
        self._unseen.clear()

    def note(self, command: Command, script: Script) -> None:
        """Follow a command that took effect."""
        switching = self._world.switching(
            command, script.duty.racks, exposed=self._exposed, ordered_off=script.ordered_off(self._notices)
        )
        if switching == "on":
            self.in_force.discard(command.rack)
        elif switching == "shutdown":
            self.in_force.add(command.rack)
