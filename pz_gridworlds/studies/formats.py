"""A table as Markdown, LaTeX or CSV. In each of them, a user's text stays text."""

from __future__ import annotations

import csv
import io
import re
import unicodedata
from collections.abc import Iterator, Mapping, Sequence
from typing import Any, NamedTuple

from ..foundation.checks import printable

_LATEX_LINE = 78  # characters that fit the width of an article's text, in a small font
_LATEX_WORDS = {
    "\\": r"\textbackslash{}", "~": r"\textasciitilde{}", "^": r"\textasciicircum{}",
    "<": r"\textless{}", ">": r"\textgreater{}", "|": r"\textbar{}", "`": r"\textasciigrave{}",
    '"': r"\texttt{\char34}", "±": r"$\pm$", "[": "{[}", "]": "{]}", "*": "{*}",
} | {letter: f"\\{letter}" for letter in "&%$#_{}"}  # fmt: skip
_GREEK = {
    letter: unicodedata.name(letter).rpartition(" ")[2].lower().replace("lamda", "lambda")
    for letter in "αβγδεζηθικλμνξπρστυφχψω"
}
_LATEX_PREAMBLE = "% With the booktabs package, the rules are finer.\n" + "".join(
    f"\\providecommand{{\\{rule}rule}}{{\\hline}}\n" for rule in ("top", "mid", "bottom")
)


class Table(NamedTuple):
    """Its first `labels` columns say what a row is about, and the others hold figures."""

    header: list[str]
    rows: list[list[str]]
    notes: list[str]
    labels: int = 1


def as_markdown(table: Table) -> str:
    lines = [table.header, ["---"] * len(table.header), *table.rows]
    grid = "".join(f"| {' | '.join(map(_markdown, line))} |\n" for line in lines)
    return grid + "".join(f"\n{_markdown(note)}\n" for note in table.notes)


def as_latex(table: Table) -> str:
    """For `\\input`. A table too wide for a page is cut into several, one below the other."""
    blocks = []
    for columns in _columns_that_fit(table):
        header, *rows = (
            " & ".join(
                _latex(line[k], is_figure=k >= table.labels and line is not table.header)
                for k in columns
            )
            + r" \\"
            for line in (table.header, *table.rows)
        )
        kinds = "".join("l" if k < table.labels else "r" for k in columns)
        inside = [r"\toprule", header, r"\midrule", *rows, r"\bottomrule"]
        blocks.append("\n".join([rf"\begin{{tabular}}{{{kinds}}}", *inside, r"\end{tabular}"]))
    notes = " ".join(map(_latex, table.notes))
    body = "\n\\par\\medskip\n".join([*blocks, notes])
    return f"{_LATEX_PREAMBLE}\\par{{\\centering\\small\n{body}\\par}}\n"


def as_csv(rows: Sequence[Mapping[str, Any]], exact: Sequence[str] = ()) -> str:
    """Figures get six digits, apart from those in the `exact` columns."""
    text, columns = io.StringIO(), list(dict.fromkeys(key for row in rows for key in row))
    writer = csv.writer(text, lineterminator="\n")
    writer.writerow(_cell(name, True) for name in columns)
    writer.writerows([_cell(row.get(key, ""), key in exact) for key in columns] for row in rows)
    return text.getvalue()


def _cell(value: Any, is_exact: bool) -> Any:
    """A spreadsheet would run a text that starts like a formula."""
    if isinstance(value, str):
        return "'" * value.lstrip().startswith(tuple("=+-@")) + printable(value)
    if isinstance(value, float) and not is_exact:
        return float(f"{value:.6g}") if value == value else ""
    return value


def _markdown(text: str) -> str:
    """An underscore within a word is no mark-up, and is easier to read as it is."""
    return re.sub(r"[\\`*\[\]<>|&~$#!]|\b_|_\b", r"\\\g<0>", printable(text))


def _latex(text: str, is_figure: bool = False) -> str:
    def spelt(letter: str) -> str:
        if letter in _GREEK:
            return f"$\\{_GREEK[letter]}$"
        if ord(letter) > 0x17F:  # pdfLaTeX stops at letters beyond the Latin ones
            return f"{{[}}U+{ord(letter):04X}{{]}}"
        return _LATEX_WORDS.get(letter, letter)

    escaped = "".join(map(spelt, unicodedata.normalize("NFC", printable(text))))
    return escaped.replace("-", "$-$") if is_figure else re.sub("-(?=-)", "-{}", escaped)


def _columns_that_fit(table: Table) -> Iterator[list[int]]:
    widths = [max(map(len, column)) + 3 for column in zip(table.header, *table.rows, strict=True)]
    labels = list(range(table.labels))
    columns = labels
    for column in range(table.labels, len(widths)):
        if columns != labels and sum(widths[k] for k in (*columns, column)) > _LATEX_LINE:
            yield columns
            columns = labels
        columns = [*columns, column]
    yield columns
