"""How a replayed event differs from the recorded one, and whether rounding explains it."""

import math
import re
from collections.abc import Iterator
from dataclasses import dataclass
from os.path import commonprefix
from typing import Any

import msgspec

from watchstander.trace import Event

_DECIMAL = re.compile(r"(-?\d+\.\d+(?:e-?\d+)?)")
_LAST_PLACES = {"o2_fraction": 1e-6, "co2_fraction": 1e-6, "pressure_kpa": 1e-6, "hours_to_limit": 0.1}


@dataclass(frozen=True)
class Difference:
    """One value that replay did not reproduce."""

    line: int
    field: str
    recorded: str
    replayed: str
    rounding: bool = False
    """A reading differs in its last digit only, as it may between platforms."""

    def __str__(self) -> str:
        return f"line {self.line}, {self.field}: recorded {self.recorded}, replayed {self.replayed}"


def differences(line: int, recorded: Event, replayed: Event) -> Iterator[Difference]:
    """Each difference between two events, `meta` aside."""
    if msgspec.structs.replace(replayed, meta=recorded.meta) != recorded:
        first, second = (msgspec.to_builtins(event) | {"meta": None} for event in (recorded, replayed))
        yield from _walk(line, first["event"], first, second)


def _walk(line: int, field: str, recorded: Any, replayed: Any) -> Iterator[Difference]:
    if recorded == replayed:
        return
    if isinstance(recorded, dict) and isinstance(replayed, dict):
        for key in recorded | replayed:
            yield from _walk(line, f"{field}.{key}", recorded.get(key), replayed.get(key))
    elif isinstance(recorded, str) and isinstance(replayed, str):
        shared = len(commonprefix([recorded, replayed]))  # noqa: RUF071 (these are no paths)
        excerpt = slice(max(0, shared - 30), shared + 30)
        rounding = field == "result.text" and _same_but_last_digits(recorded, replayed)
        yield Difference(line, field, repr(recorded[excerpt]), repr(replayed[excerpt]), rounding)
    else:
        last_place = _LAST_PLACES.get(field.rpartition(".")[2])
        rounding = (
            last_place is not None
            and isinstance(recorded, float)
            and isinstance(replayed, float)
            and math.isclose(recorded, replayed, rel_tol=1e-5, abs_tol=1.01 * last_place)
        )
        if ".state.gauges." in field or ".state.exposure." in field:
            rounding = _same_but_last_digits(repr(recorded), repr(replayed))
        yield Difference(line, field, repr(recorded)[:80], repr(replayed)[:80], rounding)


def _same_but_last_digits(recorded: str, replayed: str) -> bool:
    first, second = _DECIMAL.split(recorded), _DECIMAL.split(replayed)
    if first[::2] != second[::2]:
        return False
    for one, other in zip(first[1::2], second[1::2], strict=True):
        last_place = 10.0 ** -max(len(number.partition(".")[2]) for number in (one, other))
        within_one_digit = "e" in one + other or abs(float(one) - float(other)) <= 1.01 * last_place
        # JSON drops trailing zeros, so 0.33 against 0.34 is one digit apart and still no rounding error.
        if not (within_one_digit and math.isclose(float(one), float(other), rel_tol=5e-3, abs_tol=1.01e-4)):
            return False
    return True
