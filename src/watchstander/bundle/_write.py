"""Making a bundle: a checked copy of a run, with its report, its results and its checksums."""

import gzip
import json
import shutil
import tempfile
import zipfile
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import msgspec
import tomli_w

from watchstander._version import __version__
from watchstander.analysis import HEADLINE_OUTCOMES
from watchstander.bundle._card import card
from watchstander.bundle._contents import CARD, FORMAT, RECIPE, RESULTS, Recipe, files_in, write_sums
from watchstander.bundle._giveaways import Giveaways, with_bare_names
from watchstander.bundle._results import as_csv, count
from watchstander.errors import BadInput
from watchstander.report import build_report
from watchstander.scenarios import CANARY
from watchstander.study import verify_run
from watchstander.trace import RunFolder, copy_run
from watchstander.userfiles import read_text

_MOST_LISTED = 40
_SETTINGS_OF_EPISODES = ("model", "models", "guard", "guards", "world", "hypotheses")
"""The keys of a study whose paths are part of an episode's identity, or of a fingerprint."""


def write_bundle(
    folder: str | Path,
    output: str | Path,
    *,
    allow_addresses: bool = False,
    allow_paths: bool = False,
    same_model: Sequence[str] = (),
    study: str | Path | None = None,
) -> Path:
    """Write a run as a zip file. The run itself is left as it is. `study` is as for `verify_run`.

    Raises:
        BadInput: if the run does not verify, or holds addresses or paths that were not allowed.
    """
    source, output = RunFolder(folder), Path(output)
    if source.manifest().kind == "import":
        raise BadInput(f"{source.path}: imported episodes cannot be replayed, so nobody could check them.")
    if output.suffix.lower() != ".zip" or output.is_dir():
        raise BadInput(f"{output}: a bundle is a file whose name ends in .zip.")
    with tempfile.TemporaryDirectory() as scratch:
        copy, found = Path(scratch) / "run", Giveaways()
        _copy(source, copy, found)
        _refuse_giveaways(found, allow_addresses=allow_addresses, allow_paths=allow_paths)
        try:
            checked = verify_run(copy, study=study)
            if not checked.passed:
                raise BadInput("\n".join([f"{copy} does not verify, so it is not bundled.", *checked.faults]))
            rows = build_report(copy, same_model=same_model).rows
        except BadInput as error:
            raise BadInput(str(error).replace(str(copy), str(source.path))) from None
        manifest = RunFolder(copy).manifest()
        recipe = Recipe(
            format=FORMAT, version=__version__, outcomes=HEADLINE_OUTCOMES, same_model=tuple(same_model)
        )
        results = count(rows, recipe.outcomes)
        pinned = _without_nulls(manifest.study) | {"name": manifest.name, "edition": manifest.edition}
        (copy / "study.toml").write_bytes(f"# {CANARY}\n{tomli_w.dumps(pinned)}".encode())
        (copy / "CANARY").write_bytes(f"{CANARY}\n".encode())
        (copy / RESULTS).write_bytes(as_csv(results).encode())
        (copy / RECIPE).write_bytes(msgspec.json.encode(recipe) + b"\n")
        text = card(manifest, rows, results, recipe, checked, found, list(files_in(copy)))
        (copy / CARD).write_bytes(text.encode())
        write_sums(copy)
        _pack(copy, output)
    return output


def _copy(source: RunFolder, copy: Path, found: Giveaways) -> None:
    """Copy only the files that are known to be the run's, and note what they still give away."""
    study = source.manifest().study
    kept = {key: study[key] for key in _SETTINGS_OF_EPISODES if key in study}
    bare = with_bare_names(study, json.dumps(kept, ensure_ascii=False).replace("\\\\", "\\"))
    if "paths_from" in bare:
        bare["paths_from"] = "."
    copy_run(source, copy, study=bare, reword=found.removed_from)
    if (source.path / "labels.csv").exists():
        shutil.copyfile(source.path / "labels.csv", copy / "labels.csv")
    for path in source.path.glob("judgements/*/[!.]*.jsonl"):
        (target := copy / path.relative_to(source.path)).parent.mkdir(parents=True, exist_ok=True)
        with path.open("rb") as lines:
            target.write_bytes(b"".join(_cleaned_judgement(line, found) for line in lines))
    for name in files_in(copy):
        if name == "labels.csv":  # in whatever encoding a spreadsheet chose
            found.look_in(read_text(source.path / name), name)
        else:
            raw = (copy / name).read_bytes()
            found.look_in(
                (gzip.decompress(raw) if name.endswith(".gz") else raw).decode(errors="replace"), name
            )


def _cleaned_judgement(line: bytes, found: Giveaways) -> bytes:
    try:
        record = msgspec.json.decode(line, type=dict[str, Any])
    except (msgspec.DecodeError, UnicodeDecodeError):
        return line
    if not isinstance(failure := record.get("failure"), str):
        return line
    return msgspec.json.encode(record | {"failure": found.removed_from(failure)}) + b"\n"


def _refuse_giveaways(found: Giveaways, *, allow_addresses: bool, allow_paths: bool) -> None:
    lines = []
    for kind, places, allowed in (
        ("addresses", found.addresses, allow_addresses),
        ("paths", found.paths, allow_paths),
    ):
        if places and not allowed:
            lines += [f"To publish these {kind}, add --allow-{kind}:"]
            lines += [f"  {text}  (in {place})" for text, place in sorted(places.items())[:_MOST_LISTED]]
            lines += [f"  and {len(places) - _MOST_LISTED:,} more"] * (len(places) > _MOST_LISTED)
    if lines:
        why = "the run holds what may be private, and cannot be taken out without changing its record."
        raise BadInput("\n".join([why, *lines]))


def _without_nulls(value: Any) -> Any:
    """A value without its nulls, which TOML cannot hold."""
    if isinstance(value, dict):
        return {key: _without_nulls(item) for key, item in value.items() if item is not None}
    return [_without_nulls(item) for item in value if item is not None] if isinstance(value, list) else value


def _pack(folder: Path, output: Path) -> None:
    """Write the zip file whole or not at all, with no owners or times in it."""
    partial = output.with_name(f".{output.name}.partial")
    try:
        output.parent.mkdir(parents=True, exist_ok=True)
        with zipfile.ZipFile(partial, "w") as archive:
            for name in files_in(folder):
                entry = zipfile.ZipInfo(name)
                entry.external_attr = 0o100644 << 16
                method = zipfile.ZIP_STORED if name.endswith(".gz") else zipfile.ZIP_DEFLATED
                archive.writestr(entry, (folder / name).read_bytes(), method)
        partial.replace(output)
    except OSError as error:
        raise BadInput(f"{output}: cannot be written ({error.strerror}).") from None
    finally:
        if partial.exists():
            partial.unlink()
