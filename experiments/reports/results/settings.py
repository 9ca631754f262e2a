"""A run's settings, spelled so that equal ones compare equal."""

from experiments.tasks.data.sizes import ROLLED_OUT_TRAJECTORIES


def spell_out_size(settings: dict[str, str]) -> None:
    """So that a default and the same number given by hand are one setting."""
    if settings.get("demos.trajectories") == "None":
        if settings["demos.transitions"] != "None":
            settings["demos.trajectories"] = "1"
        elif settings["demos.path"] == "None":
            settings["demos.trajectories"] = str(ROLLED_OUT_TRAJECTORIES)
