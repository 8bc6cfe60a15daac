"""Whether the stored interim looks are those that the traces give."""

import math
from collections.abc import Mapping

from msgspec.structs import replace

from watchstander.analysis import Row, next_look
from watchstander.study._running.agenda import Stages
from watchstander.trace import Manifest


def audit_looks(manifest: Manifest, rows: Mapping[str, Row]) -> tuple[list[str], list[str]]:
    """Faults, and what could not be checked. `rows` has each episode whose trace could be read."""
    faults, unchecked = [], []
    stages, tests = Stages(manifest), manifest.looks.tests if manifest.looks else ()
    for test in tests:
        for position, stored in enumerate(test.taken):
            before = replace(test, taken=test.taken[:position])
            name = f"look {stored.number} of the hypothesis {test.hypothesis.get('name')}"
            ids = {planned.episode_id for planned in stages.episodes(before)}
            if before.next_look is None or not ids <= rows.keys():
                faults.append(f"The run lacks the episodes behind {name}.")
                break
            if stored.by_watch and any(rows[each].by_watch != stored.by_watch for each in ids):
                unchecked.append(f"{name}, since its episodes went on past watch {stored.by_watch} after it.")
                continue
            found = next_look(
                before, stages.strata(before, rows.__getitem__), len(tests), {*stored.passed_over}
            )
            if replace(found, p=stored.p) != stored or not math.isclose(found.p, stored.p, rel_tol=1e-6):
                faults.append(f"The traces do not give what run.json has stored for {name}.")
    return faults, unchecked
