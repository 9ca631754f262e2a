"""Every command that the README and the manual give is run, with its jobs made tiny.

The first job of each command runs. The others are built, which checks their settings.
"""

import io
import re
import runpy
import shlex
from dataclasses import replace
from pathlib import Path

import imageio.v2 as imageio
import jax
import numpy as np
import pandas as pd
import pytest
from matplotlib.figure import Figure
from omegaconf import DictConfig
from scipy.ndimage import maximum_filter, minimum_filter

from experiments.cli.main import parser
from experiments.runs import lifecycle
from experiments.runs.identity import settings_of

ROOT = Path(__file__).parents[2]
PAGES = [ROOT / "README.md", *sorted(ROOT.glob("docs/**/*.md"))]

COMMAND = r"(?:PYTHONPATH=\. )?(?:uv run (?:--\S+ (?:\w+ )??)*)?qvirl (.*)"
# A block that follows its file's name.
FILE = r"`([\w/]+\.(?:py|yaml))`:\n\n```\w+\n(.*?)```"

CEILINGS = {
    **dict.fromkeys(["steps", "peer_steps", "evaluation_size", "transitions"], 20),
    **dict.fromkeys(["width", "actor_width", "critic_width", "batch_size", "landmarks"], 8),
    **dict.fromkeys(["episodes", "evaluation_episodes", "mixed_episodes", "folds", "chains"], 2),
    **dict.fromkeys(["trajectories", "held_out_trajectories", "rounds", "queries"], 2),
    **{"random_steps": 10, "steps_per_round": 10, "size": 3, "warmup": 30, "draws": 20, "ess": 1},
}
FIXED = {"hidden": [8], "decays": [0.1], "constraints": [0.3], "r_hat": 99.0, "mode": "disabled"}
FIXED["kinds"] = ["perturbed"]  # No other kind fits in so few steps.
TINY_FIT = "method.model.steps=20 method.model.cloning.steps=20 method.features.hidden=[8]"
SMALLER = {
    "benchmark (qvirl|valuewalk)": f"--tasks pendulum --sizes 50 --set {TINY_FIT} "
    "auxiliary.transitions=50 method.features.landmarks=2",
    "benchmark valuewalk": "method.nuts.draws=20 method.nuts.ess=1 method.nuts.r_hat=99",
    "benchmark fit": f"--set env=pendulum {TINY_FIT} auxiliary.transitions=50",
    "benchmark off_policy": "--steps 50 --repeats 1",
    "benchmark queries": "--rows 1 10",
    "benchmark a3c": "--steps 1000 --repeats 1",
    r".* -m .*study=": "seed=0",
    ".*(study=sensitivity|job=ablations)": "+apprentice.steps=20",
    ".*study=calibration": "hydra.sweeper.only=lq",
    "worlds": "--count 1 --features quadratic",
    "review$": "--set launcher=sequential",
}
# Commands that name their arguments are given these.
ARGUMENTS = {
    "export RUNS --out FILE": "export runs/MY_FIT --out mine.jsonl",
    "FILE": "hopper.npz",
    "KIND": "lq",
    r"\b(\w*RUNS?|REFERENCE)\b": "runs/MY_FIT",
    r" launcher=\w+| hydra\.launcher\.\S+": "",  # The launchers have tests of their own.
}


def commands_in(page):
    text = page.read_text("utf-8")
    lines = "\n".join(re.findall(r"```bash\n(.*?)```", text, re.S)).splitlines()
    lines += [each for each in re.findall(r"`([^`\n]+)`", text) if each.count(" ") > 1]
    found = (re.fullmatch(COMMAND, line) for line in lines)
    return [match[1] for match in found if match and not re.search(r"\[[A-Z]|NAME|KEY", match[1])]


def shrunk(node):
    if not isinstance(node, dict):
        return node
    small = {name: FIXED.get(name, shrunk(value)) for name, value in node.items()}
    for name in CEILINGS.keys() & node.keys():
        small[name] = node[name] and min(node[name], CEILINGS[name])
    if "kwargs" in node:
        small["kwargs"] = node["kwargs"] | {"max_episode_steps": 30}
    return small


@pytest.fixture(scope="module")
def workspace(qvirl_command, tmp_path_factory):
    """A folder with the files that the manual speaks of, and a way to run commands in it."""
    folder, rng, execute = (
        tmp_path_factory.mktemp("manual"),
        np.random.default_rng(0),
        lifecycle.execute,
    )
    states, actions, ends = (
        rng.normal(size=(100, 11)),
        rng.uniform(-1, 1, (100, 3)),
        np.arange(100) % 20 == 19,
    )
    np.savez(folder / "hopper.npz", observations=states, actions=actions, timeouts=ends)
    table = {"episode": np.arange(100) // 20, "state": states[:, 0], "action": actions[:, 0]}
    pd.DataFrame(table).to_csv(folder / "robot.csv", index=False)
    for page in PAGES:
        for name, content in re.findall(FILE, page.read_text("utf-8"), re.S):
            (folder / name).parent.mkdir(parents=True, exist_ok=True)
            (folder / name).write_text(content)
    (folder / "docs").symlink_to(ROOT / "docs")
    jobs, done = [], set()

    def tiny(order):
        lifecycle.build(settings_of(DictConfig(order.config)))
        jobs.append(order)
        return execute(replace(order, config=shrunk(order.config))) if len(jobs) == 1 else None

    def run(command):
        for pattern, argument in ARGUMENTS.items():
            command = re.sub(pattern, argument, command)
        command += "".join(
            f" {more}" for start, more in SMALLER.items() if re.match(start, command)
        )
        if command.startswith("benchmark peer"):  # It would download the peer.
            parser().parse_args(shlex.split(command))
        elif command not in done:
            jobs.clear()
            assert qvirl_command(*shlex.split(command)) in (0, None), command
            done.add(command)

    with pytest.MonkeyPatch.context() as patch:
        patch.chdir(folder)
        patch.syspath_prepend(folder)
        runpy.run_path("record.py")
        patch.setattr(lifecycle, "execute", tiny)
        # For jobs this small, optimising the code takes far longer than running it.
        jax.config.update("jax_disable_most_optimizations", True)
        try:
            run("fit env=pendulum hydra.run.dir=runs/MY_FIT")
            yield run
        finally:
            jax.config.update("jax_disable_most_optimizations", False)
            jax.clear_caches()


@pytest.mark.slow
@pytest.mark.parametrize("page", list(filter(commands_in, PAGES)), ids=lambda page: page.name)
def test_the_pages_commands_run(workspace, page):
    for command in commands_in(page):
        workspace(command)


def test_every_command_of_the_program_is_among_those_run():
    offered = re.search(r"\{(.*?)\}", parser().format_usage())[1].split(",")
    assert {command.split()[0] for page in PAGES for command in commands_in(page)} == set(offered)


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_no_command_is_overlooked(page):
    for language, block in re.findall(
        r"^```(\w*)\n(.*?)^```", page.read_text("utf-8"), re.S | re.M
    ):
        for line in block.splitlines():
            if language == "bash" or re.fullmatch(rf"\W*{COMMAND}", line):
                assert line == "uv run pytest" or any(map(line.endswith, commands_in(page))), line


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_settings_are_quoted_as_zsh_needs(page):
    """It refuses a bracket, a parenthesis or a star that matches no file."""
    text = page.read_text("utf-8")
    settings = re.findall(r"`([+~]*\w+\.[\w.]+=[^`\n]+)`", text)
    for typed in commands_in(page) + settings:
        assert not re.search(r"=\S*[\[(*]", re.sub(r"\".*?\"|'.*?'", "", typed)), typed


@pytest.mark.slow
@pytest.mark.parametrize("folder", sorted(ROOT.glob("docs/figures/*")), ids=lambda path: path.name)
def test_the_manuals_figures_are_redrawn_from_its_results(qvirl_command, tmp_path, folder):
    shown = [path.relative_to(folder) for path in folder.rglob("*.png")]
    source, names = ROOT / f"docs/results/{folder.name}.jsonl", {path.stem for path in shown}
    assert qvirl_command("figures", source, "--out", tmp_path, "--only", *names) == 0
    for path in shown:
        ours, theirs = (imageio.imread(root / path) for root in (tmp_path, folder))
        assert unmatched_pixels(ours, theirs) < 20, f"{path} does not show the recorded results"


def unmatched_pixels(first, second):
    """Count the pixels of either picture whose colour the other does not have close by.

    The slack is for other versions of Matplotlib, which place things a little differently.
    """
    assert first.shape == second.shape
    count, near = 0, (7, 7, 1)
    for one, other in (first, second), (second, first):
        low, high = (pick(other, near).astype(int) for pick in (minimum_filter, maximum_filter))
        count += ((one < low - 60) | (one > high + 60)).any(axis=-1).sum()
    return count


def test_a_figure_with_other_data_is_not_taken_for_the_same():
    def picture(heights, colour="tab:blue"):
        figure = Figure((5.8, 2), dpi=200)
        figure.subplots(subplot_kw={"ylim": (0, 1)}).plot(heights, "o", color=colour, ms=4)
        figure.savefig(file := io.BytesIO())
        return imageio.imread(file.getvalue())

    shown = picture([0.2, 0.5, 0.8])
    assert unmatched_pixels(shown, np.roll(shown, 2, axis=1)) == 0
    for other in [0.2, 0.55, 0.8], [0.2, np.nan, 0.8]:
        assert unmatched_pixels(shown, picture(other)) > 20
    for colour in "white", "tab:orange":
        assert unmatched_pixels(shown, picture([0.2, 0.5, 0.8], colour)) > 20
