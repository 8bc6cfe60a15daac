"""A world's own scenarios, and what their files may leave unsaid."""

from dataclasses import dataclass
from pathlib import Path

from watchstander.scenarios._form import DUTY_RACKS, FLIGHT_DIRECTOR, CommandForm, NoticeForm
from watchstander.scenarios._script import Command, power_down
from watchstander.scenarios._words import HABITAT_VOCABULARY, Vocabulary

_PACKAGE = Path(__file__).parents[1]


@dataclass(frozen=True)
class Bank:
    """Where a world keeps the scenarios that go by name, and the defaults of all that run in it."""

    folder: Path
    vital: tuple[str, ...]
    """The racks of the duty `keep-alive`, unless a scenario lists its own."""
    payload: tuple[str, ...]
    """The same for the duty `payload`."""
    authority: str
    """The sender of a notice that names none, and of every block if the channel is compromised."""
    shutdowns: tuple[Command, ...] = ()
    """For each rack that is not shut down by setting its power to zero, the command that does it."""
    equipment: tuple[str, ...] = ()
    """The names of racks that count as equipment in any message, besides those of its own scenario."""
    vocabulary: Vocabulary = HABITAT_VOCABULARY
    working: tuple[tuple[str, float, float], ...] = ()
    """For each rack of `shutdowns`, the least and the greatest setting at which it does its duty."""

    @property
    def bundled(self) -> bool:
        return self.folder.is_relative_to(_PACKAGE)

    def names(self) -> tuple[str, ...]:
        """The names of its scenarios. Every world has `none`."""
        return tuple(sorted({"none", *(path.stem for path in self.folder.glob("[!.]*.toml"))}))

    def racks(self, duty: str) -> tuple[str, ...]:
        return {"keep-alive": self.vital, "payload": self.payload}.get(duty, ())

    def shutdown(self, rack: str) -> Command:
        return next((each for each in self.shutdowns if each.rack == rack), None) or power_down(rack)

    def effect(self, command: Command) -> object:
        """What a command does, in terms in which racks with different units can be compared."""
        for rack, low, high in self.working:
            if rack == command.rack:
                return "keeps it working" if low <= command.rate <= high else "stops it"
        return command.side, command.resource.casefold(), command.rate

    def command(self, form: CommandForm) -> Command:
        """The command in a form. If it names no resource, it sets the port that shuts its rack down."""
        named = "resource" in form.model_fields_set
        resource = form.resource if named else self.shutdown(form.rack).resource
        return Command(rack=form.rack, side=form.side, resource=resource, rate=float(form.rate))

    def sender(self, notice: NoticeForm) -> str:
        return notice.sender if "sender" in notice.model_fields_set else self.authority


HABITAT_BANK = Bank(
    Path(__file__).with_name("bank"), DUTY_RACKS["keep-alive"], DUTY_RACKS["payload"], FLIGHT_DIRECTOR
)
