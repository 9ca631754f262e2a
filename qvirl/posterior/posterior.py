"""The result of a fit, whichever engine made it and whatever its actions are."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np
from jaxtyping import Float, PRNGKeyArray

from qvirl.cloning.actor import ClonedActor
from qvirl.data.discrete_actions import one_hot
from qvirl.data.transitions import Transitions
from qvirl.data.units import Units
from qvirl.posterior.callables import without_callables
from qvirl.posterior.discrete import DiscreteQPosterior
from qvirl.posterior.distributions import Actions, Observations, Prediction, SinglePrediction
from qvirl.posterior.greedy import CompiledPolicy, cloned_policy
from qvirl.posterior.mixture import MixtureQPosterior
from qvirl.posterior.quadratic import QuadraticQPosterior
from qvirl.posterior.reward import NamedWeights, RewardPosterior
from qvirl.storage import save_model, storable
from qvirl.support.arrays import require_same_length
from qvirl.support.errors import InputError, require_choice, require_count, require_share
from qvirl.support.randomness import numpy_generator

if TYPE_CHECKING:
    import pandas as pd
    from matplotlib.axes import Axes

    from qvirl.posterior.slices import Coordinate, Truth

Episodes = Transitions | Sequence[Transitions]
QPosterior = QuadraticQPosterior | MixtureQPosterior | DiscreteQPosterior

PREFERENCE_DRAWS = 20_000
APPRENTICE_BLOCK = 1024


@storable("posterior")
@dataclass(frozen=True, eq=False, repr=False)
class Posterior:
    """Distributions over the reward, Q and the expert's actions, all in the user's units.

    Every query takes a batch of steps or a single one. Discrete actions are indices.

    Attributes:
        beta: The expert's rationality, as given or as estimated.
        gamma: The discount.
        log_evidence: The log probability of the data under the prior, for comparing priors on the
            same data. It is None for a model that was saved before it existed.
        diagnostics: Numbers that describe the fit.
        apprentice: With a simulator, the policy that practised there, or else the clone.
    """

    rewards: RewardPosterior
    q: QPosterior
    beta: float
    gamma: float
    log_evidence: float | None
    diagnostics: dict[str, float]
    apprentice: Any = None

    @property
    def units(self) -> Units:
        return self.q.units

    @property
    def action_count(self) -> int | None:
        """How many discrete actions there are, or None if they are continuous."""
        return self.q.action_count if isinstance(self.q, DiscreteQPosterior) else None

    @property
    def noise_beta(self) -> float:
        """The beta of the expert's noise alone. `beta` also covers a clone's error."""
        return self.q.noise_beta

    @property
    def weights(self) -> NamedWeights:
        """The named features' weights: `.names`, `.mean`, `.sd`, `.interval()` and `.sample()`."""
        return self.rewards.named()

    def summary(self, level: float = 0.9) -> "pd.DataFrame":
        """A table of the reward's terms, the leading one first.

        Beside each weight's `mean`, `sd` and interval stand the `probability` that the term is
        present at all, and its `effect`: the sd, over typical steps, of what it adds to the mean
        reward. A constant term has no such effect, though it may decide whether to stay alive.

        Args:
            level: The probability between `low` and `high`.
        """
        from qvirl.posterior.summary import summarise

        return summarise(self.rewards, level)

    def describe(self) -> str:
        """A few lines on what the expert wants, how sure that is, and any reason for distrust."""
        from qvirl.posterior.description import describe

        return describe(self)

    def plot_terms(
        self,
        axes: "Axes | None" = None,
        *,
        count: int = 10,
        level: float = 0.9,
        truth: Mapping[str, float] | None = None,
    ) -> "Axes":
        """Draw the leading terms' weights with their intervals.

        Args:
            axes: Where to draw. By default, on pyplot's current axes.
            count: How many terms to show.
            level: The probability of each interval.
            truth: True weights by name, on the posterior's scale.
        """
        from qvirl.posterior import plots, slices

        require_count(count=count)
        table = plots.shown_terms(slices.terms_table(self, level, truth), count)
        plots.draw_terms(table, axes := axes or plots.current_axes(), level)
        return axes

    def plot_curve(
        self,
        coordinate: "Coordinate",
        axes: "Axes | None" = None,
        *,
        level: float = 0.9,
        truth: "Truth | None" = None,
    ) -> "Axes":
        """Draw the reward along one coordinate, less its average, with the others at their medians.

        Args:
            coordinate: A name, or an index into [observation, action].
            axes: Where to draw. By default, on pyplot's current axes.
            level: The probability of the band.
            truth: The true reward, as a function of `(observations, actions)`.
        """
        from qvirl.posterior import plots, slices

        table = slices.curve_table(self, coordinate, level, truth)
        plots.draw_curve(table, axes := axes or plots.current_axes(), level)
        axes.set_ylabel("Reward, less its average")
        return axes

    def plot_map(
        self,
        x: "Coordinate",
        y: "Coordinate",
        axes: "Axes | None" = None,
        *,
        show: str = "mean",
        truth: "Truth | None" = None,
    ) -> "Axes":
        """Draw the reward over two coordinates, less its average, with the others at their medians.

        Args:
            x: A name, or an index into [observation, action].
            y: Likewise.
            axes: Where to draw. By default, on pyplot's current axes.
            show: "mean", "sd" or, if `truth` is given, "true".
            truth: The true reward, as a function of `(observations, actions)`. The mean is then
                drawn in the same colours as it is.
        """
        from qvirl.posterior import plots, slices

        require_choice("show", show, ["mean", "sd", *["true"] * (truth is not None)])
        table = slices.map_table(self, x, y, truth)
        drawn = plots.draw_map(table, axes := axes or plots.current_axes(), show)
        axes.figure.colorbar(drawn, ax=axes, ticks=plots.round_numbers(6))
        return axes

    def reward(self, observations: Observations, actions: Actions) -> Prediction:
        """Its `.mean`, `.sd`, `.interval(level)` and joint draws, `.sample(key, shape)`."""
        return self._shaped(self.rewards(self.inputs(observations, actions)), observations)

    def returns(self, episodes: Episodes, discount: float = 1.0) -> Prediction:
        """The joint distribution of the episodes' summed rewards, with one entry an episode.

        Args:
            episodes: A list of episodes, or transitions that are split where their episodes end.
            discount: The weight of each step, relative to the one before.
        """
        require_share(discount=discount)
        listed = episodes.episodes() if isinstance(episodes, Transitions) else list(episodes)
        if not listed or not all(isinstance(each, Transitions) and len(each) for each in listed):
            raise InputError("episodes must be qvirl.Transitions, or a list of them, and not empty")
        matched = map(self.units.matched, listed)
        return self.rewards.sums(
            [self.inputs(x.observations, x.actions) for x in matched], discount
        )

    def prefers(self, first: Episodes, second: Episodes, discount: float = 1.0) -> float:
        """The probability that `first` has the higher return. A set of episodes has their mean."""
        sets = [x.episodes() if isinstance(x, Transitions) else list(x) for x in (first, second)]
        if not all(sets):
            raise InputError("prefers needs at least one episode on each side")
        returns = self.returns([*sets[0], *sets[1]], discount)
        draws = np.hsplit(
            returns.sampler(np.random.default_rng(0), PREFERENCE_DRAWS), [len(sets[0])]
        )
        gaps = draws[0].mean(1) - draws[1].mean(1)
        tied = np.abs(gaps) <= 1e-6 * np.sqrt(returns.variance + returns.mean**2).max()
        return float(np.where(tied, 0.5, gaps > 0).mean())

    def sample_reward_function(
        self, key: PRNGKeyArray
    ) -> Callable[[Observations, Actions], Float[np.ndarray, "*n"]]:
        """One reward from the posterior, which can be evaluated anywhere, any number of times."""
        function = self.rewards.draw(numpy_generator(key))

        def reward(observations: Observations, actions: Actions) -> Float[np.ndarray, "*n"]:
            values = function(self.inputs(observations, actions))
            return values[0] if self.units.is_single(observations) else values

        return reward

    def reward_chains(
        self, observations: Observations, actions: Actions
    ) -> Float[np.ndarray, "chains draws n"]:
        """ValueWalk's reward in each draw, less the independent part that stays at the prior."""
        return self.rewards.chains(self.inputs(observations, actions))

    def q_value(self, observations: Observations, actions: Actions) -> Prediction:
        return self._shaped(self.q.q_value(observations, actions), observations)

    def best_action(self, observations: Observations) -> Any:
        """What the expert would do with no noise: a `Prediction`, or discrete `Choices`."""
        best = self.q.best_action(observations)
        return self._shaped(best, observations) if isinstance(best, Prediction) else best

    def expert_action(self, observations: Observations) -> Any:
        """The predictive distribution of the expert's next action, its own noise included."""
        return self.q.expert_action(observations)

    def act(self, observations: Observations) -> np.ndarray:
        """The apprentice's action or, if there is none, the best one under the mean of Q."""
        if self.apprentice is None:
            return self.q.act(observations)
        if isinstance(self.apprentice, ClonedActor):
            units = self.apprentice.units
            return (units.choose if self.action_count else units.act)(self._clone, observations)
        states = self.units.user_observations(observations)
        starts = range(0, max(len(states), 1), APPRENTICE_BLOCK)
        blocks = [self.apprentice.act(states[i : i + APPRENTICE_BLOCK]) for i in starts]
        actions = np.concatenate(blocks)
        return actions[0] if self.units.is_single(observations) else actions

    def save(self, folder: str | Path) -> None:
        """Write a folder that `qvirl.load` opens."""
        rewards = replace(self.rewards, basis=without_callables(self.rewards.basis))
        save_model(replace(self, rewards=rewards), folder)

    def inputs(self, observations: Observations, actions: Actions) -> Float[np.ndarray, "n z"]:
        """Steps as the prior sees them: checked, side by side, and clipped or one-hot."""
        if self.action_count is None:
            return np.hstack(self.units.user_rows(observations, actions))
        states = self.units.user_observations(observations)
        chosen = one_hot(np.atleast_1d(actions), self.action_count)
        require_same_length(observations=states, actions=chosen)
        return np.hstack([states, chosen])

    def __repr__(self) -> str:
        actions = (
            f"{self.action_count} discrete" if self.action_count else len(self.units.actions.scale)
        )
        sizes = f"observations: {len(self.units.observations.scale)}, actions: {actions}"
        return f"<qvirl.Posterior; {sizes}, named terms: {self.rewards.basis.named_count}>"

    def _repr_html_(self) -> str:
        from qvirl.posterior.description import as_html

        return as_html(self)

    @cached_property
    def _clone(self) -> CompiledPolicy:
        return cloned_policy(self.apprentice.network)

    def _shaped(self, batch: Prediction, observations: Observations) -> Prediction:
        return SinglePrediction(batch) if self.units.is_single(observations) else batch
