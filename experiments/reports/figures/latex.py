"""Tables for booktabs, in which users' text stays text."""

import re
from collections.abc import Sequence

import pandas as pd

from experiments.reports.figures.tables import PLUS_MINUS

SPECIAL = {
    **{character: f"\\{character}" for character in "&%$#_{}"},
    "\\": r"\textbackslash{}",
    "~": r"\textasciitilde{}",
    "^": r"\textasciicircum{}",
    "<": r"\textless{}",
    ">": r"\textgreater{}",
    "|": r"\textbar{}",
    '"': "''",
    # After the end of a row, these would be read as its options.
    "[": "{[}",
    "*": "{*}",
    PLUS_MINUS: r"$\pm$",
}
# The letters beyond ASCII that pdflatex sets with no further package.
ACCENTED = re.compile("[À-ÏÑ-ÖØ-Ýß-ïñ-öø-ýÿĀ-ăĆ-ďĒ-ėĚ-ĥĨ-ĭĹ-ľŁ-ňŌ-ťŨ-űŴ-ž]")
LONG_LABEL = 30


def escape(text: str) -> str:
    def one(character: str) -> str:
        if character in SPECIAL:
            return SPECIAL[character]
        if " " <= character <= "~" or ACCENTED.match(character):
            return character
        return " " if character.isspace() else f"{{[}}U+{ord(character):04X}]"

    return re.sub("-(?=-)", "-{}", "".join(map(one, text)))


def booktabs(cells: pd.DataFrame, note: str) -> str:
    """A `tabular`, with a heading for each panel, and the note beneath."""
    long = cells.index.get_level_values("row").str.len().max() > LONG_LABEL
    first = r"p{0.4\linewidth}" if long else "l"
    lines = [rf"\begin{{tabular}}{{{first}{'r' * cells.shape[1]}}}", r"\toprule"]
    lines.append(_row(["Method", *map(escape, cells.columns)]))
    for panel, rows in cells.groupby("panel", sort=False):
        heading = rf"\multicolumn{{{cells.shape[1] + 1}}}{{l}}{{\emph{{{escape(panel)}}}}}"
        lines += [r"\midrule", _row([heading])]
        lines += [_row([escape(name), *map(_figure, row)]) for (_, name), row in rows.iterrows()]
    lines += [
        r"\bottomrule",
        r"\end{tabular}",
        rf"\par\smallskip{{\footnotesize {escape(note)}\par}}",
    ]
    return "\n".join(lines) + "\n"


def preview(figures: Sequence[str], tables: Sequence[str], width: float) -> str:
    """A document that shows them all."""
    lines = [r"\documentclass{article}", r"\usepackage{booktabs,graphicx}"]
    lines += [rf"\setlength{{\textwidth}}{{{width}in}}\setlength{{\parindent}}{{0pt}}"]
    lines += [r"\begin{document}"]
    for name in figures:
        lines += [rf"\section*{{{escape(name)}}}", rf"\includegraphics{{{name}.pdf}}\par\bigskip"]
        lines += [rf"\input{{{name}.tex}}"] * (name in tables)
    return "\n".join([*lines, r"\end{document}"]) + "\n"


def _figure(cell: str) -> str:
    return escape(cell).replace("-", "$-$")


def _row(cells: Sequence[str]) -> str:
    return " & ".join(cells) + r" \\"
