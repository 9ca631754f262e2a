"""Using a saved run, which may come from anyone, without running what it names.

Of its settings, only those that evaluation needs become objects, and only of the classes listed
here. Any other code must be named by the user, with `--import`.
"""

import importlib
import inspect
import pkgutil
from collections.abc import Callable
from dataclasses import is_dataclass
from typing import TYPE_CHECKING, Any

from experiments.runs.folder import RunFolder
from experiments.runs.identity import FUNCTION_SETTINGS, named_modules
from experiments.runs.migrations import stable_name
from qvirl import InputError

if TYPE_CHECKING:
    from experiments.evaluation.report import Report
    from qvirl.reward.priors import Prior

JOBS = (
    "experiments.jobs.expert.ExpertJob",
    "experiments.jobs.fit.FitJob",
    "experiments.jobs.studies.ablations.AblationJob",
    "experiments.jobs.studies.calibration.WorldJob",
    "experiments.jobs.studies.grid_queries.GridQueryJob",
    "experiments.jobs.studies.gridworlds.GridworldJob",
    "experiments.jobs.studies.queries.QueryJob",
    "experiments.jobs.studies.two_goals.TwoGoalJob",
)
PARTS_OF_AN_EVALUATION = (
    "experiments.evaluation.protocol.Evaluation",
    "experiments.tasks.rewards.worlds.World",
    "experiments.tasks.simulation.no_simulator.NoSimulator",
    "experiments.tasks.simulation.simulator.Simulator",
    "experiments.tasks.worlds.kinds.WorldKind",
)


def import_named_modules() -> None:
    """Import what `--import` named, which registers its storable classes and its tasks."""
    for name in named_modules():
        try:
            importlib.import_module(name)
        except ModuleNotFoundError as error:
            raise InputError(f"--import {name}: {error}. Is its folder on PYTHONPATH?") from error


def evaluate_saved(folder: RunFolder) -> "Report":
    """Measure a run's saved models again. Its method is never built."""
    settings = folder.read_settings()
    evaluate = _class_named(str(settings.get("_target_")), JOBS).evaluate
    needed = settings_needed_by(evaluate)
    if missing := [name for name in needed if name not in settings]:
        raise InputError(f"{folder.config} lacks the setting {missing[0]}")
    return evaluate(folder, **{name: build_saved(settings[name]) for name in needed})


def load_policy(folder: RunFolder, prior: "Prior | None" = None) -> Any:
    """What a run of `qvirl fit` learned.

    Args:
        folder: The run.
        prior: The fit's own, if it is at hand. Otherwise any functions of a user's are imported
            again, from modules that `--import` has named.
    """
    from experiments.runs import own_priors
    from qvirl.posterior.loading import lacks_functions, with_prior
    from qvirl.storage import load_model

    if not lacks_functions(policy := load_model(folder.model)):
        return policy
    if prior is None:
        settings = dict(folder.read_settings()["method"]["prior"])
        builders = {f.__name__: f for f in (own_priors.own_features, own_priors.own_process)}
        if (builder := builders.get(settings.pop("_target_", None))) is None:
            raise InputError(f"{folder.config} does not name the functions of the model's prior")
        for name in map(settings.get, FUNCTION_SETTINGS):
            if isinstance(name, str):
                _require_named(name.rpartition(".")[0], name)
        prior = builder(**settings)
    return with_prior(policy, prior)


def load_apprentice(folder: RunFolder) -> Any:
    """The practised policy that runs up to version 0.4 kept beside their model, if any."""
    from qvirl.storage import load_model

    if folder.apprentice.is_dir():
        return load_model(folder.apprentice)
    if (folder.read_settings().get("apprentice") or {}).get("_target_") == "Practice@0.4":
        raise InputError(
            f"{folder.path} practised, but its folder {folder.apprentice.name}/ is missing. "
            "Its model alone is another policy, so restore that folder"
        )
    return None


def settings_needed_by(evaluate: Callable[..., "Report"]) -> list[str]:
    """A job's `evaluate` takes the folder, and then the settings that its parameters name."""
    return inspect.getfullargspec(evaluate).args[1:]


def build_saved(node: Any) -> Any:
    """The object that a saved setting describes."""
    if not isinstance(node, dict) or "_target_" not in node:
        return node
    cls = _class_named(str(node["_target_"]), PARTS_OF_AN_EVALUATION)
    # Gymnasium imports the module in an id such as my_module:Task-v0.
    if ":" in (task := str(node.get("id"))):
        _require_named(task.rpartition(":")[0], f"the task {task}")
    try:
        return cls(**{key: build_saved(value) for key, value in node.items() if key != "_target_"})
    except TypeError as error:
        raise InputError(f"the run's settings do not fit {node['_target_']}: {error}") from error


def _class_named(name: str, allowed: tuple[str, ...]) -> Any:
    if path := next((path for path in allowed if stable_name(path) == name), None):
        return pkgutil.resolve_name(path)
    module, _, attribute = name.rpartition(".")
    if module:
        _require_named(module, name)
        found = getattr(importlib.import_module(module), attribute, None)
        # Settings are dataclasses. A user who trusts `subprocess` has not asked for a `Popen`.
        if isinstance(found, type) and is_dataclass(found):
            return found
    raise InputError(f"the run needs {name}, which is not a class that qvirl evaluates with")


def _require_named(module: str, needed: str) -> None:
    if module not in named_modules():
        raise InputError(
            f"the run needs {needed}, and qvirl runs no code that a saved run names. "
            f"If you trust that module, add --import {module}"
        )
