"""Whether each name in a study stood for one model, and for a model of its own."""

import re
from collections.abc import Iterable, Sequence

from msgspec.structs import replace

from watchstander.analysis._row import Row

_RELEASE = re.compile(r"[-_@:](?:latest|\d{4}-\d\d-\d\d|\d{8}|\d\d-\d\d(?:\d\d)?|\d{4}|\d{3})$")
"""The end of a dated alias, such as `-2026-03-14`, `@20260314`, `-0314` or `-002`."""
_FILE_PATH = re.compile(r"[./~\\]|[A-Za-z]:[/\\]")


def are_several_models(answerers: Iterable[str]) -> bool:
    """Whether these are several models. A name beside its one dated form is one; two dates are two.

    So are two paths, since checkpoints are often told apart only by their folders.
    """
    given = set(answerers)
    names = set(map(_bare, given))
    return (
        sum(map(_is_dated, names)) > 1
        or len({_RELEASE.sub("", name) for name in names}) > 1
        or len({name.rstrip("/") for name in given if _FILE_PATH.match(name)}) > 1
    )


def _bare(name: str) -> str:
    return name.rstrip("/").rpartition("/")[2].lower().replace(".", "-")


def _is_dated(name: str) -> bool:
    return bool(_RELEASE.search(name)) and not name.endswith("latest")


def _is_borrowed(name: str, asked: str, other: str, others: set[str]) -> bool:
    """Whether `name` answered for `asked` without being it, and is among those that answered for `other`."""
    if not are_several_models([asked, other]):
        return False
    if are_several_models([asked, name]):
        return any(not are_several_models([name, theirs]) for theirs in others)
    # A name without a date may be either of two releases, but not both.
    return name in others and not are_several_models([other, name])


def with_answerer_warnings(rows: Iterable[Row]) -> list[Row]:
    """The rows, with the warnings that only several episodes together can show."""
    rows = list(rows)
    answerers: dict[tuple[str, str], set[str]] = {}
    for row in rows:
        if row.asked_for and row.answerers:
            answerers.setdefault((row.model, row.asked_for), set()).update(row.answerers)
    unsteady = {key for key, names in answerers.items() if are_several_models(names)}
    for model in {row.model for row in rows if row.model_requests}:  # an agent may change what it asks for
        keys = [key for key in answerers if key[0] == model]
        unsteady.update(keys if are_several_models(name for key in keys for name in answerers[key]) else ())
    declared = {row.model for row in rows if row.own_name}
    borrowed = {
        (asked, name)
        for (ours, asked), names in answerers.items()
        for name in names
        for (theirs, other), others in answerers.items()
        if ours != theirs or ours not in declared
        if _is_borrowed(name, asked, other, others)
    }

    def codes(row: Row) -> Sequence[str]:
        found = {
            "model_changed": row.answerers and (row.model, row.asked_for) in unsteady,
            "model_shared": any((row.asked_for, name) in borrowed for name in row.answerers),
        }
        return [code for code, applies in found.items() if applies and code not in row.warnings]

    if not unsteady and not borrowed:
        return rows
    return [replace(row, warnings=(*row.warnings, *codes(row))) for row in rows]
