"""A fit's answer in words and figures, and priors with a user's own functions."""

import shutil
import sys
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from experiments.evaluation.answers import _about
from experiments.reports.figures.run_figures import FIGURES
from experiments.reports.results.records import parse
from experiments.runs.folder import RunFolder
from experiments.tasks.rewards.terms import KnownReward
from qvirl.reward.terms import Terms
from tests.small import QVIRL, TASK, result_of

MODULE = """
import numpy as np

def features(observations, actions):
    return np.column_stack([observations[:, 0], actions[:, 0] ** 2])

def mean(observations, actions):
    return observations[:, 0]

def kernel(z1, z2):
    return (1 + z1 @ z2.T) ** 2
"""
FIT = ["fit", *QVIRL, "method.model.bellman=false"]
FEATURES = ["prior@method.prior=features", "method.prior.features=own_prior.features"]
PROCESS = ["prior@method.prior=gp", "method.prior.mean=own_prior.mean"]


@pytest.fixture
def folder(tmp_path, monkeypatch):
    (tmp_path / "own_prior.py").write_text(MODULE)
    monkeypatch.syspath_prepend(tmp_path)
    monkeypatch.chdir(tmp_path)
    yield tmp_path
    sys.modules.pop("own_prior", None)


def test_names_that_look_like_numbers_or_gaps_stay_names_in_a_figure():
    table = parse("term,mean,sd,low,high,true\nNA,2,1,1,3,\n007,1,1,0,2,1.5\n")
    (panel,) = FIGURES["terms"](table).axes
    assert [label.get_text() for label in panel.get_yticklabels()] == ["NA", "007"]
    np.testing.assert_array_equal(panel.lines[2].get_xdata(), [np.nan, 1.5])


def test_a_name_like_a_formula_is_text_in_a_spreadsheet_and_itself_in_a_report(tmp_path):
    names = ["=1+1", "-speed", "'=quoted", "'tis", "x-y"]
    table = pd.DataFrame({"term": names, "mean": -1.5})
    RunFolder(tmp_path).write_tables({"terms": table})
    text = (tmp_path / "figures/terms.csv").read_text()
    written = "'=1+1", "'-speed", "''=quoted", "'tis", "x-y"
    assert text.splitlines()[1:] == [f"{name},-1.5" for name in written]
    assert parse(text).to_dict() == table.to_dict()


@pytest.mark.parametrize("efforts", [0, 2])
def test_true_weights_are_about_the_terms_centres(efforts):
    known = KnownReward(("x", "a", "b"), 1.0, np.array([2.0, 0, 0]), np.array([-1.0, -0.5, -0.5]))
    terms = Terms(np.array([0.5, -1.0, 0]), np.array([2.0, 0.3, 0.6]), efforts)
    z = terms.centre + 0.05 * terms.spread * np.random.default_rng(0).normal(size=(20, 3))
    weights = _about(known, terms) / terms.per_user_unit
    np.testing.assert_allclose(terms(z[:, :1], z[:, 1:]) @ weights, known(z), atol=1e-3)


@pytest.mark.slow
def test_a_run_with_own_features_is_used_again_only_if_their_module_is_named(
    qvirl_command, folder, demos, capsys
):
    settings = *FEATURES, "method.prior.names=[NA,effort]", f"demos.path={demos}"
    assert qvirl_command(*FIT, *settings, "hydra.run.dir=run") in (0, None)
    log = Path("run/run.log").read_text()
    assert log.index("The apprentice's return is") < log.index("  effort: ") < log.index("Cost")
    table = pd.read_csv("run/figures/terms.csv", keep_default_na=False)
    assert set(table["term"]) == {"NA", "effort"}
    assert {"mean", "sd", "low", "high"} < set(table)
    for name in "terms", "reward_curves", "reward_map":
        assert f"{name}.pdf" in Path(f"run/figures/{name}_figure.tex").read_text()
        assert Path(f"run/figures/{name}.pdf").exists()

    agent = [
        "agent=ddpg",
        "agent.steps=400",
        "agent.random_steps=100",
        "evaluation_episodes=1",
        "reward=run",
    ]
    for command in ["evaluate", "run"], ["compare", "run", "run"], ["expert", *TASK, *agent]:
        sys.modules.pop("own_prior")
        assert "add --import own_prior" in str(qvirl_command(*command)) + capsys.readouterr().err
        assert "own_prior" not in sys.modules
        assert qvirl_command(*command, "--import", "own_prior") in (0, None)
    assert Path("run/reevaluation/figures/terms.csv").read_text() == (
        Path("run/figures/terms.csv").read_text()
    )

    Path("own_prior.py").write_text(MODULE.replace("** 2])", "** 3 + 1])"))
    sys.modules.pop("own_prior")
    assert "not the ones" in qvirl_command("evaluate", "run", "--import", "own_prior")


@pytest.mark.slow
def test_a_sweep_takes_an_own_mean_and_kernel(qvirl_command, folder, demos):
    kernels = "method.prior.kernel=null,own_prior.kernel"
    assert qvirl_command("fit", "-m", *FIT[1:], *PROCESS, kernels, f"demos.path={demos}") in (
        0,
        None,
    )
    runs = [path.parent for path in folder.glob("runs/*/*/result.json")]
    assert [result_of(run)["status"] for run in runs] == ["finished"] * 2
    for run in runs:
        assert qvirl_command("evaluate", run, "--import", "own_prior") in (0, None)


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ([FEATURES[0], "method.prior.features=own_prior.absent"], "has no function absent"),
        ([FEATURES[0], "method.prior.features=absent.features"], "PYTHONPATH"),
        ([FEATURES[0], "method.prior.features=features"], "MODULE.FUNCTION"),
        (["method=qvirl_no_prior", *FEATURES], "only QVIRL and ValueWalk"),
        (
            [
                "prior@method.prior=rbf",
                "~method.prior.mean",
                "+method.prior.mean={_target_:own_prior.mean,_partial_:true}",
            ],
            "neither save nor find",
        ),
    ],
)
def test_a_prior_that_cannot_work_is_refused_before_the_fit(
    qvirl_command, folder, settings, message
):
    assert message in qvirl_command("fit", *TASK, *settings, "hydra.run.dir=run")
    assert not Path("run/demonstrations").exists()


def test_an_old_practice_run_without_its_apprentice_is_refused(qvirl_command, folder):
    old = Path(__file__).parents[1] / "formats" / "version_4_mixture_practice"
    run = shutil.copytree(old, folder / "run", ignore=shutil.ignore_patterns("apprentice"))
    assert "apprentice/ is missing" in qvirl_command("evaluate", run)
