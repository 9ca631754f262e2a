"""Training AVRIL, with its weight decay, beta and lambda chosen on held-out demonstrations."""

from abc import ABC, abstractmethod
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial

import jax
import jax.numpy as jnp
import numpy as np
import optax
from jaxtyping import Int, PRNGKeyArray

from baselines.avril.free_form import FreeFormModel
from baselines.avril.objective import Objective, Parameters, RewardEncoder, Steps, loss
from baselines.avril.posterior import AVRILPosterior
from baselines.avril.q_models import DiscreteModel, QModel, QuadraticModel
from baselines.avril.selection import Trial, best_decay, strongest_harmless, typical_regret
from baselines.avril.spikes import CLIP_SPIKES
from baselines.contract import Task
from qvirl import Features, InputError
from qvirl.cloning.validation import FEWEST_DEMONSTRATIONS, assign_folds
from qvirl.data.bounds import as_box
from qvirl.data.forms import Form
from qvirl.data.units import encode_actions
from qvirl.support.errors import (
    require_components,
    require_count,
    require_discount,
    require_positive,
    unless_none,
)
from qvirl.support.networks import MLP
from qvirl.support.optimise import ADAM, minimise
from qvirl.support.randomness import numpy_generator

FOLDS = 5
MOST_HELD_OUT = 4000
DIRECTION = optax.chain(CLIP_SPIKES, ADAM)

NewModel = Callable[[PRNGKeyArray, tuple[int, int], Features, float], QModel]


@dataclass(frozen=True)
class _AVRIL(ABC):
    """`constraints` are the candidates for lambda. `decays` weigh the squared weights against the
    summed log-likelihood. Given no `beta`, a misplaced action typically costs one prior sd."""

    name: str
    features: Features
    beta: float | None
    gamma: float
    constraints: tuple[float, ...]
    decays: tuple[float, ...]
    steps: int
    batch_size: int
    learning_rate: float

    def __post_init__(self) -> None:
        require_count(steps=self.steps, batch_size=self.batch_size)
        require_positive(learning_rate=self.learning_rate, **unless_none(beta=self.beta))
        require_discount(gamma=self.gamma)
        for name in ("constraints", "decays"):
            candidates = tuple(np.atleast_1d(getattr(self, name)).tolist())
            object.__setattr__(self, name, candidates)
            for candidate in candidates or [0]:
                require_positive(**{name: candidate})

    @abstractmethod
    def _family(self, task: Task) -> NewModel: ...

    def fit(self, task: Task) -> AVRILPosterior:
        new_model = self._family(task)
        if len(task.demos) < FEWEST_DEMONSTRATIONS:
            raise InputError(
                f"{self.name} needs at least {FEWEST_DEMONSTRATIONS} transitions, "
                f"got {len(task.demos)}"
            )
        aux = task.gather_auxiliary() or task.demos[:0]
        demos, aux, units = encode_actions(task.demos, aux, task.action_bounds, task.action_count)
        steps = Steps.of(units.to_model(demos), units.to_model(aux), self.gamma)
        keys = jax.random.split(jax.random.key(task.seed), 3)
        rng = numpy_generator(keys[0])
        unseen = assign_folds(demos.episode_numbers(), FOLDS, demos.original_rows()) == 0
        held_out = steps.take(rng.permutation(np.flatnonzero(unseen))[:MOST_HELD_OUT])
        train = partial(self._train, new_model, len(demos), keys[1], task)
        # A held-out action must not reach training as the successor of the step before it.
        blind = steps._replace(followed=steps.followed & ~np.pad(unseen[1:], (0, 1 + len(aux))))

        def trial(beta: float, decay: float, constraint: float) -> Trial:
            fitted = train(blind, np.flatnonzero(~unseen), beta, decay, constraint)
            return Trial.of(fitted.q, held_out, beta, keys[2])

        # With lambda at zero the data fix only beta Q, so this search needs no beta yet.
        decay, free = best_decay(self.decays, lambda decay: trial(1.0, decay, 0.0))
        beta = self.beta or max(free.beta_factor * typical_regret(free.q, held_out, rng), 1.0)
        constraint, chosen = strongest_harmless(self.constraints, free, partial(trial, beta, decay))
        q, encoder = train(steps, np.arange(len(demos)), beta, decay, constraint)
        diagnostics = {"beta": beta, "weight_decay": decay, "constraint": constraint}
        return AVRILPosterior(units, q, encoder, beta * chosen.beta_factor, diagnostics)

    def _train(
        self,
        new_model: NewModel,
        first_auxiliary: int,
        key: PRNGKeyArray,
        task: Task,
        steps: Steps,
        expert_rows: Int[np.ndarray, " k"],
        beta: float,
        decay: float,
        constraint: float,
    ) -> Parameters:
        q_key, encoder_key, batch_key, sample_key = jax.random.split(key, 4)
        rng, size = numpy_generator(batch_key), (self.steps, self.batch_size)
        columns = [np.arange(self.steps)[:, None], rng.choice(expert_rows, size)]
        if first_auxiliary < len(steps.states):
            columns.append(rng.integers(first_auxiliary, len(steps.states), size))
        dims = steps.states.shape[1], steps.actions.shape[1]
        sizes = sum(dims), *self.features.hidden, 2
        encoder = RewardEncoder(MLP.init(encoder_key, sizes, self.features.activation))
        start = Parameters(new_model(q_key, dims, self.features, beta), encoder)
        weights = map(jnp.float32, (beta, constraint, decay / len(expert_rows)))
        objective = Objective._make((steps, *weights, sample_key, self.batch_size))
        phase = f"avril_decay_{decay:g}_lambda_{constraint:g}_on_{len(expert_rows)}"
        batches, rate = np.hstack(columns), self.learning_rate
        return minimise(loss, start, objective, batches, rate, phase, task.progress, DIRECTION)


@dataclass(frozen=True)
class AVRIL(_AVRIL):
    """As published for discrete actions, and with a quadratic Q for continuous ones."""

    form: str
    components: int = 1

    def __post_init__(self) -> None:
        super().__post_init__()
        require_count(components=self.components)

    def _family(self, task: Task) -> NewModel:
        require_components(self.components, task.action_count)
        if task.action_count is not None:
            return DiscreteModel.init
        bounded = as_box(task.action_bounds, task.demos.action_dim) is not None
        return partial(
            QuadraticModel.init, form=Form.choose(self.form, bounded), components=self.components
        )


@dataclass(frozen=True)
class AVRILDDPG(_AVRIL):
    """With a free-form critic and a DDPG actor. `samples` actions estimate each normaliser."""

    samples: int

    def __post_init__(self) -> None:
        super().__post_init__()
        require_count(samples=self.samples, hidden_layers=len(self.features.hidden))

    def _family(self, task: Task) -> NewModel:
        if as_box(task.action_bounds, task.demos.action_dim) is None:
            raise InputError(f"{self.name} needs bounded continuous actions. Use method=avril")
        return partial(FreeFormModel.init, samples=self.samples)
