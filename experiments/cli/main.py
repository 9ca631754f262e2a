"""The `qvirl` command."""

import argparse
import importlib
import logging
import os
import sys
from pathlib import Path

from experiments.cli.environment import configure_jax
from qvirl.support.errors import expected_cause

HYDRA_COMMANDS = {
    "fit": "fit a method to demonstrations and evaluate it; -m sweeps",
    "expert": "train an RL agent whose rollouts can serve as demonstrations",
}
INTERRUPTED = 130  # What a shell reports for a program that Ctrl-C has ended.
RUNS_HELP = "folders with runs under them, or files from `qvirl export`"


def parser() -> argparse.ArgumentParser:
    root = argparse.ArgumentParser(
        "qvirl",
        description="Bayesian inverse RL with continuous actions.",
        parents=[_shared_options()],
    )
    commands = root.add_subparsers(dest="command", required=True)
    for name, description in HYDRA_COMMANDS.items():
        commands.add_parser(name, help=description)

    demos = commands.add_parser("demos", help="say what a file of demonstrations holds")
    demos.add_argument("files", nargs="+", help="files, a folder, a pattern or a Minari id")
    demos.add_argument(
        "--columns", nargs="+", default=[], metavar="FIELD=A,B", help="as in actions=torque,grip"
    )
    demos.add_argument("--time-limit", type=int, help="the most steps in an episode")
    demos.add_argument("--bounds", nargs=2, type=float, metavar=("LOW", "HIGH"), help="of actions")
    demos.add_argument("--max-gigabytes", type=float, help="refuse more data than this (2)")

    figures = commands.add_parser("figures", help="draw figures and tables for a LaTeX thesis")
    figures.add_argument("runs", nargs="+", type=Path, help=RUNS_HELP)
    figures.add_argument("--out", type=Path, help="a folder; by default, figures/NAME_OF_RUNS")
    figures.add_argument("--only", nargs="+", default=[], metavar="NAME", help="figures or metrics")
    figures.add_argument("--width", type=float, help="the text's width, in inches (5.8)")

    review = commands.add_parser("review", help="write one HTML page for a supervisor to check")
    review.add_argument("runs", nargs="*", type=Path, help=f"{RUNS_HELP}; by default, a new study")
    review.add_argument("--out", type=Path, default=Path("review.html"), help="the page")
    review.add_argument(
        "--set", nargs="+", default=[], dest="overrides", help="settings for the new study"
    )

    export = commands.add_parser("export", help="keep what figures need of runs, in one small file")
    export.add_argument("runs", nargs="+", type=Path, help=RUNS_HELP)
    export.add_argument("--out", type=Path, required=True, help="a .jsonl file")
    export.add_argument("--tables", action="store_true", help="keep each run's own figures too")

    evaluate = commands.add_parser("evaluate", help="recompute a run's metrics without refitting")
    evaluate.add_argument("run", type=Path, help="a run folder")

    summary = commands.add_parser("summary", help="tabulate methods side by side")
    _add_summary_options(summary)
    for report in figures, review, summary:
        _add_run_choices(report)

    compare = commands.add_parser("compare", help="measure the distance between two posteriors")
    compare.add_argument("run", type=Path, help="a run folder")
    compare.add_argument("reference", type=Path, help="another, with the same demonstrations")

    tuned = commands.add_parser("tuned", help="name each method's best trial in a tuning study")
    tuned.add_argument("runs", type=Path, help="the study's folder")

    _add_benchmarks(commands.add_parser("benchmark", help="time fits, agents or queries"))

    worlds = commands.add_parser("worlds", help="check QVIRL on worlds with known answers")
    worlds.add_argument("kind", choices=["gp", "noisy", "lq", "choice", "obstacle"])
    worlds.add_argument("--count", type=int, default=20, help="how many worlds")
    worlds.add_argument("--episodes", type=int, default=40, help="of demonstration")
    worlds.add_argument("--features", choices=["network", "quadratic"], default="network")
    return root


def _add_summary_options(summary: argparse.ArgumentParser) -> None:
    summary.add_argument("runs", nargs="+", type=Path, help=RUNS_HELP)
    summary.add_argument("--metrics", nargs="+", default=[], help="by default, the main ones")
    summary.add_argument("--csv", type=Path, help="also write every run's metrics to this file")
    for flag, about in [
        ("--pooled", "pool the tasks"),
        ("--differences", "show the reference method minus each other method"),
        ("--markdown", "print one Markdown table"),
        ("--every-seed", "list every metric of every seed"),
    ]:
        summary.add_argument(flag, action="store_true", help=about)


def _add_run_choices(report: argparse.ArgumentParser) -> None:
    add = report.add_argument
    add(
        "--select",
        nargs="+",
        action="extend",
        default=[],
        metavar="KEY=A,B",
        help="keep the runs with such a method, env, seed or setting; KEY!=A,B drops them",
    )
    add(
        "--name",
        nargs=2,
        action="append",
        default=[],
        dest="names",
        metavar=("LABEL", "TEXT"),
        help="a display name for a method, a task or a setting",
    )
    add("--reference", metavar="METHOD", help="the method to compare the others with (qvirl)")
    add("--all-versions", action="store_true", help="keep a job's earlier runs beside its latest")


def _add_benchmarks(benchmark: argparse.ArgumentParser) -> None:
    subjects = benchmark.add_subparsers(dest="subject", required=True)
    fit = subjects.add_parser("fit", help="the default fit's time and memory, beside cloning")
    peer = subjects.add_parser("peer", help="time to a good return, beside the imitation package")
    peer.add_argument("--algorithm", choices=["gail", "airl"], default="gail", help="the peer's")
    peer.add_argument("--minutes", type=float, default=30, help="the peer's limit of CPU time")
    fitting = [fit, peer]
    for name, tasks, sizes in [
        ("qvirl", ["halfcheetah", "humanoid"], [1000, 10_000, 100_000]),
        ("valuewalk", ["halfcheetah"], [1000]),
    ]:
        engine = subjects.add_parser(name, help="an engine's time and memory, with no practice")
        engine.add_argument("--tasks", nargs="+", default=tasks, help="values of `env`")
        engine.add_argument("--sizes", nargs="+", type=int, default=sizes, help="in transitions")
        fitting.append(engine)
    for subject in fitting:
        subject.add_argument(
            "--set", nargs="+", default=[], dest="overrides", help="settings of `qvirl fit`"
        )
    for name, steps, about in [
        ("off_policy", 1000, "DDPG's and SAC's steps a second, beside SBX"),
        ("a3c", 60_000, "steps a second with one and two workers"),
    ]:
        agents = subjects.add_parser(name, help=about)
        agents.add_argument("--steps", type=int, default=steps, help="in each timing")
        agents.add_argument("--repeats", type=int, default=3, help="timings to take the median of")
    queries = subjects.add_parser("queries", help="the time that a posterior takes to answer")
    queries.add_argument("--rows", nargs="+", type=int, default=[1, 1000, 10**6], help="in a batch")


def _shared_options() -> argparse.ArgumentParser:
    shared = argparse.ArgumentParser("qvirl", add_help=False, allow_abbrev=False)
    shared.add_argument(
        "--import",
        action="append",
        default=[],
        dest="modules",
        metavar="MODULE",
        help="with any command: a module of yours that a saved run needs; repeat it for several",
    )
    return shared


def _run(arguments: list[str]) -> None:
    # Imported late, so that Ctrl-C gets its one line from the first moment.
    from experiments.cli.launch import launch
    from experiments.runs.identity import IMPORTS_VARIABLE
    from experiments.runs.saved import import_named_modules

    shared, arguments = _shared_options().parse_known_args(arguments)
    if shared.modules:
        os.environ[IMPORTS_VARIABLE] = " ".join(shared.modules)
    if arguments and arguments[0] in HYDRA_COMMANDS:
        launch(arguments[0], arguments[1:])
        return
    options = vars(parser().parse_args(arguments))
    del options["modules"]
    import_named_modules()
    importlib.import_module(f"experiments.cli.commands.{options.pop('command')}").main(**options)


def main() -> None:
    """Run the command line. A failure that is not a bug of qvirl's ends in one message."""
    logging.raiseExceptions = False  # On a full disk, each line of the log would be a traceback.
    try:
        configure_jax()
        _run(sys.argv[1:])
    except BaseException as error:
        match expected_cause(error):
            case KeyboardInterrupt():
                print("qvirl: interrupted. Finished runs are kept.", file=sys.stderr)
                sys.exit(INTERRUPTED)
            case None:
                raise
            case cause:
                sys.exit(f"qvirl: {cause}")
