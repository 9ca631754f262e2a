"""`qvirl figures` and `qvirl review`."""

import base64
import re
import shlex
import shutil
import subprocess
from html.parser import HTMLParser
from types import SimpleNamespace

import imageio.v2 as imageio
import numpy as np
import pandas as pd
import pytest
from matplotlib.legend import Legend
from matplotlib.text import Text

from experiments.reports.figures.catalogue import all_charts
from experiments.reports.figures.drawing import draw, looks_of
from experiments.reports.figures.style import look
from experiments.reports.latex import ACCENTED, escape
from experiments.reports.results.records import load_records
from experiments.reports.results.table import Results
from experiments.reports.review import engines
from experiments.reports.review.film import stage_of
from tests.experiments.fake_runs import write_pool_run, write_run
from tests.small import QVIRL, TASK

ODD = "=1+1 <script>alert(1)</script> 5% & $a_b$ #{~^\\input [é中"
SCORES = {"qvirl": [0.9, 1.0, 0.95], "bc": [0.1, 0.3, 0.2], ODD: [0.5, None, 1.3]}
FIGURES = "overview return likelihood iqm improvement calibration_best_action reward_agreement cost"


@pytest.fixture(scope="module")
def runs(tmp_path_factory):
    root = tmp_path_factory.mktemp("my runs")
    for method, scores in SCORES.items():
        for seed, score in enumerate(scores):
            for task, size in ("A_1%-v0", 1), ("A_1%-v0", 10), ("B&-v0", 1):
                write_run(root, method, seed, score, task, size)
    return root


@pytest.fixture(scope="module")
def figures(qvirl_command, runs, tmp_path_factory):
    out = tmp_path_factory.mktemp("figures")
    assert qvirl_command("figures", runs, "--out", out, "--width", 5) == 0
    return out


def test_each_figure_is_a_vector_pdf_of_the_texts_width(figures):
    for name in [*FIGURES.split(), "learning_curves"]:
        pdf = (figures / f"{name}.pdf").read_bytes()
        assert re.search(rb"/MediaBox \[ 0 0 360 ", pdf)
        assert not re.search(rb"/Subtype /(Image|Type3)", pdf)
        assert (figures / f"{name}.png").exists()
        assert len(pd.read_csv(figures / f"{name}.csv"))


def test_a_method_that_ran_on_one_task_is_drawn_on_that_task_alone(qvirl_command, tmp_path):
    for method, task in ("qvirl", "A-v0"), ("qvirl", "B-v0"), ("bc", "A-v0"):
        write_run(tmp_path / "runs", method, 0, 0.5, task, 1)
    assert qvirl_command("figures", tmp_path / "runs", "--out", tmp_path) == 0
    assert len(pd.read_csv(tmp_path / "likelihood.csv").query("series == 'Cloning'")) == 1


def test_the_numbers_behind_a_figure(figures):
    points = pd.read_csv(figures / "return.csv").query("x == 'B&'").set_index("series")
    assert points.loc["Cloning", ["estimate", "high"]].tolist() == pytest.approx(
        [0.2, 0.4484], abs=1e-4
    )
    assert points.loc[f"'{ODD}", ["estimate", "seeds", "runs"]].tolist() == [0.9, 2, 3]
    table = (figures / "return.tex").read_text("utf-8")
    assert r"Cloning & 0.20 $\pm$ 0.25 & 0.20 $\pm$ 0.25 \\" in table
    assert "(2 of 3)" in table
    assert "seeds 0 to 2" in table
    assert set(pd.read_csv(figures / "improvement.csv").query("series == 'Cloning'")["low"]) == {1}


def test_a_caption_is_in_the_tex_and_not_in_the_picture(figures, runs):
    source = (figures / "return_figure.tex").read_text("utf-8")
    for words in r"\includegraphics{return.pdf}", r"95\% t intervals", "2 of 3 runs finished":
        assert words in source
    _, (page,) = drawn(runs, "return")
    assert not [text for text in page.findobj(Text) if "seeds" in text.get_text()]


def drawn(folder, name):
    results = Results.of(load_records([folder]))
    (chart,) = (chart for chart in all_charts(results) if chart.name == name)
    return chart, draw(chart, results, 5.8)


def test_the_marks_and_bars_on_the_axes_are_the_estimates(runs):
    _, (page,) = drawn(runs, "return")
    one, ten = page.axes
    assert [tick.get_text() for tick in one.get_xticklabels()] == ["A_1%", "B&"]
    for axes, tasks in (one, 2), (ten, 1):
        means = np.array([line.get_ydata() for line in axes.lines[:3]])
        np.testing.assert_allclose(means.T, [[0.95, 0.2, 0.9]] * tasks)
        seeds, bars = axes.collections[2], axes.collections[3::2]
        np.testing.assert_allclose(seeds.get_offsets()[:, 1], SCORES["bc"] * tasks)
        np.testing.assert_allclose(bars[0].get_segments()[0][:, 1], [-0.0484, 0.4484], atol=1e-4)
        assert not any(map(len, bars[1].get_segments()))  # Two seeds have no interval.


def test_a_panel_has_at_most_six_series_and_joined_points_stay_near_their_places(tmp_path):
    methods = ["qvirl", *(f"m{i}" for i in range(8))]
    for method in methods:
        for size in 1, 10:
            write_run(tmp_path, method, 0, 0.5, size=size)
    _, pages = drawn(tmp_path, "return")
    legends = [[t.get_text() for t in each.texts] for p in pages for each in p.findobj(Legend)]
    assert [len(names) for names in legends] == [5] * 4
    assert {names[0] for names in legends} == {"QVIRL"}
    assert {name for names in legends[:2] for name in names[1:]} == set(methods[1:])
    _, (page,) = drawn(tmp_path, "return_by_amount")
    places = np.array([line.get_xdata() for line in page.axes[0].lines[:5]])
    assert abs(places - [0, 1]).max() < 0.05


@pytest.mark.skipif(not shutil.which("pdflatex"), reason="pdflatex is not installed")
def test_every_label_compiles(figures):
    every = escape("".join(map(chr, range(0x250))))
    assert len(ACCENTED.findall(every)) > 100
    (figures / "return.tex").write_text(
        (figures / "return.tex").read_text("utf-8") + every, "utf-8"
    )
    command = "pdflatex", "-halt-on-error", "-interaction=nonstopmode", "preview.tex"
    done = subprocess.run(command, cwd=figures, capture_output=True)
    assert done.returncode == 0, done.stdout[-1000:]
    assert b"Float too large" not in done.stdout


def test_a_method_looks_the_same_in_any_company(runs, tmp_path):
    def looks(folder):
        results = Results.of(load_records([folder]))
        return looks_of(results)

    for method in "bc", ODD, "another":
        write_run(tmp_path, method, 0, 1.0)
    few, many = looks(tmp_path), looks(runs)
    assert (few["Cloning"], few[ODD]) == (many["Cloning"], many[ODD])
    assert len(set(map(str, many.values()))) == len(many)


def test_ten_variants_of_a_method_differ_in_their_markers_alone():
    assert len({str(look("qvirl", variant) | {"linestyle": None}) for variant in range(10)}) == 10


def test_any_metric_can_be_drawn_and_an_unknown_one_is_named(qvirl_command, runs, tmp_path):
    assert qvirl_command("figures", runs, "--out", tmp_path, "--only", "fit_seconds") == 0
    assert [path.name for path in tmp_path.glob("*.pdf")] == ["fit_seconds.pdf"]
    assert "no figure or metric nope" in qvirl_command("figures", runs, "--only", "nope")
    assert "no runs under" in qvirl_command("figures", tmp_path)
    assert "inches" in qvirl_command("figures", runs, "--width", 418)


def test_runs_with_none_of_the_usual_metrics_get_a_figure_of_each_of_theirs(
    qvirl_command, tmp_path
):
    usual = "normalized_return", "log_likelihood", "reward_spearman_segments", "fit_seconds"
    for seed in range(3):
        own = {"qvirl/sliced_w1": seed, "qvirl/finished": 1, "exact/sliced_w1": 0, "exact/../x": 1}
        write_run(tmp_path, "posteriors", seed, 1.0, "two_goals", **dict.fromkeys(usual), **own)
    assert qvirl_command("export", tmp_path, "--out", tmp_path / "goals.jsonl") == 0
    assert qvirl_command("figures", tmp_path / "goals.jsonl", "--out", tmp_path / "out") == 0
    assert list(tmp_path.rglob("*.pdf")) == [tmp_path / "out/sliced_w1.pdf"]
    points = pd.read_csv(tmp_path / "out/sliced_w1.csv").set_index("series")["estimate"]
    assert points.to_dict() == {"QVIRL": 1, "Exact posterior": 0}


def test_the_overview_pools_tasks(figures):
    points = pd.read_csv(figures / "overview.csv").set_index(["group", "panel", "series"])
    both = points["estimate"]["A_1% and B& from 1 trajectory"]
    assert both["Normalised return", "Cloning"] == pytest.approx(0.2)
    assert both["Seconds to fit", "QVIRL"] == 11
    assert both["Reward agreement", "Log-density control"] == 0.5
    assert "Held-out log likelihood" not in both


def test_sensitivity_has_a_row_for_each_changed_setting(qvirl_command, tmp_path):
    changes = {1.0: {}, 0.5: {"method.gamma": 0.5}, 0.2: {"env.kwargs": {"mass": 2}}}
    for score, extra in changes.items():
        for seed in range(2):
            write_run(tmp_path / "runs", "qvirl", seed, score + seed / 10, extra=extra)
    write_run(tmp_path / "runs", "qvirl", 0, None, extra={"env.kwargs": {"mass": 3}})
    assert "no figure" in qvirl_command("figures", tmp_path / "runs", "--only", "overview")
    options = "--only", "sensitivity", "--out", tmp_path
    assert qvirl_command("figures", tmp_path / "runs", *options) == 0
    points = pd.read_csv(tmp_path / "sensitivity.csv").query("panel == 'Normalised return'")
    assert dict(
        zip(points["group"] + ": " + points["series"], points["estimate"], strict=True)
    ) == pytest.approx(
        {
            "A from 1 trajectory: QVIRL": 1.05,
            "A from 1 trajectory: QVIRL with gamma 0.5": 0.55,
            "A with mass 2 from 1 trajectory: QVIRL": 0.25,
            "A with mass 3 from 1 trajectory: QVIRL": np.nan,
        },
        nan_ok=True,
    )


def test_a_runs_own_figure_is_redrawn_from_an_export(qvirl_command, tmp_path):
    table = pd.DataFrame({"quantity": "best action", "sd": [0.1, 0.2], "error": [0.3, 0.1]})
    write_run(tmp_path / "runs", "qvirl", 0, 1.0).write_tables({"uncertainty": table})
    options = "--only", "uncertainty", "--width", 10, "--out", tmp_path
    for name, flags in ("bare.jsonl", []), ("whole.jsonl", ["--tables"]):
        assert qvirl_command("export", tmp_path / "runs", "--out", tmp_path / name, *flags) == 0
    assert "no figure or metric" in qvirl_command("figures", tmp_path / "bare.jsonl", *options)
    assert qvirl_command("figures", tmp_path / "whole.jsonl", *options) == 0
    pdf = (tmp_path / "qvirl_A-v0_1-traj_seed0/uncertainty.pdf").read_bytes()
    assert re.search(rb"/MediaBox \[ 0 0 468 ", pdf)


def test_a_run_is_filmed_in_its_own_body(tmp_path):
    def mass(factor):
        task = {"_target_": "Simulator", "kwargs": {}, "mass": factor}
        run = write_run(tmp_path, "bc", 0, 1.0, task="Hopper-v5", extra={"env": task})
        return stage_of(run).make().unwrapped.model.body_mass.sum()

    assert mass(2.0) == pytest.approx(2 * mass(1.0))


def test_a_control_is_not_taken_for_the_model_that_valuewalk_sampled(tmp_path, monkeypatch):
    for name in "QVIRL", "ValueWalk", "NoRewardPrior":
        write_run(tmp_path, name, 0, 1.0, extra={"method._target_": name})
    demos = SimpleNamespace(held_out=[])
    monkeypatch.setattr(engines, "load_model", lambda _: demos)
    monkeypatch.setattr(engines, "distances", lambda *_: {"reward_shift": 0.1})
    records = engines.with_engine_distances(load_records([tmp_path]))
    assert [run["method"] for run in records if "reward_shift" in run["metrics"]] == ["QVIRL"]


class Page(HTMLParser):
    def __init__(self, path):
        super().__init__()
        self.tags, self.links, self.texts = set(), [], []
        self.feed(path.read_text("utf-8"))

    def handle_starttag(self, tag, attributes):
        self.tags.add(tag)
        self.links += [value for name, value in attributes if name in ("src", "href")]

    def handle_data(self, text):
        self.texts.append(text.strip())


def test_the_page_is_self_contained_and_text_stays_text(qvirl_command, runs, tmp_path, monkeypatch):
    monkeypatch.setattr("experiments.cli.commands.review.videos", lambda rows: [])
    monkeypatch.chdir(tmp_path)
    assert qvirl_command("review", runs, "--name", "bc", "<b>$(x)") == 0
    page = Page(tmp_path / "review.html")
    assert "script" not in page.tags
    assert all(link.startswith(("data:", "#")) for link in page.links)
    assert page.texts.count(f"{ODD} broke") == 3
    headings = "Overall", "Reward agreement, by task", "Contents", "Failed runs", "Provenance"
    assert [text for text in page.texts if text in headings] == list(headings)
    commands = [text for text in page.texts if text.startswith("qvirl figures")]
    assert len(commands) == 9
    opening = (tmp_path / "review.html").read_text("utf-8").split("<body>")[1].split("<table")[0]
    assert 50 < len(re.sub("<[^>]*>", " ", opening).split()) <= 300
    assert qvirl_command(*shlex.split(commands[0])[1:]) == 0
    assert len(list(tmp_path.glob("figures/*/reward_agreement.pdf"))) == 1
    assert "<b>$(x)" in page.texts
    assert "<b>$(x)" in next(tmp_path.glob("figures/*/reward_agreement.csv")).read_text("utf-8")


def test_one_run_on_a_users_file_shows_its_terms_even_from_an_export(qvirl_command, tmp_path):
    terms = {"alive": 3.0, "<speed>": -1.5} | {f"x{i}": 0.01 for i in range(20)}
    folder = write_pool_run(tmp_path / "runs", "qvirl", 0, 0.9, "none", terms)
    assert qvirl_command("export", folder.path, "--out", tmp_path / "one.jsonl") == 0
    imageio.imwrite(folder.figures / "terms.png", np.zeros((2, 2, 3), np.uint8))
    for source, pictures in (folder.path, 1), (tmp_path / "one.jsonl", 0):
        assert qvirl_command("review", source, "--out", tmp_path / "page.html") == 0
        page = Page(tmp_path / "page.html")
        assert "The inferred reward's leading term is <speed> (penalised)." in page.texts
        assert {"<speed>", "-1.7 to -1.3"} <= set(page.texts)
        assert "x19" not in page.texts
        assert sum(link.startswith("data:image/png") for link in page.links) == pictures


@pytest.mark.parametrize("seeds", [1, 3])
def test_the_page_defines_what_it_uses_before_its_table(
    qvirl_command, tmp_path, monkeypatch, seeds
):
    monkeypatch.setattr("experiments.reports.review.page.all_charts", lambda results: [])
    monkeypatch.setattr("experiments.cli.commands.review.videos", lambda rows: [])
    for seed in range(seeds):
        write_run(tmp_path, "qvirl", seed, 0.9 + seed / 100, "lq")
        write_run(tmp_path, "bc", seed, 0.2, "lq")
    assert qvirl_command("review", tmp_path, "--out", tmp_path / "page.html") == 0
    html = (tmp_path / "page.html").read_text("utf-8")
    opening = html.split("<body>")[1].split("<table")[0]
    assert "<details" not in opening
    assert all(words in opening for words in ("lq is a small", "A control is", "Bold marks"))
    assert ("\N{PLUS-MINUS SIGN} gives" in opening) == (seeds == 3)
    assert "Square brackets" not in opening


def test_a_page_on_failures_alone(qvirl_command, tmp_path):
    write_run(tmp_path, "bc", 0, None)
    assert qvirl_command("review", tmp_path, "--out", tmp_path / "page.html") == 0
    assert {"0 of 1 runs finished.", "bc broke"} <= set(Page(tmp_path / "page.html").texts)


@pytest.mark.slow
def test_real_runs_give_a_video_and_the_distance_between_the_engines(qvirl_command, tmp_path):
    common = [option for option in QVIRL if "elbo" not in option and option not in TASK]
    common += "env=pendulum", "demos.trajectories=1", "wandb.mode=disabled"
    for name, *options in (
        ("qvirl",),
        ("valuewalk", "method.nuts.draws=50", "method.nuts.ess=1", "method.nuts.r_hat=9"),
    ):
        assert (
            qvirl_command(
                "fit", f"method={name}", *common, *options, f"hydra.run.dir={tmp_path / name}"
            )
            == 0
        )
    assert qvirl_command("review", tmp_path, "--out", tmp_path / "page.html") == 0
    page = Page(tmp_path / "page.html")
    (line,) = (text for text in page.texts if "mean reward is" in text)
    assert float(re.search(r"reward is (\S+) sd from ValueWalk's", line)[1]) < 1
    assert "Worst R-hat" in page.texts
    (video,) = (link for link in page.links if link.startswith("data:video/mp4"))
    (tmp_path / "video.mp4").write_bytes(base64.b64decode(video.partition(",")[2]))
    with imageio.get_reader(tmp_path / "video.mp4") as film:
        first, later = film.get_data(0), film.get_data(20)
    assert first.shape[1] > 1.9 * first.shape[0]
    assert (first != later).any()
