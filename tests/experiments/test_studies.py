from collections import Counter
from pathlib import Path
from types import SimpleNamespace

import numpy as np
import pandas as pd
import pytest
from omegaconf import DictConfig

from experiments.cli.launch import compose_config
from experiments.evaluation.distances import between
from experiments.jobs.studies import query_worth
from experiments.jobs.studies.gridworlds import normalized_return
from experiments.jobs.studies.rounds import STRATEGIES
from experiments.reports.results.labels import varying_settings
from experiments.reports.results.records import load_records
from experiments.runs.building import build
from experiments.runs.identity import settings_of
from experiments.runs.migrations import flatten
from qvirl import Practice, tabular
from qvirl.posterior.distributions import Prediction
from tests.small import QVIRL, TASK, small_clone


@pytest.fixture
def jobs(monkeypatch):
    """Each job that a sweep launches, built but not run."""
    built = []

    def execute(order):
        built.append(build(settings_of(DictConfig(order.config))))

    monkeypatch.setattr("experiments.runs.lifecycle.execute", execute)
    return built


@pytest.mark.slow
@pytest.mark.parametrize(
    ("study", "kinds"),
    [
        ("calibration", {"WorldJob": 5}),
        ("sensitivity", {"AblationJob": 3}),
        ("reproduction", {"GridworldJob": 3, "FitJob": 16}),
        ("baselines", {"FitJob": 10}),
        ("rewards", {"FitJob": 62}),
        ("practice", {"FitJob": 6}),
        ("learners", {"FitJob": 20}),
        ("agents", {"ExpertJob": 9}),
    ],
)
def test_every_part_of_a_study_builds(qvirl_command, jobs, tmp_path, study, kinds):
    command = "expert" if "ExpertJob" in kinds else "fit"
    assert (
        qvirl_command(command, "-m", f"+study={study}", "seed=7", f"hydra.sweep.dir={tmp_path}")
        == 0
    )
    assert pd.Series([type(job).__name__ for job in jobs]).value_counts().to_dict() == kinds
    assert {job.seed for job in jobs} == {7}


@pytest.mark.slow
def test_tuning_gives_every_method_four_trials_on_a_seed_of_its_own(qvirl_command, jobs, tmp_path):
    assert qvirl_command("fit", "+study=tuning", f"hydra.sweep.dir={tmp_path}") == 0
    trials = {(job.method.name, repr((job.method, job.apprentice))) for job in jobs}
    tuned = "qvirl", "sqil", "airl", "bc", "avril", "avril_ddpg"
    assert Counter(name for name, _ in trials) == dict.fromkeys(tuned, 4)
    assert Counter(job.env.id for job in jobs) == {"HalfCheetah-v5": 24, "Hopper-v5": 24}
    assert {job.seed for job in jobs} == {100}


@pytest.mark.parametrize("method", ["qvirl", "sqil", "airl", "bc", "avril", "avril_ddpg"])
def test_no_recorded_trial_clearly_beats_a_methods_defaults(method):
    folder = Path(__file__).parents[2] / "docs/results"
    runs = [run for run in load_records([folder / "tuning.jsonl"]) if run["method"] == method]
    cases = [
        (settings, run["metrics"]["occupancy_distance"])
        for run, settings in zip(runs, varying_settings(runs), strict=True)
    ]
    further = pd.concat(map(pd.read_csv, folder.glob("tuning*.csv"))).query("method == @method")
    for group, distance in zip(further["group"], further["occupancy_distance"], strict=True):
        cases.append((dict(each.split("=") for each in group.split()), distance))
    trials = pd.DataFrame([settings for settings, _ in cases]).filter(regex=r"^(method|appr\w+)\.")
    distances = trials.assign(distance=[d for _, d in cases]).groupby(list(trials))["distance"]
    defaults = flatten(settings_of(compose_config("fit", [f"method={method}"])))
    assert len(distances) == 4
    assert distances.mean()[tuple(defaults[key] for key in trials)] < distances.mean().min() + 0.05


@pytest.mark.slow
def test_the_online_methods_get_equal_simulator_steps(qvirl_command, jobs, tmp_path):
    options = "+study=mujoco", "env=hopper", "seed=0", f"hydra.sweep.dir={tmp_path}"
    assert qvirl_command("fit", *options) == 0
    assert len(jobs) == 29
    online = [job for job in jobs if not job.auxiliary.offline]
    steps = [job.method.agent.steps for job in online if hasattr(job.method, "agent")]
    steps += [job.practice.steps for job in online if job.method.name in ("qvirl", "valuewalk")]
    assert steps == [Practice().steps] * 12
    assert [job.practice.steps for job in jobs if job.auxiliary.offline] == [0] * 15


def test_parts_are_chosen_by_name(qvirl_command, jobs, tmp_path):
    options = "fit", "+study=reproduction", f"hydra.sweep.dir={tmp_path}"
    assert qvirl_command(*options, "hydra.sweeper.only=exactness") == 0
    assert [(job.name, job.seed) for job in jobs] == [("exactness", seed) for seed in range(5)]
    assert "no part exact, only avril_tuning" in qvirl_command(
        *options, "hydra.sweeper.only=[exact]"
    )


def summarise(qvirl_command, folder, *options):
    common = "wandb.mode=disabled", f"hydra.sweep.dir={folder}"
    assert qvirl_command("fit", "-m", *options, *common) == 0
    assert qvirl_command("summary", folder, "--csv", folder / "all.csv") == 0
    return pd.read_csv(folder / "all.csv").set_index("method")


@pytest.mark.slow
@pytest.mark.parametrize(("method", "seeds"), [("avril", "0,1,2"), ("avril_ddpg", "0")])
def test_the_offline_baselines_solve_pendulum_by_default(qvirl_command, tmp_path, method, seeds):
    options = (
        f"method={method}",
        "env=pendulum",
        f"seed={seeds}",
        *small_clone("control", "control.cloning"),
    )
    table = summarise(qvirl_command, tmp_path, *options)
    assert table["normalized_return"].mean() >= 0.8


@pytest.mark.slow
def test_a_gridworld_job_sets_its_methods_side_by_side(qvirl_command, tmp_path, capsys):
    options = "job=gridworld", "env.size=3", "env.length=20", "seed=0,1", "~methods.qvirl_clark"
    table = summarise(qvirl_command, tmp_path, *options)
    assert "The runs have seeds 0, 1." in capsys.readouterr().out
    distance = table["w1_to_valuewalk"].groupby("method").mean()
    assert (
        distance["valuewalk"]
        == 0
        < distance["qvirl_max_mean"]
        < distance["prior"]
        < distance["avril"]
    )


@pytest.mark.slow
def test_a_world_job_records_an_engine_that_fails_and_keeps_the_others(qvirl_command, tmp_path):
    options = "job=world", "env.id=lq", "features=quadratic"
    table = summarise(qvirl_command, tmp_path, *options, "+nuts.draws=10", "+nuts.max_draws=10")
    assert table["finished"].dropna().to_dict() == {"laplace": 1, "qvirl": 1, "valuewalk": 0}
    assert table.loc["laplace", "reward_sd_ratio"] == pytest.approx(1, abs=0.15)
    assert np.isnan(table.loc["valuewalk", "reward_sd_ratio"])


@pytest.mark.slow
def test_the_ablations_judge_each_change_to_the_model(qvirl_command, tmp_path):
    options = "job=ablations", "env.world=100", "comparisons=[0]"
    sizes = "demos.transitions=100", "+apprentice.steps=2000", "apprentice.episode_length=50"
    table = summarise(qvirl_command, tmp_path, *options, *sizes)
    assert table["finished"].tolist() == [1] * 9
    assert {"without_practice", "without_perturbed", "without_draws"} < set(table.index)
    agreement, width = table["pool_reward_spearman_segments"], table["pool_reward_width"]
    assert agreement[["qvirl", "valuewalk", "rotated"]].min() > 0.3
    assert width["mode_alone"] < width["qvirl"] < width["comparisons_0"]
    assert table.loc["qvirl", "reward_shift"] < 0.15


def test_the_gridworld_return_by_hand():
    transition = np.zeros((3, 2, 3))
    transition[0, [0, 1], [1, 2]] = 1
    world = tabular.Gridworld(transition, np.array([0.0, 1, 3]), [], [])
    beliefs = np.array([[0, 0, 1], [0, 1, 1], [0, 1, 0]])
    assert [normalized_return(belief, world) for belief in beliefs] == pytest.approx(
        [1, 0, -1], abs=1e-5
    )


def test_distances_by_hand():
    ours, reference = (
        Prediction(np.ones(3), np.ones(3), None),
        Prediction(np.full(3, 2), np.full(3, 16), None),
    )
    assert between("reward", ours, reference) == {"reward_shift": 0.25, "reward_width": 0.25}


@pytest.mark.slow
def test_each_strategy_hands_over_to_the_expert_for_the_same_number_of_steps(
    qvirl_command, tmp_path
):
    model = [option for option in QVIRL if option.startswith("method.") and "elbo" not in option]
    sizes = (
        "demos.transitions=30",
        "auxiliary.transitions=80",
        "rounds=1",
        "queries=2",
        "query_length=1",
        "episodes=1",
    )
    options = *TASK, *model, "method.elbo.steps=0", *sizes, "wandb.mode=disabled"
    assert qvirl_command("fit", "job=queries", *options, f"hydra.run.dir={tmp_path}") == 0
    history = pd.read_json(tmp_path / "history.jsonl", lines=True)
    assert history[["phase", "steps"]].to_numpy().tolist() == [[name, 32] for name in STRATEGIES]
    rounds = pd.read_csv(tmp_path / "figures/rounds.csv").query("quantity == 'log_likelihood'")
    assert rounds.groupby("round")["value"].nunique().tolist() == [1, 3]


def test_regret_is_at_risk_just_before_the_apprentice_gets_lost(monkeypatch):
    ratios = np.repeat([0.1, 10.0], [30, 20])[:, None]
    monkeypatch.setattr(query_worth, "_signal_to_noise", lambda *_: ratios)
    posterior = SimpleNamespace(gamma=0.9)
    assert query_worth.regret_risk(posterior, None).argmax() == 29
    assert query_worth.information_gain(posterior, None)[-1] == pytest.approx(np.log(11) / 2)
