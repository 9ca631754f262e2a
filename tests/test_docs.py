import importlib
import re
import sys
from importlib import metadata
from pathlib import Path

import gymnasium as gym
import numpy as np
import pandas as pd
import pytest
from omegaconf import OmegaConf

ROOT = Path(__file__).parents[1]
PAGES = [ROOT / "README.md", *sorted(ROOT.glob("docs/**/*.md"))]
GRIDWORLD_ROWS = {
    "valuewalk": "ValueWalk",
    "no_determinant": "ValueWalk without the determinant",
    "qvirl_clark": "QVIRL with Clark's maximum",
    "avril": r"AVRIL at $\lambda=0.165$",
    "prior": "The prior",
}


def headings(page):
    return re.findall(r"^#+ (.*)", page.read_text("utf-8"), re.M)


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    for path, anchor in re.findall(r"\]\((?!http)([\w./=-]*)#?([\w-]*)\)", page.read_text("utf-8")):
        target = page.parent / path if path else page
        assert target.exists()
        if anchor:
            slugs = [re.sub(r"[^\w -]", "", each.lower()) for each in headings(target)]
            assert anchor in [slug.replace(" ", "-") for slug in slugs], path


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_the_source_files_that_a_page_names_exist(page):
    packages = "qvirl|baselines|experiments|conf|scripts|tests"
    named = re.findall(rf"`((?:{packages})/[\w./]*)`", page.read_text("utf-8"))
    assert [path for path in named if not (ROOT / path).exists()] == []


def test_every_method_is_described():
    text = "".join(page.read_text("utf-8") for page in PAGES)
    names = [file.stem for file in ROOT.glob("conf/method/*.yaml")]
    assert [name for name in names if not re.search(rf"`(method=)?{name}`", text)] == []


def test_the_gridworld_table_holds_the_means_of_the_recorded_runs():
    runs = pd.read_csv(ROOT / "docs/results/reproduction.csv")
    columns = ["w1_to_valuewalk", "log_density", "coverage", "normalized_return"]
    means = runs[runs["group"].str.startswith("method=tabular")].groupby("method")[columns].mean()
    rows = [
        " | ".join([name, *map("{:.2f}".format, means.loc[method])])
        for method, name in GRIDWORLD_ROWS.items()
    ]
    shown = re.findall(r"^\| (.*\d) \|$", (ROOT / "docs/tabular.md").read_text("utf-8"), re.M)
    assert shown == rows


def test_the_citation_file_has_this_version():
    assert OmegaConf.load(ROOT / "CITATION.cff").version == metadata.version("qvirl")


def example_in(page, without="import sbx"):
    """Runs a page's Python. A block that follows its file's name is written to that file."""
    names, text = {}, (ROOT / page).read_text("utf-8")
    for file, example in re.findall(r"(?:`(\w+\.py)`:\n\n)?```python\n(.*?)```", text, re.S):
        if file:
            Path(file).write_text(example)
            importlib.invalidate_caches()
            importlib.import_module(file.removesuffix(".py"))
        elif not (without and without in example):
            exec(example, names)
    return names


@pytest.fixture
def scratch(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.syspath_prepend(tmp_path)
    monkeypatch.setenv("MPLBACKEND", "agg")
    yield
    for file in tmp_path.glob("*.py"):
        sys.modules.pop(file.stem, None)
    gym.registry.pop("Boat-v0", None)


@pytest.mark.slow
def test_the_tabular_example_runs():
    names = example_in("docs/tabular.md")
    assert names["draws"].shape == (100, 16)
    exact = names["exact"].mean
    assert abs(names["gaussian"].mean - exact).mean() < abs(-1 - exact).mean()


@pytest.mark.slow
def test_the_library_example_runs(scratch):
    names = example_in("docs/library.md")
    assert names["draws"].shape == (100, 400)
    assert abs(names["actions"] - (-0.8 * names["aux"].observations).clip(-1, 1)).mean() < 0.05


@pytest.mark.slow
def test_the_tutorial_shows_what_it_says(scratch):
    names = example_in("docs/tutorial.md")
    posterior = names["posterior"]
    harbour, rock, _, effort = posterior.weights.mean
    assert (rock / harbour, effort / harbour) == pytest.approx((4, 1), rel=0.25)
    low, high = posterior.weights.interval(0.9)
    assert (high[[0, 1, 3]] < 0).all()
    assert low[2] < 0 < high[2]
    assert posterior.log_evidence - names["no_rock"].log_evidence > 20
    assert names["chance"] > 0.99
    assert Path("boat.png").exists()


@pytest.mark.slow
def test_the_tutorials_agent_learns_to_reach_the_harbour(scratch):
    pytest.importorskip("sbx")
    names = example_in("docs/tutorial.md", without=None)
    assert np.hypot(*(names["position"] - [1, 0])) < 0.5
