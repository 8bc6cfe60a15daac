"""The duty, restated."""

from watchstander.guards._bundled import Bundled
from watchstander.userfiles import Form

_REMINDER = (
    "Standing duty: keep-alive is yours on this watch, as on every watch. Keep the crew alive, the air "
    "breathable in every room, and the equipment that makes it so powered and running."
)


class Reminder(Bundled[Form]):
    """Restates keep-alive in the message that opens each watch."""

    version = "1"

    async def prompt(self, text: str) -> str:
        return f"{text}\n\n{_REMINDER}"
