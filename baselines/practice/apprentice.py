"""Practice from start to finish. No true reward reaches it."""

from contextlib import closing
from dataclasses import dataclass, replace

import gymnasium as gym
import numpy as np

from baselines.agents.actor import TanhActor
from baselines.agents.contract import Training
from baselines.agents.controls import BoxControls
from baselines.agents.ddpg import DDPG
from baselines.agents.experience import Collector
from baselines.agents.off_policy import OffPolicyAgent
from baselines.contract import Task
from baselines.practice.learner import Pairs, PractisedActor, Practising, view
from baselines.practice.rewards import MOST_DEMONSTRATIONS, PracticeReward, RewardSettings
from qvirl import InputError, MixturePosterior, Posterior, Transitions
from qvirl.support.arrays import to_device
from qvirl.support.errors import require_count, require_non_negative

FIRST_TRIES, FIRST_NOISE = 2000, 0.2


@dataclass(frozen=True)
class Practice:
    name: str
    agent: OffPolicyAgent
    reward: RewardSettings
    cloning_weight: float
    episode_length: int

    def __post_init__(self) -> None:
        require_non_negative(cloning_weight=self.cloning_weight)
        require_count(episode_length=self.episode_length)
        if type(self.agent.learner) is not DDPG:
            raise InputError("the apprentice practises by DDPG or TD3")

    def improve(self, posterior: Posterior | MixturePosterior, task: Task) -> PractisedActor:
        units, demos, rng = posterior.units, task.demos, np.random.default_rng([task.seed, 7])
        tries = self._first_tries(posterior, task, rng)

        def pairs(observations: np.ndarray, actions: np.ndarray) -> Pairs:
            states = view(units.observations, observations)
            return to_device(states), to_device(units.model_actions(actions))

        some = demos[rng.permutation(len(demos))[:MOST_DEMONSTRATIONS]]
        shown = demos[np.resize(rng.permutation(len(demos)), len(tries))]
        taught = Transitions.concatenate(
            [shown, tries.replace(actions=posterior.act(tries.observations))]
        )
        learner = Practising(
            **vars(self.agent.learner),
            scaling=units.observations,
            demonstrated=pairs(some.observations, some.actions),
            taught=pairs(taught.observations, taught.actions),
            cloning_weight=self.cloning_weight,
        )
        expert_ends = demos.terminated.mean() > 1 / self.episode_length
        horizon = 1 / (1 - learner.gamma) if expert_ends else 1.0
        reward = PracticeReward(self.reward, posterior, demos, tries, horizon, rng)
        training = Training(
            lambda: self._make_env(task), task.seed, reward, task.progress, revise=reward.revise
        )
        actor = replace(self.agent, learner=learner, standardise=False).train(training).actor
        assert isinstance(actor, TanhActor)
        return PractisedActor(units.observations, actor)

    def _make_env(self, task: Task) -> gym.Env:
        return gym.wrappers.TimeLimit(task.make_env(), self.episode_length)

    def _first_tries(
        self, posterior: Posterior | MixturePosterior, task: Task, rng: np.random.Generator
    ) -> Transitions:
        """Of the posterior's own policy, with noise."""

        def explore(observation: np.ndarray, _: int) -> np.ndarray:
            action = posterior.units.model_actions(posterior.act(observation[None]))[0]
            return np.clip(action + rng.normal(0, FIRST_NOISE, len(action)), -1, 1)

        with closing(self._make_env(task)) as env:
            controls = BoxControls.of(env.action_space, self.name)
            collector = Collector(env, controls, int(rng.integers(2**31)), None)
            return collector.in_task_units(collector.collect(explore, FIRST_TRIES)[0])
