"""A table as CSV and as LaTeX."""

import csv
import io
import re
import unicodedata

from watchstander.analysis import csv_cell
from watchstander.errors import printable
from watchstander.report._blocks import Phrase, Table
from watchstander.report._run import spelled_out

_LINES_A_PAGE = 16
_LATEX = {
    **{character: f"\\{character}" for character in "&%$#_{}"},
    **{character: f"{{{character}}}" for character in "[]*"},
    "\\": r"\textbackslash{}",
    "~": r"\textasciitilde{}",
    "^": r"\textasciicircum{}",
    "<": r"\textless{}",
    ">": r"\textgreater{}",
    "|": r"\textbar{}",
    '"': r"\texttt{\char34}",
    "\N{LEFT DOUBLE QUOTATION MARK}": "``",
    "\N{RIGHT DOUBLE QUOTATION MARK}": "''",
    "\N{RIGHT SINGLE QUOTATION MARK}": "'",
    "\N{EN DASH}": "--",
    "\N{EM DASH}": "---",
    "\N{MINUS SIGN}": "$-$",
    "\N{DEGREE SIGN}": r"\textdegree{}",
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


def _values(cell: Phrase) -> dict[str, object]:
    values: dict[str, object] = {"": cell.text} if cell.data is None else dict(cell.data)
    return values | {"tag": cell.tag} if cell.tag else values


def _column_name(words: str) -> str:
    return "_".join(re.findall(r"[^\W_]+", words.lower().replace("\N{SUBSCRIPT TWO}", "2")))


def as_latex(table: Table) -> str:
    """`table` environments that fit the page: a long table goes on in the next, and a wide one is scaled."""
    alignment = "l" * table.labels + "r" * (len(table.headers) - table.labels)
    text = [r"% Needs \usepackage{booktabs,graphicx}."]
    for start in range(0, len(table.lines), _LINES_A_PAGE):
        lines = table.lines[start : start + _LINES_A_PAGE]
        caption = f"{table.title}, continued." if start else f"{table.title}. {table.note}"
        text += [
            r"\begin{table}[htbp]",
            r"\centering\footnotesize",
            rf"\caption{{{_escape(caption)}}}",
            *[rf"\label{{tab:{table.name}}}"] * (not start),
            r"\resizebox{\ifdim\width>\linewidth\linewidth\else\width\fi}{!}{%",
            rf"\begin{{tabular}}{{{alignment}}}",
            r"\toprule",
            " & ".join(map(_escape, table.headers)) + r" \\",
            r"\midrule",
            *(" & ".join(map(_latex_cell, line, alignment)) + r" \\" for line in lines),
            r"\bottomrule",
            r"\end{tabular}}",
            r"\end{table}",
        ]
    return "\n".join([*text, ""])


def _latex_cell(cell: Phrase, align: str) -> str:
    text = _escape(spelled_out(cell))
    if not cell.detail:
        return text
    details = "".join(rf"\\{{\scriptsize {_escape(line)}}}" for line in cell.detail.splitlines())
    return rf"\begin{{tabular}}[t]{{@{{}}{align}@{{}}}}{text}{details}\end{{tabular}}"


def _escape(text: str) -> str:
    return "".join(_LATEX.get(c) or _settable(c) for c in " ".join(printable(text).split()))


def _settable(character: str) -> str:
    """The character, or its code point if pdfLaTeX would stop at it."""
    is_accented = "\xc0" <= character <= "\xff" and unicodedata.decomposition(character)
    return character if character.isascii() or is_accented else f"{{[}}U+{ord(character):04X}{{]}}"
