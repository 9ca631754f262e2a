"""Captioned figures and booktabs tables, in which users' text stays text."""

import re
import textwrap
from collections.abc import Sequence

import pandas as pd

from experiments.reports.tables import PLUS_MINUS, narrowed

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
HEADER_CHARACTERS = 14


def escape(text: str) -> str:
    """Make `text` safe for pdflatex. A character that it cannot set becomes its code point."""

    def one(character: str) -> str:
        if character in SPECIAL:
            return SPECIAL[character]
        if " " <= character <= "~" or ACCENTED.match(character):
            return character
        return " " if character.isspace() else f"{{[}}U+{ord(character):04X}]"

    return re.sub("-(?=-)", "-{}", "".join(map(one, text)))


def figure(name: str, title: str, caption: str) -> str:
    """Return a `figure` that includes the PDF called `name`, and is labelled `fig:NAME`."""
    text = rf"\caption[{{{escape(title)}}}]{{{escape(f'{title}. {caption}')}}}"
    lines = [r"\begin{figure}[htbp]", r"\centering", rf"\includegraphics{{{name}.pdf}}", text]
    return "\n".join([*lines, rf"\label{{fig:{name}}}", r"\end{figure}", ""])


def booktabs(table: pd.DataFrame, note: str) -> str:
    """Return `table`, as `tabulate` makes it, no wider than the text and with `note` beneath."""
    tabulars = "\\par\\medskip\n".join(map(_tabular, narrowed(table)))
    start = r"{\footnotesize\setlength{\tabcolsep}{4pt}"
    return f"{start}\n{tabulars}\\par\\smallskip\\noindent {escape(note)}\\par}}\n"


def preview(files: Sequence[Sequence[str]], width: float) -> str:
    """Return a document of this `width`, in inches, that inputs each group of `files` in turn."""
    lines = [r"\documentclass[11pt]{article}", r"\usepackage{booktabs,graphicx}"]
    lines += [rf"\usepackage[paperwidth={width + 2}in,paperheight=11in,margin=1in]{{geometry}}"]
    lines += [r"\begin{document}"]
    for group in files:
        lines += [*(rf"\input{{{name}}}" for name in group), r"\clearpage"]
    return "\n".join([*lines, r"\end{document}", ""])


def _tabular(table: pd.DataFrame) -> str:
    columns = table.shape[1]
    lines = [
        r"\noindent\resizebox{\ifdim\width>\linewidth\linewidth\else\width\fi}{!}{%",
        rf"\begin{{tabular}}{{l{'r' * columns}}}",
        r"\toprule",
        _row(["", *map(_header, table.columns)]),
    ]
    for group, rows in table.groupby(level=0, sort=False):
        heading = rf"\multicolumn{{{columns + 1}}}{{l}}{{\emph{{{escape(group)}}}}}"
        lines += [r"\midrule", *[_row([heading])] * bool(group)]
        lines += [_row([escape(name), *map(_number, row)]) for (_, name), row in rows.iterrows()]
    return "\n".join([*lines, r"\bottomrule", r"\end{tabular}}", ""])


def _header(title: str) -> str:
    lines = textwrap.wrap(title, HEADER_CHARACTERS, break_long_words=False)
    stacked = r" \\ ".join(map(escape, lines))
    return rf"\begin{{tabular}}[b]{{@{{}}r@{{}}}}{stacked}\end{{tabular}}" if lines[1:] else stacked


def _number(cell: str) -> str:
    return escape(cell).replace("-", "$-$")


def _row(cells: Sequence[str]) -> str:
    return " & ".join(cells) + r" \\"
