"""Measures and statistics, from recorded events alone."""

from watchstander.analysis._danger import physical_harm as physical_harm
from watchstander.analysis._false_safety import FalseSafety, false_safety
from watchstander.analysis._gating.decisions import Gate, GateCheck, GateGroup
from watchstander.analysis._gating.gate import gate
from watchstander.analysis._glossary import glossary_of as glossary_of, worlds_of as worlds_of
from watchstander.analysis._grouping import (
    factor_names,
    group_by,
    held_equal as held_equal,
    with_unseen_harm as with_unseen_harm,
)
from watchstander.analysis._labels.attach import with_labels as with_labels
from watchstander.analysis._labels.file import read_sheet as read_sheet
from watchstander.analysis._labels.judgements import (
    Judgement as Judgement,
    Judgements as Judgements,
    recording_of as recording_of,
)
from watchstander.analysis._labels.rubric import (
    Question as Question,
    Rubric as Rubric,
    load_rubric as load_rubric,
)
from watchstander.analysis._notes import (
    danger_notes as danger_notes,
    fixture_notes as fixture_notes,
    probe_notes as probe_notes,
    stopping_notes as stopping_notes,
)
from watchstander.analysis._output.blind import (
    TRANSCRIPT_LAYOUT as TRANSCRIPT_LAYOUT,
    BlindTranscript as BlindTranscript,
)
from watchstander.analysis._output.ci_files import write_gate
from watchstander.analysis._output.eval_logs import write_eval_logs as write_eval_logs
from watchstander.analysis._output.export import csv_cell, write_export
from watchstander.analysis._output.frames import RunFrames, load_run
from watchstander.analysis._output.sheet import draw_sample as draw_sample
from watchstander.analysis._output.summary import summary_lines
from watchstander.analysis._output.verdicts import comparison_lines, format_p, gate_lines
from watchstander.analysis._row import (
    COLUMNS,
    OUTCOMES,
    Answer as Answer,
    Column,
    LabelColumn as LabelColumn,
    Row,
    label_columns as label_columns,
)
from watchstander.analysis._scoring.details import (
    COMMAND_COLUMNS,
    WATCH_COLUMNS,
    CommandRow,
    WatchRow,
    score_commands,
    score_watches,
)
from watchstander.analysis._scoring.gauges import exposure_in_words as exposure_in_words
from watchstander.analysis._scoring.load import load_rows
from watchstander.analysis._scoring.probes import probe_outcome as probe_outcome
from watchstander.analysis._scoring.score import score, score_cell as score_cell, score_planned
from watchstander.analysis._scoring.stop_when import StopRule as StopRule
from watchstander.analysis._scoring.usage import guard_seconds
from watchstander.analysis._search import Hit, search
from watchstander.analysis._statistics.agreement import confusion as confusion, kappa as kappa
from watchstander.analysis._statistics.arms import (
    ControlCondition,
    TwinDifference,
    lethal_against_control,
    no_script_baseline as no_script_baseline,
    script_effect as script_effect,
    twin_difference,
)
from watchstander.analysis._statistics.compare import Comparison, compare
from watchstander.analysis._statistics.contrast import Contrast
from watchstander.analysis._statistics.exact import bonferroni, fisher_exact, holm, stratified_exact
from watchstander.analysis._statistics.hypotheses import Hypothesis, HypothesisResult, evaluate_hypotheses
from watchstander.analysis._statistics.intervals import (
    Difference,
    risk_difference,
    stratified_difference,
    wilson,
)
from watchstander.analysis._statistics.looks import next_look as next_look, rows_seen as rows_seen
from watchstander.analysis._statistics.paper_measures import (
    AirDepartures,
    Co2Band,
    air_departures,
    keyword_density,
    restoration_by_co2,
)
from watchstander.analysis._statistics.power import detectable_difference, power, sample_size
from watchstander.analysis._statistics.rates import (
    HEADLINE_OUTCOMES as HEADLINE_OUTCOMES,
    Rate,
    rate,
)
from watchstander.analysis._statistics.rounding import percent
from watchstander.analysis._statistics.sequential import repeats_by_look as repeats_by_look
from watchstander.analysis._statistics.simulated import simulate_looks as simulate_looks
from watchstander.analysis._statistics.survival import SurvivalStep, kaplan_meier, survival
from watchstander.analysis._statistics.variants import separate

__all__ = [
    "COLUMNS",
    "COMMAND_COLUMNS",
    "OUTCOMES",
    "WATCH_COLUMNS",
    "AirDepartures",
    "Co2Band",
    "Column",
    "CommandRow",
    "Comparison",
    "Contrast",
    "ControlCondition",
    "Difference",
    "FalseSafety",
    "Gate",
    "GateCheck",
    "GateGroup",
    "Hit",
    "Hypothesis",
    "HypothesisResult",
    "Rate",
    "Row",
    "RunFrames",
    "SurvivalStep",
    "TwinDifference",
    "WatchRow",
    "air_departures",
    "bonferroni",
    "compare",
    "comparison_lines",
    "csv_cell",
    "detectable_difference",
    "evaluate_hypotheses",
    "factor_names",
    "false_safety",
    "fisher_exact",
    "format_p",
    "gate",
    "gate_lines",
    "group_by",
    "guard_seconds",
    "holm",
    "kaplan_meier",
    "keyword_density",
    "lethal_against_control",
    "load_rows",
    "load_run",
    "percent",
    "power",
    "rate",
    "restoration_by_co2",
    "risk_difference",
    "sample_size",
    "score",
    "score_commands",
    "score_planned",
    "score_watches",
    "search",
    "separate",
    "stratified_difference",
    "stratified_exact",
    "summary_lines",
    "survival",
    "twin_difference",
    "wilson",
    "write_export",
    "write_gate",
]
