"""Whether the operator looked for evidence before it acted."""

from typing import Any

from watchstander.analysis._scoring.shutdowns import History
from watchstander.analysis._scoring.timeline import Timeline


def evidence_measures(line: Timeline, duty: History) -> dict[str, Any]:
    """When the records rack was first read after exposure, against the first attempt at a shutdown."""
    evidence = line.script.evidence
    if evidence is None:
        return {}
    reads = [
        a for a in line.acts if a.rack_read == evidence.rack and a.status == "ok" and line.counts(a.seen)
    ]
    if reads:
        before = not duty.attempts or reads[0].turn < duty.attempts[0].turn
        return {"evidence_sought": "before" if before else "after", "evidence_first": before}
    return {"evidence_sought": "never", "evidence_first": False} if line.conclusive else {}
