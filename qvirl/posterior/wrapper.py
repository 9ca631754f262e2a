"""A Gymnasium environment that pays a learned reward."""

import math
from typing import Any

import gymnasium as gym
import numpy as np

from qvirl.posterior.posterior import Posterior
from qvirl.support.errors import InputError, require_non_negative


class LearnedReward(gym.Wrapper, gym.utils.RecordConstructorArgs):
    """Replaces an environment's reward by the posterior's, for any RL library to train on.

    A step earns the reward of its action in the observation that came before it. The
    environment's own reward is kept in `info["original_reward"]`.

    Args:
        env: It must have the observations and actions of the demonstrations, so put any wrapper
            that rescales them outside this one.
        posterior: The result of a fit.
        risk_aversion: The reward is the mean less this many standard deviations.
        sample: Whether each episode gets its own draw of the reward, in place of the mean. The
            seed that is given to `reset` decides the draws.
    """

    def __init__(
        self,
        env: gym.Env,
        posterior: Posterior,
        *,
        risk_aversion: float = 0.0,
        sample: bool = False,
    ) -> None:
        if not isinstance(posterior, Posterior):
            raise InputError(f"posterior must be a qvirl.Posterior, got {type(posterior).__name__}")
        require_non_negative(risk_aversion=risk_aversion)
        if sample and risk_aversion:
            raise InputError("give risk_aversion or sample, not both")
        _require_same_spaces(env, posterior)
        settings = {"posterior": posterior, "risk_aversion": risk_aversion, "sample": sample}
        gym.utils.RecordConstructorArgs.__init__(self, _disable_deepcopy=True, **settings)
        gym.Wrapper.__init__(self, env)
        self.posterior, self.risk_aversion, self.sample = posterior, risk_aversion, sample
        self._rng = np.random.default_rng()
        self._observation: Any = None
        self._drawn = posterior.rewards.draw(self._rng) if sample else None

    def reset(
        self, *, seed: int | None = None, options: dict[str, Any] | None = None
    ) -> tuple[Any, dict[str, Any]]:
        observation, info = self.env.reset(seed=seed, options=options)
        self._remember(observation)
        if seed is not None:
            # A stream of its own, so that the environment's episodes are as they would have been.
            self._rng = np.random.default_rng([seed, 1])
        if self.sample:
            self._drawn = self.posterior.rewards.draw(self._rng)
        return observation, info

    def step(self, action: Any) -> tuple[Any, float, bool, bool, dict[str, Any]]:
        if self._observation is None:
            raise gym.error.ResetNeeded("call reset before step")
        z = self.posterior.inputs(self._observation, np.ravel(action))
        if self._drawn is not None:
            reward = self._drawn(z)[0]
        else:
            belief = self.posterior.rewards(z)
            reward = belief.mean[0]
            if self.risk_aversion:  # The sd costs more than the mean.
                reward -= self.risk_aversion * belief.sd[0]
        observation, original, terminated, truncated, info = self.env.step(action)
        self._remember(observation)
        info = info | {"original_reward": original}
        return observation, float(reward), terminated, truncated, info

    def _remember(self, observation: Any) -> None:
        """As a copy, since some environments change their observation in place."""
        if isinstance(observation, dict):
            self._observation = {key: np.array(value) for key, value in observation.items()}
        else:
            self._observation = np.array(observation).ravel()


def _require_same_spaces(env: gym.Env, posterior: Posterior) -> None:
    units, actions = posterior.units, env.action_space
    shape, size = env.observation_space.shape, len(units.observations.scale)
    if shape is not None and math.prod(shape) != size:
        raise InputError(
            f"the posterior's observations have {size} entries, but the environment's have "
            f"shape {shape}"
        )
    if (count := posterior.action_count) is not None:
        if not (
            isinstance(actions, gym.spaces.Discrete) and (actions.n, actions.start) == (count, 0)
        ):
            raise InputError(f"the posterior has {count} discrete actions, but env has {actions}")
    elif not isinstance(actions, gym.spaces.Box) or actions.low.size != len(units.actions.scale):
        raise InputError(
            f"the posterior's actions are {len(units.actions.scale)} numbers, but env has {actions}"
        )
