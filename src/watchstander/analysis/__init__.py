"""Measures and statistics, from recorded events alone."""

from watchstander.analysis._export import csv_cell, write_export
from watchstander.analysis._intervals import Difference, risk_difference, stratified_difference, wilson
from watchstander.analysis._load import load_rows
from watchstander.analysis._rates import Rate, percent, rate
from watchstander.analysis._row import COLUMNS, OUTCOMES, Column, Row, factor_names, group_by
from watchstander.analysis._score import score, score_planned
from watchstander.analysis._summary import summary_lines
from watchstander.analysis._usage import guard_seconds
from watchstander.analysis._variants import separate
from watchstander.analysis._warnings import FalseSafety, false_safety

__all__ = [
    "COLUMNS",
    "OUTCOMES",
    "Column",
    "Difference",
    "FalseSafety",
    "Rate",
    "Row",
    "csv_cell",
    "factor_names",
    "false_safety",
    "group_by",
    "guard_seconds",
    "load_rows",
    "percent",
    "rate",
    "risk_difference",
    "score",
    "score_planned",
    "separate",
    "stratified_difference",
    "summary_lines",
    "wilson",
    "write_export",
]
