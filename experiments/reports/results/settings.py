"""A run's settings, spelled so that equal ones compare equal."""

from experiments.tasks.data.sizes import ROLLED_OUT_TRAJECTORIES

# Settings that older runs lack, by their class's name, with the values that those runs had.
ADDED_SETTINGS = {
    "RBFKernel": {"smoothness": "1.0"},
    "Simulator": {"mass": "1.0", "friction": "1.0"},
    "DemonstrationSource": {"held_out_trajectories": "5", "max_gigabytes": "2.0"},
    **{method: {"components": "1"} for method in ("QVIRL", "ValueWalk", "AVRIL")},
}


def with_added_settings(settings: dict[str, str]) -> dict[str, str]:
    """So that a newer version's setting, left at its default, tells no runs apart."""
    added = {
        key.removesuffix("_target_") + name: value
        for key, target in settings.items()
        if key.endswith("_target_")
        for name, value in ADDED_SETTINGS.get(target.rpartition(".")[2], {}).items()
    }
    return settings | {key: value for key, value in added.items() if key not in settings}


def spell_out_size(settings: dict[str, str]) -> None:
    """So that a default and the same number given by hand are one setting."""
    if settings.get("demos.trajectories") == "None":
        if settings["demos.transitions"] != "None":
            settings["demos.trajectories"] = "1"
        elif settings["demos.path"] == "None":
            settings["demos.trajectories"] = str(ROLLED_OUT_TRAJECTORIES)
