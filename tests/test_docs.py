import re
from importlib import metadata
from pathlib import Path

import pytest
from omegaconf import OmegaConf

ROOT = Path(__file__).parents[1]
PAGES = [ROOT / "README.md", *sorted(ROOT.glob("docs/**/*.md"))]
METHOD_PARTS = "Running it, How it works, Settings, Departures from the paper, Checks, Limits"


def headings(page, level="#+"):
    return re.findall(rf"^{level} (.*)", page.read_text("utf-8"), re.M)


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    for path, anchor in re.findall(r"\]\((?!http)([\w./=-]*)#?([\w-]*)\)", page.read_text("utf-8")):
        target = page.parent / path if path else page
        assert target.exists()
        if anchor:
            slugs = [re.sub(r"[^\w -]", "", each.lower()) for each in headings(target)]
            assert anchor in [slug.replace(" ", "-") for slug in slugs], path


def test_every_methods_page_has_the_same_parts():
    parts = {", ".join(headings(page, "##")) for page in ROOT.glob("docs/methods/*.md")}
    assert parts == {METHOD_PARTS}


def test_the_citation_file_has_this_version():
    assert OmegaConf.load(ROOT / "CITATION.cff").version == metadata.version("qvirl")


def example_in(page):
    names = {}
    for example in re.findall(r"```python\n(.*?)```", (ROOT / page).read_text("utf-8"), re.S):
        exec(example, names)
    return names


@pytest.mark.slow
def test_the_tabular_example_runs():
    names = example_in("docs/tabular.md")
    assert names["draws"].shape == (100, 16)
    exact = names["exact"].mean
    assert abs(names["gaussian"].mean - exact).mean() < abs(-1 - exact).mean()


@pytest.mark.slow
def test_the_library_example_runs(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    names = example_in("docs/library.md")
    assert names["draws"].shape == (100, 400)
    assert abs(names["actions"] - (-0.8 * names["aux"].observations).clip(-1, 1)).mean() < 0.05


@pytest.mark.slow
def test_the_tutorial_shows_what_it_says(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    names = example_in("docs/tutorial.md")
    reward_gap, q_gap, best = names["gaps"]["reward"], names["gaps"]["Q"], names["best"]
    assert (q_gap > 0).all()
    assert 0.6 < (reward_gap > 0).mean() < 0.95
    assert 0.8 < names["reward"].sd[0] < 1
    assert best.mean[0, 0] == pytest.approx(-0.5, abs=0.05)
    assert best.sd[1, 0] > 1.5 * best.sd[0, 0]
