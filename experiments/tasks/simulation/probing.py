"""Rollouts in each of whose states a fixed set of other actions is tried too, on a copy."""

import copy
from typing import Any, NamedTuple

import gymnasium as gym
import mujoco
import numpy as np
from jaxtyping import Int

from experiments.tasks.simulation.rollouts import Act, random_actions, roll_out
from experiments.tasks.simulation.simulator import Simulator
from qvirl import Transitions

ACTIONS = 8


class Probes(NamedTuple):
    """`tried` has `action_count` rows for each state. `states` and `next_states` number those of
    the `steps`."""

    steps: Transitions
    tried: Transitions
    states: Int[np.ndarray, " n"]
    next_states: Int[np.ndarray, " n"]
    action_count: int


def probe(
    simulator: Simulator, act: Act, noises: list[float], length: int, rng: np.random.Generator
) -> Probes | None:
    """None if a copy of the simulator does not repeat what the simulator does."""
    spaces = simulator.spaces
    actions = np.arange(spaces.action_count or 0)[:ACTIONS]
    if spaces.action_count is None:
        actions = random_actions(spaces.actions, rng)(np.empty((ACTIONS, 0)))
    # The copies are unwrapped, so a replaced reward is put in afterwards.
    bare = Simulator(simulator.gymnasium_id, simulator.kwargs, simulator.mass, simulator.friction)
    envs: list[_Probing] = []

    def make() -> gym.Env:
        envs.append(_Probing(bare.make(), bare.make(), actions))
        return envs[-1]

    episodes = [roll_out(make, act, [noise], rng, length)[0] for noise in noises]
    if not all(env.faithful for env in envs):
        return None
    tried = Transitions(
        *map(np.array, zip(*(row for env in envs for row in env.rows), strict=True))
    )
    # Each episode has one state more than it has steps.
    states = np.concatenate([np.full(len(each), i) for i, each in enumerate(episodes)])
    states += np.arange(len(states))
    steps, relabelled = map(simulator.with_true_rewards, (Transitions.concatenate(episodes), tried))
    return Probes(steps, relabelled, states, states + 1, len(actions))


class _Probing(gym.Wrapper):
    def __init__(self, env: gym.Env, spare: gym.Env, actions: np.ndarray) -> None:
        super().__init__(env)
        self._spare, self._actions = spare, actions
        self.rows: list[tuple] = []
        self.faithful = True

    def reset(self, **options: Any) -> tuple[np.ndarray, dict[str, Any]]:
        observation, info = self.env.reset(**options)
        self._try_all(observation, ended=False)
        return observation, info

    def step(self, action: Any) -> tuple[Any, ...]:
        expected = self._try(action)
        outcome = self.env.step(action)
        self.faithful &= expected is not None and np.allclose(
            [*expected[0], expected[1]], [*outcome[0], float(outcome[1])]
        )
        self._try_all(outcome[0], ended=outcome[2])
        return outcome

    def close(self) -> None:
        self._spare.close()
        super().close()

    def _try_all(self, observation: np.ndarray, ended: bool) -> None:
        for action in self._actions:
            tried = None if ended or not self.faithful else self._try(action)
            successor, reward, terminated = tried or (observation, 0.0, True)
            self.rows.append((observation, action, successor, terminated, False, reward))

    def _try(self, action: Any) -> tuple[np.ndarray, float, bool] | None:
        real: Any = self.env.unwrapped
        twin: Any = self._spare.unwrapped
        try:
            if isinstance(getattr(real, "data", None), mujoco.MjData):
                mujoco.mj_copyData(twin.data, real.model, real.data)
            else:
                twin = copy.deepcopy(real)
            successor, reward, terminated, *_ = twin.step(action)
        except Exception:  # A task may hold anything, and need not bear copying.
            return None
        flat = np.asarray(gym.spaces.flatten(real.observation_space, successor))
        return (flat, reward, terminated) if flat.shape == self.observation_space.shape else None
