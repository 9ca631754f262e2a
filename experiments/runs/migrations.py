"""How the settings of saved runs are named, and every change since the first run format.

Run folders and exports are brought up to date as they are read, here and nowhere else, so that
equal settings compare equal whichever version saved them. When you change a class's settings, add
a row to one of the tables. Moving a class to another module needs no row.
"""

from typing import Any

FORMAT_VERSION = 2
OWN_PACKAGES = ("qvirl", "baselines", "experiments")

# {the first format with the change: {a class's name until then: its name in old runs today}}.
# If a class keeps its name but now does something else, its old runs get a name that no class has,
# such as "QVIRL@0.4". They keep their settings, and are never pooled with new runs.
RENAMED_CLASSES: dict[int, dict[str, str]] = {
    2: {
        # The reward model of versions up to 0.4.
        "QVIRL": "QVIRL@0.4",
        "ValueWalk": "ValueWalk@0.4",
        "NoRewardPrior": "NoRewardPrior@0.4",
        "ModelSettings": "ModelSettings@0.4",
        "Elbo": "Elbo@0.4",
        # The apprentice's discriminator, and the online methods that started from scratch.
        "Practice": "Practice@0.4",
        "SQIL": "SQIL@0.4",
        "AIRL": "AIRL@0.4",
    },
}

# The other tables go by the names that result from that one.

# {class: {a setting's old name: its new name}}.
RENAMED_SETTINGS: dict[str, dict[str, str]] = {
    "OffPolicyAgent": {"lookahead": "n_step"},
    **{learner: {"target_rate": "tau"} for learner in ("DDPG", "DQN", "NAF", "SAC")},
}

# {class: {a setting that is gone: the value that the class now always behaves as}}. A run with
# another value keeps the setting, which sets it apart.
REMOVED_SETTINGS: dict[str, dict[str, Any]] = {"WorldJob": {"kernel": None}}

# {class: {a setting that older runs lack: the value that they behaved as}}.
ADDED_SETTINGS: dict[str, dict[str, Any]] = {
    "AVRIL": {"components": 1},
    "DemonstrationSource": {
        "beta": 3.0,
        "columns": {},
        "expert_version": 1,
        "held_out_trajectories": 5,
        "max_gigabytes": 2.0,
        "time_limit": None,
    },
    "OffPolicyAgent": {"envs": 1},
    "QVIRL@0.4": {"components": 1},
    "RBFKernel": {"smoothness": 1.0},
    "Simulator": {"mass": 1.0, "friction": 1.0},
    "ValueWalk@0.4": {"components": 1},
}


def stable_name(target: str) -> str:
    """The project's own classes go by their bare names. A user's keeps its import path."""
    return target.rpartition(".")[2] if target.partition(".")[0] in OWN_PACKAGES else target


def with_stable_names(node: Any) -> Any:
    """Settings as they are saved."""
    if isinstance(node, list):
        return [with_stable_names(item) for item in node]
    if not isinstance(node, dict):
        return node
    return {
        key: stable_name(str(value)) if key == "_target_" else with_stable_names(value)
        for key, value in node.items()
    }


def migrate(node: Any, version: int) -> Any:
    """Settings that were saved in run format `version`, as they would be saved today."""
    if not isinstance(node, dict):
        return with_stable_names(node)
    settings = {key: migrate(value, version) for key, value in node.items()}
    if "_target_" not in settings:
        return settings
    name = stable_name(str(settings["_target_"]))
    for later in range(version + 1, FORMAT_VERSION + 1):
        name = RENAMED_CLASSES.get(later, {}).get(name, name)
    renamed, removed = RENAMED_SETTINGS.get(name, {}), REMOVED_SETTINGS.get(name, {})
    settings = {
        renamed.get(key, key): value
        for key, value in settings.items()
        if key not in removed or str(value) != str(removed[key])  # An export's values are text.
    }
    added = {k: value for k, value in ADDED_SETTINGS.get(name, {}).items() if k not in settings}
    return settings | added | {"_target_": name}


def migrate_flat(settings: dict[str, str], version: int) -> dict[str, str]:
    """The same for settings as `flatten` gives them, which is how exports hold them."""
    tree: dict[str, Any] = {}
    for dotted, value in settings.items():
        *parents, last = dotted.split(".")
        node = tree
        for parent in parents:
            node = node.setdefault(parent, {})
        node[last] = value
    return flatten(migrate(tree, version))


def flatten(settings: dict[str, Any], prefix: str = "") -> dict[str, str]:
    """Each value as text, under its dotted name."""
    flat: dict[str, str] = {}
    for key, value in settings.items():
        name = f"{prefix}{key}"
        flat |= flatten(value, f"{name}.") if isinstance(value, dict) else {name: str(value)}
    return flat
