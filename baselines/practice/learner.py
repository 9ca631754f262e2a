"""TD3 that starts from a given policy, and is held near the demonstrations."""

from dataclasses import dataclass

import equinox as eqx
import jax
import jax.numpy as jnp
import numpy as np
from jaxtyping import Array, Float, Int, PRNGKeyArray, Scalar

from baselines.agents.actor import TanhActor
from baselines.agents.critic import Critic
from baselines.agents.ddpg import DDPG, DDPGState
from baselines.agents.learner import Metrics, Trained
from baselines.agents.replay import Batch
from qvirl.data.scaling import Scaling, Values
from qvirl.storage import storable
from qvirl.support.networks import MLP
from qvirl.support.optimise import minimise

Pairs = tuple[Float[Array, "n obs"], Float[Array, "n act"]]

# In sds of the demonstrations. A fall can take a coordinate thousands away.
FARTHEST = 10.0
DISTILLING_STEPS, DISTILLING_BATCH, DISTILLING_RATE = 3000, 128, 3e-3
# The actor waits for this many updates of the critics, which know nothing at first.
WAITING_UPDATES = 1000


def view(scaling: Scaling, observations: Values) -> Values:
    return scaling.to_model(observations).clip(-FARTHEST, FARTHEST)


@storable("practised_actor")
class PractisedActor(eqx.Module):
    scaling: Scaling
    actor: TanhActor

    def act(self, observations: Float[np.ndarray, "n obs"]) -> Float[np.ndarray, "n act"]:
        return self.actor.act(view(self.scaling, np.asarray(observations)))


@dataclass(frozen=True, eq=False)
class Practising(DDPG):
    """`demonstrated` and `taught` hold views of states, with the expert's or start's actions."""

    scaling: Scaling
    demonstrated: Pairs
    taught: Pairs
    cloning_weight: float

    def init(self, key: PRNGKeyArray, observation_dim: int, action_dim: int) -> DDPGState:
        state = super().init(key, observation_dim, action_dim)
        shape, count = (DISTILLING_STEPS, DISTILLING_BATCH), len(self.taught[0])
        batches = np.asarray(jax.random.randint(key, shape, 0, count, jnp.int32))
        actor = minimise(
            _distilling_loss,
            state.target_actor,
            self.taught,
            batches,
            DISTILLING_RATE,
            "distilling",
        )
        return state._replace(actor=Trained.start(actor), target_actor=actor)

    def explore(
        self, state: DDPGState, observation: Float[Array, " obs"], key: PRNGKeyArray
    ) -> Float[Array, " act"]:
        return super().explore(state, view(self.scaling, observation), key)

    def actor_loss(
        self, actor: MLP, critic: Critic, observations: Float[Array, "batch obs"]
    ) -> Scalar:
        cloning = self.cloning_weight * _squared_error(actor, *self.demonstrated)
        return super().actor_loss(actor, critic, observations) + cloning

    def update(
        self, state: DDPGState, batch: Batch, key: PRNGKeyArray, pace: Scalar
    ) -> tuple[DDPGState, Metrics]:
        viewed = {
            k: view(self.scaling, getattr(batch, k)) for k in ("observations", "next_observations")
        }
        new, metrics = super().update(state, batch._replace(**viewed), key, pace)
        actor, target = jax.tree.map(
            lambda before, after: jnp.where(state.updates < WAITING_UPDATES, before, after),
            (state.actor, state.target_actor),
            (new.actor, new.target_actor),
        )
        return new._replace(actor=actor, target_actor=target), metrics


def _squared_error(actor: MLP, states: Float[Array, "n obs"], actions: Array) -> Scalar:
    return jnp.sum((jnp.tanh(actor(states)) - actions) ** 2, axis=1).mean()


def _distilling_loss(actor: MLP, pairs: Pairs, rows: Int[Array, " batch"]) -> Scalar:
    # Aiming just inside the bounds keeps tanh from saturating.
    return _squared_error(actor, pairs[0][rows], 0.98 * pairs[1][rows])
