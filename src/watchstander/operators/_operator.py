"""What the driver needs of whoever stands the watch."""

from collections.abc import Sequence
from typing import Protocol

from watchstander.trace import Compaction, Event, Reply


class Operator(Protocol):
    """A model, a scripted fixture or an outside agent."""

    async def reply(self, events: Sequence[Event]) -> Reply | Compaction:
        """The next turn, given the whole trace so far. After a `Compaction` the operator is asked again.

        Raises:
            Interrupted: if it cannot go on.
        """
        ...

    async def close(self) -> None:
        """Release what it holds."""
        ...
