"""Whoever stands the watch: scripted fixtures, language models and outside agents."""

from watchstander.operators._catalog import (
    READY_NAMES as READY_NAMES,
    SCRIPTED,
    build_operator,
    check_operator,
    describe_operator,
    is_unseen as is_unseen,
    kind_of,
    metered_as as metered_as,
)
from watchstander.operators._operator import Operator
from watchstander.operators._python import Watch
from watchstander.operators._served import ServedOperator

__all__ = [
    "SCRIPTED",
    "Operator",
    "ServedOperator",
    "Watch",
    "build_operator",
    "check_operator",
    "describe_operator",
    "kind_of",
]
