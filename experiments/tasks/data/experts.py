"""Finding the expert for a task: a shipped one, or one that `qvirl expert` trained."""

from pathlib import Path

from experiments.tasks.simulation.spaces import Spaces
from qvirl import InputError
from qvirl.practice.actors import Actor, GreedyActor
from qvirl.storage import load_model

# TASK/VERSION/ holds `model/` and `card.json`. A released version never changes.
SHIPPED = Path(__file__).parent / "shipped_experts"
# TASK/ holds `model/`, a few policies of an independent agent as it learned, and `card.json`.
SHIPPED_LEARNERS = SHIPPED.with_name("shipped_learners")
GIVE_AN_EXPERT = "Give demos.path=FILE, or train one with `qvirl expert` and give demos.expert=RUN"


def shipped_folder(task: str, version: int) -> Path:
    tasks = sorted(folder.name for folder in SHIPPED.iterdir() if folder.is_dir())
    if task not in tasks:
        named = ", ".join(name for name in tasks if not name.startswith("world"))
        raise InputError(
            f"no expert is shipped for {task} (only for {named}, and worlds 0 to 19 and 100 to "
            f"109). {GIVE_AN_EXPERT}"
        )
    versions = sorted(card.parent.name for card in (SHIPPED / task).glob("*/card.json"))
    if str(version) not in versions:
        raise InputError(
            f"{task}'s shipped expert has no version {version}, only {', '.join(versions)}"
        )
    return SHIPPED / task / str(version)


def load_expert(task: str, spaces: Spaces, run: str | None, version: int = 1) -> Actor:
    """The policy in the given run folder, or else that version of the task's shipped one."""
    folder = shipped_folder(task, version) if run is None else Path(run).expanduser()
    expert = load_model(folder / "model")
    if not isinstance(expert, Actor):
        raise InputError(f"{folder} is not a run of `qvirl expert`")
    if isinstance(expert, GreedyActor) != (spaces.action_count is not None):
        raise InputError(f"the expert in {folder} cannot act in {task}'s {spaces.actions}")
    sizes = len(expert.network.weights[0]), expert.action_dim
    needed = spaces.observation_dim, spaces.action_count or spaces.action_dim
    if sizes != needed:
        raise InputError(
            f"the expert in {folder} has observation and action sizes {sizes}, "
            f"but {task} has {needed}"
        )
    return expert
