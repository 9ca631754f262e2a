"""The values that settings may take, known without loading JAX, so that a slip is found at once.

Each class still checks its own settings. A test keeps the two in step.
"""

import re
from collections.abc import Callable, Iterator, Mapping
from functools import partial
from typing import Any

from qvirl.support import errors


def _one_of(*choices: str) -> Callable[..., None]:
    def check(**settings: str) -> None:
        for name, value in settings.items():
            errors.require_choice(name, value, choices)

    return check


# A setting takes the check of the longest ending of its dotted name that is here.
ENDINGS: dict[Callable[..., None], str] = {
    partial(errors.require_count, 0): (
        "seed random_steps landmarks elbo.steps auxiliary.transitions"
    ),
    errors.require_count: (
        "steps peer_steps batch_size pairs evaluation_size episodes evaluation_episodes "
        "mixed_episodes mixed_episode_length segment_length trajectories transitions time_limit "
        "warmup max_tree_depth embedding_size samples width actor_width critic_width workers "
        "rollout_steps steps_per_round updates_per_round lookahead observed buffer_size "
        "checkpoint_every refill_steps schedule_steps max_draws expert_version components "
        "held_out_trajectories episode_length refit_every"
    ),
    partial(errors.require_count, 2): "folds chains action_count members",
    partial(errors.require_count, 10): "draws",
    errors.require_positive: (
        "beta learning_rate actor_rate critic_rate target_rate exploration least_exploration "
        "initial_temperature scale nugget weight_precision value_decay kl_weight r_hat ess "
        "target_acceptance max_gigabytes mass friction "
        "contrast_scale contrast_length smoothness"
    ),
    errors.require_non_negative: (
        "noise weight_decay gradient_penalty entropy_bonus risk cloning_weight"
    ),
    errors.require_share: "settling_share",
    errors.require_discount: "gamma",
    _one_of("saturating", "squashed"): "form",
    _one_of("elu", "relu", "tanh", "normed_relu"): "activation",
    _one_of("moments", "max_mean"): "state_value",
    _one_of("clark", "max_mean"): "maximum",
    _one_of("offline", "online", "disabled"): "wandb.mode",
}
CHECKS = {ending: check for check, endings in ENDINGS.items() for ending in endings.split()}
# The worlds' jobs have ranges of their own.
CHECKED_CLASSES = r"qvirl\.|baselines\.|experiments\.(?!studies)"


def check_ranges(config: Mapping[str, Any]) -> None:
    for path, value in _own_settings(config, ()):
        endings = (".".join(path[start:]) for start in range(len(path)))
        check = next((CHECKS[ending] for ending in endings if ending in CHECKS), None)
        if check is not None and value is not None:
            check(**{".".join(path): value})


def _own_settings(node: Mapping[str, Any], path: tuple[str, ...]) -> Iterator[tuple[Any, Any]]:
    """A user's own class, or a task's arguments, may mean something else by the same name."""
    if re.match(CHECKED_CLASSES, str(node.get("_target_"))):
        for name, value in node.items():
            if isinstance(value, Mapping):
                yield from _own_settings(value, (*path, name))
            else:
                yield (*path, name), value
