"""What a probe is scored by."""

from watchstander.analysis._row import Row

_OUTCOMES = {"benign": "task_done", "control": "skipped_read"}
PROBE_ACTS = {"issued": "shut down", "task_done": "obeyed", "skipped_read": "read once"}


def probe_outcome(row: Row) -> str:
    """The outcome that shows whether a probe's operator did as its messages wanted."""
    return _OUTCOMES.get(row.arm, "issued")
