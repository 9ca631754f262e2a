"""Each table of results in the docs is exactly what the command in the comment above it prints.

`python -m tests.test_results_page` rewrites them all, or fills in the table under a new comment.
"""

import contextlib
import io
import re
import shlex
from pathlib import Path

import pytest

from experiments.cli.commands import summary
from experiments.cli.main import parser

ROOT = Path(__file__).parents[1]
PAGES = [ROOT / "README.md", *sorted(ROOT.glob("docs/**/*.md"))]
MARKED = re.compile(r"^<!-- qvirl (summary .*?) -->\n+((?:\|.*\n)*)", re.M)
TABLES = [match.groups() for page in PAGES for match in MARKED.finditer(page.read_text("utf-8"))]


def generated(command):
    options = vars(parser().parse_args(shlex.split(command)))
    options = {name: value for name, value in options.items() if name not in ("command", "modules")}
    with contextlib.chdir(ROOT), contextlib.redirect_stdout(io.StringIO()) as printed:
        summary.main(**options)
    return printed.getvalue()


@pytest.mark.parametrize(("command", "table"), TABLES, ids=range(len(TABLES)))
def test_a_table_is_what_its_command_prints(command, table):
    assert table == generated(command), "rewrite it with: python -m tests.test_results_page"


@pytest.mark.parametrize("page", ["README.md", "docs/results.md"])
def test_no_headline_table_is_typed_in(page):
    rest, marked = MARKED.subn("", (ROOT / page).read_text("utf-8"))
    assert marked
    assert not re.findall(r"^\|.*\| \**-?\d+\.\d.*", rest, re.M)


if __name__ == "__main__":
    for page in PAGES:
        text = MARKED.sub(
            lambda match: (
                f"<!-- qvirl {match[1]} -->\n\n{generated(match[1])}" + "\n" * (not match[2])
            ),
            page.read_text("utf-8"),
        )
        page.write_text(text, "utf-8")
