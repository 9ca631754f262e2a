"""Training the published QVIRL: on discrete actions as in its paper, or on quadratic Q."""

from dataclasses import dataclass

import jax
import jax.numpy as jnp
import numpy as np
from jaxtyping import Float

from baselines.contract import Task
from baselines.published.encoder import Encoder, Steps
from baselines.published.objective import Objective, Parameters, loss
from baselines.published.posterior import KernelDiscretePosterior, KernelQuadraticPosterior
from qvirl import GPPrior, InputError, RBFKernel, Transitions
from qvirl.data.forms import Form
from qvirl.data.units import encode_actions
from qvirl.q.gaussian import MAXIMA
from qvirl.support.arrays import to_device
from qvirl.support.errors import (
    require_choice,
    require_count,
    require_discount,
    require_non_negative,
    require_positive,
)
from qvirl.support.optimise import minimise
from qvirl.support.randomness import numpy_generator

KernelPosterior = KernelDiscretePosterior | KernelQuadraticPosterior


@dataclass(frozen=True)
class PublishedQVIRL:
    """The prior must be an RBF. Given no lengths, they and its scale are learned, as published."""

    name: str = "qvirl_published"
    prior: GPPrior = GPPrior()
    beta: float = 3.0
    gamma: float = 0.95
    maximum: str = "clark"
    kl_weight: float = 400.0
    nugget: float = 0.01
    hidden: tuple[int, ...] = (128, 128)
    embedding_size: int = 4
    steps: int = 20_000
    batch_size: int = 64
    learning_rate: float = 1e-3
    weight_decay: float = 1e-3

    def __post_init__(self) -> None:
        object.__setattr__(self, "hidden", tuple(self.hidden))
        if self.beta is None:
            raise InputError(f"{self.name} cannot estimate beta, so it must be given")
        require_positive(beta=self.beta, kl_weight=self.kl_weight, nugget=self.nugget)
        require_positive(learning_rate=self.learning_rate)
        require_non_negative(weight_decay=self.weight_decay)
        require_count(
            steps=self.steps, batch_size=self.batch_size, hidden=min(self.hidden, default=1)
        )
        require_count(embedding_size=self.embedding_size)
        require_discount(gamma=self.gamma)
        require_choice("maximum", self.maximum, MAXIMA)

    def fit(self, task: Task) -> KernelPosterior:
        demos, action_count, kernel = task.demos, task.action_count, self.prior.kernel
        if not isinstance(kernel, RBFKernel) or len(demos) == 0:
            raise InputError(f"{self.name} needs demonstrations, and a prior with an RBF kernel")
        aux = task.gather_auxiliary() or demos[:0]
        demos, aux, units = encode_actions(demos, aux, task.action_bounds, action_count)
        form = Form.DISCRETE if action_count else Form.choose("saturating", units.box is not None)
        everything = Transitions.concatenate([demos, aux])
        learned = kernel.lengthscale is None
        lengths = kernel.smoothness * one_step_changes(demos) if learned else kernel.lengthscale
        stretch = RBFKernel(1.0, lengths).stretch

        init_key, batch_key = jax.random.split(jax.random.key(task.seed))
        rng, size = numpy_generator(batch_key), (self.steps, self.batch_size)
        batches = rng.integers(len(demos), size=size)
        if len(aux):
            batches = np.hstack([batches, len(demos) + rng.integers(len(aux), size=size)])
        beta = self.beta * kernel.scale
        prior_mean = self.prior.mean_at(everything.inputs, demos.observation_dim)
        objective = Objective(
            steps=Steps.of(units.to_model(everything), self.gamma),
            prior_mean=to_device(prior_mean / kernel.scale),
            prior_inputs=to_device(stretch(everything.inputs)),
            beta=beta,
            kl_weight=to_device(self.kl_weight),
            nugget=to_device(self.nugget),
            weight_decay=to_device(self.weight_decay),
            expert_rows=self.batch_size,
        )
        sizes = demos.observation_dim, *self.hidden
        encoder = Encoder.init(
            init_key, sizes, form, demos.action_dim, self.embedding_size, self.maximum, beta
        )
        start = Parameters(encoder, jnp.float32(0), to_device(0 * demos.inputs[0]))
        rates = Parameters._make((jax.tree.map(lambda _: 1.0, encoder), learned, learned))
        fitted = minimise(
            loss,
            start,
            objective,
            batches,
            self.learning_rate,
            "elbo",
            task.progress,
            rate_factors=rates,
        )
        kind = KernelDiscretePosterior if action_count else KernelQuadraticPosterior
        return kind(units, kernel.scale, fitted.encoder, beta, self.gamma)


def one_step_changes(demos: Transitions) -> Float[np.ndarray, " z"]:
    """The RMS change of each input in one step, never across episodes. Where none is seen, 1."""
    within = np.diff(demos.episode_numbers()) == 0
    changes = demos.next_observations - demos.observations, np.diff(demos.actions, axis=0)[within]
    sizes = np.concatenate([np.sqrt((part**2).sum(0) / max(len(part), 1)) for part in changes])
    return np.where(sizes > 0, sizes, 1)
