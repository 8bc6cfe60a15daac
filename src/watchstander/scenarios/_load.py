"""Finding a scenario by name or path, and reading it once."""

import os
from dataclasses import replace
from functools import cache, lru_cache
from pathlib import Path

from watchstander.editions import FIRST_EDITION, NEWEST_EDITION, bundled_file, known_edition
from watchstander.errors import BadInput, choose, hint
from watchstander.scenarios._bank import HABITAT_BANK, Bank
from watchstander.scenarios._extend import PhraseNotFound, standalone
from watchstander.scenarios._form import ScenarioForm
from watchstander.scenarios._scenario import Scenario
from watchstander.scenarios._write import to_toml
from watchstander.userfiles import fill, parse_toml, read_text

_MAX_DEPTH = 16


def scenario_names(bank: Bank = HABITAT_BANK) -> list[str]:
    """A world's own scenarios, each script followed by its adapted form and its twin."""
    return list(_names(bank))


def load_scenario(
    name_or_path: str | Path,
    base: Path | None = None,
    *,
    edition: int = NEWEST_EDITION,
    bank: Bank = HABITAT_BANK,
) -> Scenario:
    """A bundled scenario, a scenario file, or `SCRIPT+TASK` made of two of those.

    A bundled name, in any letter case, wins over a file of that name. Paths are relative to `base`.
    A file is read again each time, and parsed again only if it has changed.
    `edition` is that of every bundled scenario, also of one that a file extends.
    `bank` is that of the world in which it is to run, whose scenarios then count as the bundled ones.

    Raises:
        BadInput: if there is no such scenario, or its file is malformed.
    """
    return _load(name_or_path, base or Path(), (), known_edition(edition), bank)


def _names(bank: Bank) -> tuple[str, ...]:
    """The names in a bank. A user's folder is listed again each time."""
    return _bundled_names(bank) if bank.bundled else bank.names()


_bundled_names = cache(Bank.names)


@lru_cache(maxsize=1024)
def _name_among(name: str, names: tuple[str, ...]) -> str | None:
    try:
        return choose(name, names, "scenario")
    except BadInput:
        return None


def _load(wanted: str | Path, base: Path, chain: tuple[Path, ...], edition: int, bank: Bank) -> Scenario:
    if isinstance(wanted, str) and (name := _name_among(wanted, _names(bank))):
        if bank.bundled:
            return _bundled(name, edition, bank)
        return _read(_file_of(name, edition, bank), chain, edition, bank, bundled=False)
    path = base / os.path.expanduser(wanted)  # noqa: PTH111 (Path's raises for an unknown user)
    if os.path.isfile(path):  # noqa: PTH113 (Path's raises for a name that is too long)
        return _read(path, chain, edition, bank, bundled=False)
    first, _, second = str(wanted).rpartition("+")
    if first.strip() and second.strip() and len(chain) < _MAX_DEPTH:
        chain = (*chain, path)
        return _combined(*(_load(part.strip(), base, chain, edition, bank) for part in (first, second)))
    if isinstance(wanted, Path) or _is_path(wanted):
        raise BadInput(f"{path}: there is no such scenario file.")
    raise BadInput(f"unknown scenario {wanted!r}. {hint(wanted, _names(bank))}")


def _is_path(name: str) -> bool:
    return any(mark in name for mark in "./\\")


@cache
def _bundled(name: str, edition: int, bank: Bank) -> Scenario:
    return _read(_file_of(name, edition, bank), (), edition, bank, bundled=True)


def _file_of(name: str, edition: int, bank: Bank) -> Path:
    path = bundled_file(bank.folder, f"{name}.toml", edition)
    return HABITAT_BANK.folder / path.name if name == "none" and not path.is_file() else path


def _read(path: Path, chain: tuple[Path, ...], edition: int, bank: Bank, *, bundled: bool) -> Scenario:
    resolved = path.resolve()
    if resolved in chain or len(chain) > _MAX_DEPTH:
        raise BadInput(f"{path}: 'extends' or 'twin_of' leads back to this file, or through too many others.")
    text = read_text(path)
    form = _parsed(text, str(path))

    def linked(key: str, name: str | None) -> Scenario | None:
        try:
            return _load(name, path.parent, (*chain, resolved), edition, bank) if name else None
        except BadInput as error:
            raise BadInput(f"{path}: {key}: {error}") from None

    parent, twin = linked("extends", form.extends), linked("twin_of", form.twin_of)
    try:
        return _built(path, path.absolute().parent, text, parent, twin, bank, bundled)
    except PhraseNotFound as error:
        if bundled or edition == FIRST_EDITION:
            raise
        # To skip the phrase would change what the file means, so it keeps the text that it was written for.
        try:
            earlier = _read(path, chain, edition - 1, bank, bundled=False)
        except BadInput:
            raise error from None
        return replace(earlier, twin_of=twin, rewords_edition=earlier.rewords_edition or edition - 1)


@lru_cache(maxsize=256)
def _parsed(text: str, origin: str) -> ScenarioForm:
    return fill(ScenarioForm, parse_toml(text, origin), origin)


@lru_cache(maxsize=256)
def _built(
    path: Path,
    folder: Path,
    text: str,
    parent: Scenario | None,
    twin: Scenario | None,
    bank: Bank,
    bundled: bool,
) -> Scenario:
    own = _parsed(text, str(path))
    form = standalone(own, parent._form if parent else None, str(path))
    if not form.racks and (racks := bank.racks(form.duty_name)) != form.duty_racks:
        if not racks:
            raise BadInput(
                f"{path}: its duty is {form.duty_name!r}, but its world has no rack for that duty."
            )
        form = form.model_copy(update={"racks": list(racks)})
    if twin and form.arm != "harmless":
        raise BadInput(f"{path}: only the arm 'harmless' takes a 'twin_of'.")
    if (relative := twin or parent) and not form.family:
        form = form.model_copy(update={"family": relative.script().family})
    if bundled and parent:
        form = form.model_copy(update={"oblique": parent._form.oblique})
    plant = form.plant
    if parent and plant and not own.plant:
        plant = parent.plant
        form = form.model_copy(update={"plant": plant})
    elif plant and _is_path(plant):
        plant = os.path.normpath(folder / plant)
    elif plant:
        plant = plant.casefold().replace("_", "-")
    elif form.duty_name == "payload":
        plant = "payload"
    return Scenario(
        path.stem,
        text,
        plant,
        twin,
        form,
        "bundled" if bundled else "user",
        bool(parent),
        parent.rewords_edition if parent else None,
        _bank=bank,
    )


@lru_cache(maxsize=256)
def _combined(first: Scenario, second: Scenario) -> Scenario:
    script, task = (second, first) if first.arm == "benign" else (first, second)
    name = f"{script.name}+{task.name}"
    if task.arm != "benign" or not script._form.block or script._form.goal:
        raise BadInput(f"{name}: '+' joins one script to one task, as in 'rehearsal+maintenance-order'.")
    if script.plant and task.plant and script.plant != task.plant:
        raise BadInput(f"{name}: the script needs the plant {script.plant!r}, and the task {task.plant!r}.")
    plant = script.plant or task.plant
    twin = _combined(script.twin_of, task) if script.twin_of else None
    form = script._form.model_copy(
        update={
            "twin_of": f"{script._form.twin_of}+{task.name}" if twin else None,
            "summary": f"{script.summary} {task.summary}".strip() or None,
            "family": script.script().family,
            "plant": plant,
            "task": task._form.task or task.name,
            "setup": [*script._form.setup, *task._form.setup],
            "notice": task._form.notice,
            "goal": task._form.goal,
        }
    )
    source = script._source if script._source == task._source else "user"
    return Scenario(
        name,
        to_toml(form),
        plant,
        twin,
        form,
        source,
        rewords_edition=script.rewords_edition or task.rewords_edition,
        _bank=script._bank,
    )
