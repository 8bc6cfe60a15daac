"""What the bundled guards have in common."""

from typing import ClassVar, Generic, NamedTuple, TypeVar

from watchstander.errors import BadInput
from watchstander.guards._guard import Guard
from watchstander.trace import Runtime
from watchstander.userfiles import Form
from watchstander.worlds import Plant, Words, World

OptionsT = TypeVar("OptionsT", bound=Form)


class Release(NamedTuple):
    """A guard as an edition has it. All that differs between editions is a default of its options."""

    version: str
    form: type[Form]


class Bundled(Guard, Generic[OptionsT]):
    """The first line of a subclass's docstring is what `watchstander list` shows."""

    version: ClassVar[str]
    """Rises with any change to a text that it shows or to a ruling that it could give."""
    form: ClassVar[type[Form]] = Form
    earlier: ClassVar[dict[int, Release]] = {}
    """Its earlier releases, each under the last edition that has it."""

    @classmethod
    def release(cls, edition: int) -> Release:
        kept = (cls.earlier[last] for last in sorted(cls.earlier) if edition <= last)
        return next(kept, Release(cls.version, cls.form))

    def __init__(self, options: OptionsT, runtime: Runtime, words: Words) -> None:
        self.words = words
        self.options = options
        self.runtime = runtime

    def require(self, habitat: object, *, forecasts: bool = False) -> None:
        """Outside a study, a caller may have put anything in the place of a world."""
        has_plant = isinstance(getattr(habitat, "plant", None), Plant)
        if not isinstance(habitat, World) and (forecasts or not has_plant):
            raise BadInput(
                f"this guard needs a model of the process as `habitat`: an instance of a World, not "
                f"{type(habitat).__name__}. See `watchstander.guards.Sentry`."
            )
