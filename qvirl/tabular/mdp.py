"""A finite MDP's Bellman equation, solved in either direction."""

from typing import Self

import equinox as eqx
import jax
import jax.numpy as jnp
import numpy as np
from jaxtyping import Array, ArrayLike, Float, Int, Scalar

from qvirl.support.arrays import as_finite, largest, to_device
from qvirl.support.compilation import compiled
from qvirl.support.errors import InputError, require_discount

States = Float[Array, " states"]
Table = Float[Array, "states actions"]

# Sweeps are far cheaper than solves, and this many leave policy iteration little to do.
WARM_SWEEPS = 25
MOST_IMPROVEMENTS = 200


class MDP(eqx.Module):
    """`transition[s, a, s']`, whose rows are zero where the episode ends. Rewards are by state."""

    transition: Float[Array, "states actions states"]
    gamma: Scalar

    @classmethod
    def of(cls, transition: Float[ArrayLike, "states actions states"], gamma: float) -> Self:
        table = as_finite("transition", transition)
        if table.ndim != 3 or table.shape[0] != table.shape[2] or table.size == 0:
            raise InputError(
                f"transition must have shape (states, actions, states), got {table.shape}"
            )
        totals = table.sum(2)
        valid = (table >= 0).all(2) & ((totals == 0) | (np.abs(totals - 1) < 1e-3))
        if not valid.all():
            state, action = np.argwhere(~valid)[0]
            raise InputError(
                f"transition[{state}, {action}] must be probabilities that sum to 1, or zeros "
                f"where the episode ends, but its sum is {totals[state, action]:.4g} and its least "
                f"entry {table[state, action].min():.4g}"
            )
        require_discount(gamma=gamma)
        # With gamma near 1, rounding in a sum would compound.
        table = table / np.where(totals == 0, 1, totals)[..., None]
        return cls(to_device(table), to_device(gamma))

    def future(self, values: Float[Array, "states *rest"]) -> Float[Array, "states actions *rest"]:
        """gamma E V(s'), which is Q less the state's reward."""
        return self.gamma * jnp.tensordot(self.transition, values, 1)

    def implied_rewards(self, values: States) -> States:
        return values - largest(self.future(values))

    def bellman_matrix(self, actions: Int[Array, " states"]) -> Float[Array, "states states"]:
        """I - gamma T, which takes the values of following `actions` to the rewards."""
        followed = self.transition[jnp.arange(len(actions)), actions]
        return jnp.eye(len(actions), dtype=followed.dtype) - self.gamma * followed

    def policy_values(self, policy: Table, rewards: States) -> States:
        followed = jnp.einsum("sa,sat->st", policy, self.transition)
        identity = jnp.eye(len(rewards), dtype=followed.dtype)
        return jnp.linalg.solve(identity - self.gamma * followed, rewards)

    def optimal_actions(self, rewards: States) -> Int[Array, " states"]:
        """By policy iteration."""

        def improve(carry: tuple[Array, Array, Array]) -> tuple[Array, Array, Array]:
            actions, _, rounds = carry
            future = self.future(jnp.linalg.solve(self.bellman_matrix(actions), rewards))
            gains = future.max(1) - future[jnp.arange(len(actions)), actions]
            # Rounding would otherwise swap equally good actions for ever.
            better = gains > 1e-6 * jnp.abs(future).max()
            return jnp.where(better, future.argmax(1), actions), better.any(), rounds + 1

        rough = jax.lax.fori_loop(
            0, WARM_SWEEPS, lambda _, values: rewards + self.future(values).max(1), rewards
        )
        start = self.future(rough).argmax(1), jnp.array(True), jnp.array(0)
        return jax.lax.while_loop(lambda c: c[1] & (c[2] < MOST_IMPROVEMENTS), improve, start)[0]

    @compiled
    def optimal_values(self, rewards: States) -> States:
        """Differentiable: the best policy is locally constant, and its values are linear."""
        actions = self.optimal_actions(jax.lax.stop_gradient(rewards))
        return jnp.linalg.solve(self.bellman_matrix(actions), rewards)
