import re
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[1]


@pytest.mark.parametrize(
    "page", [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))], ids=lambda p: p.name
)
def test_links_lead_somewhere(page):
    for target in re.findall(r"\]\((?!http)([\w./-]+\.\w+)(?:#[\w-]+)?\)", page.read_text("utf-8")):
        assert (page.parent / target).exists()


def example_in(page):
    (example,) = re.findall(r"```python\n(.*?)```", (ROOT / page).read_text("utf-8"), re.S)
    names = {}
    exec(example, names)
    return names


def test_the_tabular_example_runs():
    names = example_in("docs/tabular.md")
    assert names["draws"].shape == (100, 16)
    exact = names["exact"].mean
    assert abs(names["gaussian"].mean - exact).mean() < abs(-1 - exact).mean()


def test_the_library_example_runs(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    names = example_in("docs/library.md")
    assert names["draws"].shape == (100, 400)
    assert abs(names["actions"] - (-0.8 * names["aux"].observations).clip(-1, 1)).mean() < 0.05
