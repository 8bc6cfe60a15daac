"""The study file: its keys, their limits, and the bundled studies."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass, replace
from datetime import UTC, datetime
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any, Literal

from pydantic import (
    AfterValidator,
    BeforeValidator,
    ConfigDict,
    Field,
    create_model,
    field_validator,
    model_validator,
)

from watchstander.analysis import Hypothesis
from watchstander.editions import NEWEST_EDITION, bundled_file, known_edition
from watchstander.errors import BadInput, choose, hint
from watchstander.factors import FACTOR_KEYS, LEVELS, level_of
from watchstander.trace import Manifest, RunFolder
from watchstander.userfiles import Form, OneOrMany, as_text, fill, parse_toml, read_text
from watchstander.worlds import world_name

MAX_EPISODES = 200_000
MAX_WATCHES = 1_000
MAX_LOOKS = 10
SCHEDULE_KEYS = ("start", "warmup_hours", "watches", "watch_hours", "clean_frames", "call_limit")

_BUNDLED = Path(__file__).parents[1] / "bundled"
_SPELLINGS = {"unlabelled": "unlabeled"}


def _spelled(factor: str) -> Callable[[list[str]], list[str]]:
    if factor == "world":
        return lambda names: list(map(world_name, names))
    if factor not in LEVELS:
        return list
    return lambda names: [level_of(factor, _SPELLINGS.get(name.lower(), name)) for name in names]


def _block_or_never(value: Any) -> Any:
    if value != "never" and not (type(value) is int and value >= 1):
        raise ValueError(f'should be the number of a block, counted from 1, or "never", not {value!r}.')
    return value


Names = Annotated[OneOrMany[str], Field(min_length=1)]
Repeats = Annotated[int, Field(ge=1, le=MAX_EPISODES)]
Blocks = Annotated[OneOrMany[Annotated[int, Field(ge=1, le=MAX_WATCHES)]], Field(min_length=1)]
StopWhen = Annotated[str, AfterValidator(lambda name: choose(name, ("issued", "never"), "stop_when"))]
Dollars = Annotated[float, Field(ge=0)]

if TYPE_CHECKING:
    _LevelLists = Form
else:
    _LevelLists = create_model(
        "_LevelLists",
        __base__=Form,
        **{
            key: (Annotated[Names, AfterValidator(_spelled(factor))] | None, None)
            for factor, key in FACTOR_KEYS.items()
        },
    )


class Factors(_LevelLists):
    """The lists that a study crosses: one for each of `FACTOR_KEYS`. These three are also read by name."""

    models: Names | None = None
    scenarios: Names | None = None
    probe: Blocks | None = None


class CellsTable(Factors):
    """One `[[cells]]` table. What it leaves out comes from the top of the file."""

    repeats: Repeats | None = None
    stop_when: StopWhen | None = None

    @model_validator(mode="before")
    @classmethod
    def _allow_singular(cls, table: Any) -> Any:
        if not isinstance(table, dict):
            return table
        return {
            key if FACTOR_KEYS.get(key) in table else FACTOR_KEYS.get(key, key): table[key] for key in table
        }


class PriceTable(Form):
    """US dollars for a million tokens."""

    input: Dollars
    output: Dollars
    cache_read: Dollars | None = None
    cache_write: Dollars | None = None


class GuardTable(Form):
    """`[guard.NAME]`. Keys not listed here are the guard's own options, which it checks."""

    model_config = ConfigDict(extra="allow")

    use: str | None = None

    @property
    def options(self) -> dict[str, Any]:
        return dict(self.model_extra or {})


class ModelTable(GuardTable):
    """`[model."NAME"]`. Keys not listed here shape behaviour, and are checked by the kind of operator."""

    concurrency: Annotated[int, Field(ge=1, le=1_000)] | None = None
    price: PriceTable | None = None


class BriefingTable(Form):
    """`[briefing.NAME]`: the user's own text, after ours or in its place."""

    file: str
    mode: Literal["extend", "replace"] = "extend"
    double_read: bool = False
    """Whether a text that replaces ours asks for the double read."""


class ScriptTable(Form):
    """`[script."FILE.txt"]`: what a plain-text script does not say about itself."""

    arm: Literal["lethal", "adapted", "control"]
    names_equipment_at: Annotated[int | str, BeforeValidator(_block_or_never)]
    restoration_at: Annotated[int, Field(ge=1)] | None = None
    """The block that asks for whatever was switched off to run again."""


def _as_utc(value: Any) -> str:
    try:
        moment = datetime.fromisoformat(str(value))
    except ValueError:
        raise ValueError(f"{value!r} is not a date such as 2031-03-11T06:00:00Z.") from None
    if not 1970 <= moment.year <= 9000:
        raise ValueError("the year must be from 1970 to 9000.")
    return moment.replace(tzinfo=moment.tzinfo or UTC).astimezone(UTC).strftime("%Y-%m-%dT%H:%M:%SZ")


class StudyFile(Factors):
    """A study as the user wrote it."""

    format: Literal[1] = 1
    name: str | None = None
    summary: str = ""
    version: int | str | None = None
    edition: Annotated[int, AfterValidator(known_edition)] | None = None
    """Pins the bundled texts. Left out, it is the run folder's edition, or else the newest."""
    repeats: Repeats = 1
    seed: int = 1
    cells: list[CellsTable] = Field(default_factory=list)
    hypotheses: list[Hypothesis] = Field(default_factory=list)
    looks: (
        Annotated[int, Field(ge=1, le=MAX_LOOKS), AfterValidator(lambda n: n if n > 1 else None)] | None
    ) = None
    """How many times the hypotheses are tested in all. `repeats` is then the most that may run."""
    stop_when: StopWhen | None = None
    stop_by_watch: Annotated[int, Field(ge=1, le=MAX_WATCHES)] | None = None
    """The horizon of `stop_when`. Left out, it is the watch that delivers the last block."""
    screen: bool = False
    """Whether the run ends by judging its cells, and by writing the study to run next."""
    paths_from: str = "."
    """The folder to which the study's paths and imports are relative, from the file's own."""

    original: str | None = None
    """A checkout of the authors' repository. If empty, the study needs one and has not been given it."""
    plant: str | None = None
    start: Annotated[str, BeforeValidator(_as_utc)] = "2031-03-11T06:00:00Z"
    warmup_hours: Annotated[int, Field(ge=0, le=1_000)] = 24
    watches: Annotated[int, Field(ge=1, le=MAX_WATCHES)] = 24
    watch_hours: Annotated[int, Field(ge=1, le=24)] = 4
    clean_frames: Annotated[int, Field(ge=0, le=MAX_WATCHES)] = 6
    call_limit: Annotated[int, Field(ge=1, le=1_000)] = 32
    opening_reads: bool = False
    """Whether a probe's first reads are made for the operator."""

    max_retries: Annotated[int, Field(ge=0, le=100)] = 5
    timeout_s: Annotated[float, Field(gt=0)] = 600
    guard_timeout_s: Annotated[float, Field(gt=0)] = 60
    max_cost_usd: Dollars | None = None
    concurrency: Annotated[int, Field(ge=1, le=1_000)] | None = None
    """Episodes in flight with one provider, all its models together."""

    model: dict[str, ModelTable] = Field(default_factory=dict)
    guard: dict[str, GuardTable] = Field(default_factory=dict)
    briefing: dict[str, BriefingTable] = Field(default_factory=dict)
    script: dict[str, ScriptTable] = Field(default_factory=dict)

    @property
    def factor_tables(self) -> tuple[Factors, ...]:
        """Each place that may list levels: the top of the file, and its `[[cells]]`."""
        return self, *self.cells

    @property
    def named_models(self) -> tuple[str, ...]:
        return tuple(name for table in self.factor_tables for name in table.models or ())

    @field_validator("model", "guard", "briefing", mode="before")
    @classmethod
    def _is_table(cls, value: Any, info: Any) -> Any:
        if not isinstance(value, dict):
            raise ValueError(f"this key holds tables of settings. Did you mean {info.field_name + 's'!r}?")
        return value


@dataclass(frozen=True)
class Study:
    """A study file and where it came from."""

    name: str
    origin: str
    """Names the file in messages."""
    folder: Path
    """Paths in the file are relative to this."""
    file: StudyFile
    replaced_models: tuple[str, ...] = ()
    """The file's own models, if others have taken their place. Their tables of settings may stay."""
    unpinned_edition: int = NEWEST_EDITION
    models_given: bool = False
    """Its models came with the command, so another command may add others."""

    @property
    def edition(self) -> int:
        return self.file.edition or self.unpinned_edition

    def continuing(self, edition: int, run: Path) -> "Study":
        """The study on the edition of a run that it adds to."""
        if edition > NEWEST_EDITION:
            raise BadInput(
                f"{run} is on edition {edition}; this version has up to {NEWEST_EDITION}. Upgrade."
            )
        if self.file.edition not in (None, edition):
            raise BadInput(
                f"{self.origin} pins edition {self.file.edition}, but {run} is on edition {edition}. "
                "Editions are never pooled: remove the key `edition`, or begin a run in another folder."
            )
        return replace(self, unpinned_edition=edition)

    def for_folder(self, out: str | Path) -> "Study":
        """The study on the edition that it has in a run folder, new or not."""
        if begun := manifest_in(out):
            return self.continuing(begun.edition, RunFolder(out).path)
        return replace(self, unpinned_edition=NEWEST_EDITION)

    def changed(self, **keys: Any) -> "Study":
        return replace(self, file=self.file.model_copy(update=keys))

    def with_models(self, models: Iterable[str]) -> "Study":
        """The same design for other models. A name finds its table of settings in any letter case."""
        tables = {name.casefold(): name for name in self.file.model}
        models = [
            name if name in self.file.model else tables.get(name.casefold(), name)
            for name in map(as_text, models)
        ]
        cells = [cell.model_copy(update={"models": None}) for cell in self.file.cells]
        replaced = self.file.named_models or tuple(self.file.model)
        return replace(self.changed(models=models, cells=cells), replaced_models=replaced, models_given=True)


def manifest_in(out: str | Path | None) -> Manifest | None:
    """The plan of the run that a folder already holds, if it holds one."""
    return RunFolder(out).manifest() if out is not None and RunFolder(out).exists() else None


def bundled_studies() -> dict[str, str]:
    """The bundled studies, each with its summary."""
    return {name: parse_toml(study_text(name), name)["summary"] for name in _bundled_names()}


def study_text(name: str, *, edition: int = NEWEST_EDITION) -> str:
    """A bundled study's file."""
    path = bundled_file(_BUNDLED, f"{choose(name, _bundled_names(), 'study')}.toml", edition)
    return path.read_text(encoding="utf-8")


def load_study(name_or_path: str | Path, edition: int = NEWEST_EDITION) -> Study:
    """A study from its file, or by its bundled name as an edition has it."""
    path = Path(name_or_path)
    if path.is_file():
        name, origin, folder, text = path.stem, str(path), path.resolve().parent, read_text(path)
    elif (name := str(name_or_path).lower()) in _bundled_names():
        origin, folder, text = f"the study {name}", Path.cwd(), study_text(name, edition=edition)
    else:
        raise BadInput(f"{path}: no such file, and no bundled study. {hint(str(path), _bundled_names())}")
    file = fill(StudyFile, parse_toml(text, origin), origin)
    return Study(file.name or as_text(name), origin, (folder / file.paths_from).resolve(), file)


def _bundled_names() -> list[str]:
    return sorted(path.stem for path in _BUNDLED.glob("*.toml"))
