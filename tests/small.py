"""Settings that make commands quick, and not accurate."""

import json

TASK = ["env=pendulum", "+env.kwargs.max_episode_steps=40"]
EVALUATION = [
    "evaluation.episodes=2",
    "evaluation.mixed_episodes=4",
    "evaluation.segment_length=10",
]


def small_clone(method, cloning):
    settings = "steps=200", "folds=2", "decays=[0.1]"
    return [f"{method}.features.hidden=[16]", *(f"{cloning}.{setting}" for setting in settings)]


COMMON = [*TASK, *EVALUATION, *small_clone("control", "control.cloning")]
BC = [*COMMON, "method=bc", *small_clone("method", "method.cloning")]
QVIRL = [
    *COMMON,
    *small_clone("method", "method.model.cloning"),
    *("method.model.steps=4", "method.features.landmarks=8", "method.elbo.steps=1"),
    "auxiliary.transitions=160",
]


def result_of(folder):
    return json.loads((folder / "result.json").read_text())
