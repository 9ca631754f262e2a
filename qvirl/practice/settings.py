"""The settings with which a fit gathers auxiliary episodes in a simulator."""

from collections.abc import Sequence
from dataclasses import dataclass

from qvirl.practice.learner import ImitatingLearner
from qvirl.practice.naf import NAF
from qvirl.practice.off_policy import OffPolicyAgent
from qvirl.practice.sac import SAC
from qvirl.support.errors import InputError, require_choice, require_count, require_non_negative

# The kinds of auxiliary episode, and their steps in the default budget. Others are split likewise.
SHARES = {"practice": 100_000, "perturbed": 12_000, "draws": 38_000}
# A smaller budget teaches a learner nothing, and all goes to perturbed clones.
LEAST_STEPS_TO_LEARN = 2000
MOST_FIRST_TRIES = 4000
REFITS, STEPS_PER_ROUND = 20, 200

LEARNERS: dict[str, ImitatingLearner] = {
    "sac": SAC(
        actor_width=128,
        critic_width=128,
        learning_rate=0.002,
        gamma=0.98,
        tau=0.03,
        layer_norm=True,
        initial_temperature=0.02,
        target_entropy=-0.7,
        backup_entropy=False,
        actor_stride=2,
    ),
    "naf": NAF(
        width=128,
        layer_norm=True,
        learning_rate=0.002,
        gamma=0.98,
        tau=0.03,
        exploration=0.2,
        actor_width=128,
    ),
}


@dataclass(frozen=True)
class Practice:
    """How a fit uses a simulator.

    Attributes:
        steps: The budget of simulator steps, which the `kinds` share in fixed proportions.
        learner: The algorithm that practises: "sac", "naf", or a learner with settings of its own.
        kinds: The kinds of episode to gather. "practice" is the apprentice's own, "perturbed" are
            perturbed clones', and "draws" are those of policies trained on posterior draws.
        episode_length: Half of practice's environments cut their episodes off after this many
            steps, and the others after four times as many.
        cloning_weight: The weight of the policy's mean squared error on the demonstrations.
        acts: Whether the practised policy becomes the apprentice, or only supplies episodes.
    """

    steps: int = sum(SHARES.values())
    learner: str | ImitatingLearner = "sac"
    kinds: Sequence[str] = tuple(SHARES)
    episode_length: int = 300
    cloning_weight: float = 2.0
    acts: bool = True

    def __post_init__(self) -> None:
        require_count(0, steps=self.steps)
        require_count(episode_length=self.episode_length)
        require_non_negative(cloning_weight=self.cloning_weight)
        if not isinstance(self.learner, ImitatingLearner):
            require_choice("learner", self.learner, LEARNERS)
        kinds = (self.kinds,) if isinstance(self.kinds, str) else tuple(self.kinds)
        for kind in kinds:
            require_choice("each of kinds", kind, SHARES)
        if not {"practice", "perturbed"} & set(kinds):
            raise InputError(
                "kinds must include practice or perturbed, since the first draw needs episodes "
                "to compare the expert with. To gather nothing, set steps to 0"
            )
        object.__setattr__(self, "kinds", tuple(kind for kind in SHARES if kind in kinds))

    def budgets(self, bounded: bool) -> dict[str, int]:
        """The steps of each kind. Only with `bounded` continuous actions is anything learned."""
        if not bounded or self.steps < LEAST_STEPS_TO_LEARN:
            if self.steps and "perturbed" not in self.kinds:
                raise InputError(
                    "kinds must include perturbed here: the others need bounded continuous "
                    f"actions, and at least {LEAST_STEPS_TO_LEARN} steps"
                )
            return {"perturbed": self.steps} if self.steps else {}
        total = sum(SHARES[kind] for kind in self.kinds)
        first, *others = self.kinds
        rest = {kind: round(self.steps * SHARES[kind] / total) for kind in others}
        return {first: self.steps - sum(rest.values())} | rest

    def agent(self, steps: int) -> OffPolicyAgent:
        """The agent that practises for `steps`. Its `random_steps` are a noisy clone's."""
        first_tries = min(MOST_FIRST_TRIES, steps // 5)
        interval = STEPS_PER_ROUND * max(steps // (REFITS * STEPS_PER_ROUND), 1)
        return OffPolicyAgent(
            name="practice",
            learner=LEARNERS[self.learner] if isinstance(self.learner, str) else self.learner,
            steps=steps,
            random_steps=first_tries,
            batch_size=128,
            steps_per_round=STEPS_PER_ROUND,
            updates_per_round=100,
            buffer_size=max(self.steps, steps),
            checkpoint_every=interval,
            n_step=3,
            settling_share=0.33,
            envs=4,
            episode_length=self.episode_length,
            actor_rate_share=0.2,
            warmup_rounds=first_tries // 400,
            demo_share=0.25,
            cloning_weight=self.cloning_weight,
            refit_every=interval,
        )
