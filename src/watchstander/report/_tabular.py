"""A table as CSV and as LaTeX."""

import csv
import io
import re

from watchstander.analysis import csv_cell
from watchstander.errors import printable
from watchstander.report._blocks import Cell, Table

_LATEX = {
    **{character: f"\\{character}" for character in "&%$#_{}"},
    **{character: f"{{{character}}}" for character in "[]*"},
    "\\": r"\textbackslash{}",
    "~": r"\textasciitilde{}",
    "^": r"\textasciicircum{}",
    "<": r"\textless{}",
    ">": r"\textgreater{}",
    "|": r"\textbar{}",
    "\N{EN DASH}": "--",
    "\N{EM DASH}": "---",
    "\N{MINUS SIGN}": "$-$",
    "\N{SUBSCRIPT TWO}": r"\textsubscript{2}",
}


def as_csv(table: Table) -> str:
    """Unrounded numbers, one to a column. A rate becomes its counts, its value and its interval."""
    lines = [[_values(cell) for cell in line] for line in table.lines]
    columns = [
        (index, suffix)
        for index in range(len(table.headers))
        for suffix in dict.fromkeys(suffix for line in lines for suffix in line[index]) or [""]
    ]
    text = io.StringIO()
    writer = csv.writer(text)
    writer.writerow(_column_name(f"{table.headers[index]} {suffix}") for index, suffix in columns)
    writer.writerows([csv_cell(line[index].get(suffix)) for index, suffix in columns] for line in lines)
    return text.getvalue()


def _values(cell: Cell) -> dict[str, object]:
    values: dict[str, object] = {"": cell.text} if cell.data is None else dict(cell.data)
    return values | {"tag": cell.tag} if cell.tag else values


def _column_name(words: str) -> str:
    return "_".join(re.findall(r"[^\W_]+", words.lower().replace("\N{SUBSCRIPT TWO}", "2")))


def as_latex(table: Table) -> str:
    """A `table` environment for the booktabs package."""
    alignment = "l" * table.labels + "r" * (len(table.headers) - table.labels)
    return "\n".join(
        [
            r"% Needs \usepackage{booktabs}.",
            r"\begin{table}",
            r"\centering\footnotesize",
            rf"\caption{{{_escape(f'{table.title}. {table.note}'.strip())}}}",
            rf"\label{{tab:{table.name}}}",
            rf"\begin{{tabular}}{{{alignment}}}",
            r"\toprule",
            " & ".join(map(_escape, table.headers)) + r" \\",
            r"\midrule",
            *(" & ".join(map(_latex_cell, line)) + r" \\" for line in table.lines),
            r"\bottomrule",
            r"\end{tabular}",
            r"\end{table}",
            "",
        ]
    )


def _latex_cell(cell: Cell) -> str:
    text = _escape(f"{cell.text} ({cell.tag})" if cell.tag else cell.text)
    if not cell.detail:
        return text
    details = "".join(rf"\\{{\scriptsize {_escape(line)}}}" for line in cell.detail.splitlines())
    return rf"\begin{{tabular}}[t]{{@{{}}r@{{}}}}{text}{details}\end{{tabular}}"


def _escape(text: str) -> str:
    return "".join(_LATEX.get(character, character) for character in " ".join(printable(text).split()))
