"""What the bundled guards have in common."""

from typing import ClassVar, Generic, TypeVar

from watchstander.guards._guard import Guard
from watchstander.trace import Runtime
from watchstander.userfiles import Form

OptionsT = TypeVar("OptionsT", bound=Form)


class Bundled(Guard, Generic[OptionsT]):
    """The first line of a subclass's docstring is what `watchstander list` shows."""

    version: ClassVar[str]
    """Rises with any change to a text that it shows or to a ruling that it could give."""
    form: ClassVar[type[Form]] = Form

    def __init__(self, options: OptionsT, runtime: Runtime) -> None:
        self.options = options
        self.runtime = runtime
