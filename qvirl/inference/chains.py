"""Chains that run side by side until they have mixed, or their budget is spent."""

import logging
from dataclasses import replace
from pathlib import Path
from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
from jaxtyping import Array, Bool, Float, Int, PRNGKeyArray, UInt32
from numpyro.infer import NUTS
from numpyro.infer.hmc import HMCState

from qvirl.inference.checkpoint import Checkpoint
from qvirl.inference.mixing import Mixing, Nuts
from qvirl.inference.target import Label, Target
from qvirl.support.arrays import to_device
from qvirl.support.compilation import compiled
from qvirl.support.errors import MixingError
from qvirl.support.progress import Progress

log = logging.getLogger(__name__)

# The iterations in one compiled call, after each of which the chains are saved.
ROUND = 50
STEP_SIZE_ATTEMPTS = 3
FIRST_STEP_SIZE = 0.1
# The proposals of another part of the target before each trajectory.
JUMPS = 3


class Trace(NamedTuple):
    positions: Float[np.ndarray, "chains draws dim"]
    monitored: Float[np.ndarray, "chains draws quantities"]
    diverged: Bool[np.ndarray, "chains draws"]
    leapfrog_steps: Int[np.ndarray, "chains draws"]
    labels: Int[np.ndarray, "chains draws"] | None


# The sampler's own state, and the part of the target that the chain is in.
State = tuple[HMCState, Label]


class _Tuning(NamedTuple):
    """The settings that shape a chain. The others only say when it stops."""

    warmup: int
    target_acceptance: float
    max_tree_depth: int


class Chains:
    """Each iteration's randomness follows from its number, so a resumed run is the same run."""

    def __init__(
        self,
        target: Target,
        starts: Float[np.ndarray, "chains dim"],
        settings: Nuts,
        key: PRNGKeyArray,
        checkpoint: str | Path | None = None,
    ) -> None:
        self._target, self._settings = target, settings
        self._tuning = _Tuning(settings.warmup, settings.target_acceptance, settings.max_tree_depth)
        keys = jax.random.key_data(jax.random.split(key, len(starts)))
        with jax.enable_x64(False):
            self._states = _start(target, self._tuning, to_device(starts), keys)
        self._rounds: list[Trace] = []
        self._done = 0
        identity = target, self._tuning, starts, keys
        self._checkpoint = None if checkpoint is None else Checkpoint.of(checkpoint, identity)
        if self._checkpoint and self._checkpoint.path.exists():
            # Only this trace's structure is read: it has labels if the states do.
            like = Trace._make([*Trace._fields[:-1], self._states[1]])
            self._states, trace = self._checkpoint.load((self._states, like))
            self._rounds, self._done = [trace], trace.diverged.shape[1]
            log.info("Resuming the chains after %d iterations", self._done)
        elif self._checkpoint:
            log.info("No saved chains match this model, so they start in %s", self._checkpoint.path)

    def draw(self, count: int, phase: str, progress: Progress) -> Trace:
        """The first `count` draws after the warm-up, mixed or not."""
        warmup = self._settings.warmup
        while self._done < warmup + count:
            with jax.enable_x64(False):
                self._states, trace = _advance(self._target, self._tuning, self._states)
            self._rounds.append(jax.device_get(trace))
            self._done += ROUND
            if self._checkpoint:
                self._checkpoint.save((self._states, self._joined()))
            steps = {"leapfrog_steps": float(self._rounds[-1].leapfrog_steps.mean())}
            progress(phase, min(self._done, warmup + count), warmup + count, steps)
        return jax.tree.map(lambda part: part[:, warmup : warmup + count], self._joined())

    def _joined(self) -> Trace:
        return jax.tree.map(lambda *parts: np.concatenate(parts, axis=1), *self._rounds)


def draw_until_mixed(
    target: Target,
    starts: Float[np.ndarray, "chains dim"],
    settings: Nuts,
    key: PRNGKeyArray,
    checkpoint: str | Path | None,
    progress: Progress,
) -> tuple[Trace, dict[str, float]]:
    """Draws that passed every check, and their diagnostics. Otherwise a `MixingError`."""
    for _ in range(STEP_SIZE_ATTEMPTS):
        chains = Chains(target, starts, settings, key, checkpoint)
        for count in settings.checks():
            trace = chains.draw(count, "nuts", progress)
            mixing, divergences = Mixing.of(trace.monitored), int(trace.diverged.sum())
            diagnostics = {
                **mixing._asdict(),
                "divergences": divergences,
                "draws": trace.diverged.size,
                "leapfrog_steps": float(trace.leapfrog_steps.mean()),
            }
            faults = "; ".join(settings.faults(mixing, divergences, count))
            if not faults:
                return trace, diagnostics
            log.info("Not mixed after %d draws a chain: %s", count, faults)
            if settings.too_many(divergences, count):
                break
        else:
            break
        # More draws would diverge as often, so the chains start again with shorter steps.
        settings = replace(settings, target_acceptance=1 - (1 - settings.target_acceptance) / 4)
    raise MixingError(
        f"the chains did not mix in {count} draws each: {faults}. Raise max_draws, or "
        "target_acceptance if trajectories diverged",
        diagnostics,
    )


def _kernel(target: Target, tuning: _Tuning) -> NUTS:
    return NUTS(
        potential_fn=lambda position: -target.guide(position),
        step_size=FIRST_STEP_SIZE,
        adapt_mass_matrix=False,
        target_accept_prob=tuning.target_acceptance,
        max_tree_depth=tuning.max_tree_depth,
    )


@compiled
def _start(
    target: Target,
    tuning: _Tuning,
    starts: Float[Array, "chains dim"],
    keys: UInt32[Array, "chains 2"],
) -> State:
    def start(position: Array, key: Array) -> State:
        label = target.draw_label(jax.random.fold_in(key, 0))
        return _kernel(target.part(label), tuning).init(key, tuning.warmup, position), label

    # Fixed types let the first round share its compiled code with the later ones.
    return jax.tree.map(lambda x: x.astype(x.dtype), jax.vmap(start)(starts, keys))


@compiled
def _advance(target: Target, tuning: _Tuning, states: State) -> tuple[State, Trace]:
    def step(carry: tuple[State, Array], _: None) -> tuple[tuple[State, Array], Trace]:
        (state, label), correction = carry
        nuts_key, accept_key = jax.random.split(state.rng_key)
        if label is not None:
            state, label = _jump(target, state, label, jax.random.fold_in(accept_key, 0))
        part = target.part(label)
        kernel = _kernel(part, tuning)
        kernel.init(state.rng_key, tuning.warmup, state.z)  # NumPyro builds the kernel here.
        moved = kernel.sample(state._replace(rng_key=nuts_key), (), {})
        # NUTS is reversible for the guide, so this test makes the chain exact for the sum.
        new_correction = target.correction(moved.z)
        z, gradient, energy, correction = _metropolis(
            accept_key,
            new_correction - correction,
            (moved.z, moved.z_grad, moved.potential_energy, new_correction),
            (state.z, state.z_grad, state.potential_energy, correction),
        )
        state = moved._replace(z=z, z_grad=gradient, potential_energy=energy)
        row = z, part.monitored(z), moved.diverging, moved.num_steps, label
        return ((state, label), correction), Trace._make(row)

    def run(state: State) -> tuple[State, Trace]:
        (state, _), trace = jax.lax.scan(step, (state, target.correction(state[0].z)), length=ROUND)
        return state, trace

    return jax.vmap(run)(states)


def _jump(target: Target, state: HMCState, label: Label, key: PRNGKeyArray) -> State:
    """Propose other parts of the target, at the same position."""

    def attempt(old: tuple[Array, Array, Label], key: PRNGKeyArray) -> tuple[Any, None]:
        label_key, accept_key = jax.random.split(key)
        proposed = target.draw_label(label_key)
        energy, gradient = jax.value_and_grad(lambda z: -target.part(proposed).guide(z))(state.z)
        return _metropolis(accept_key, old[0] - energy, (energy, gradient, proposed), old), None

    start = state.potential_energy, state.z_grad, label
    (energy, gradient, label), _ = jax.lax.scan(attempt, start, jax.random.split(key, JUMPS))
    return state._replace(potential_energy=energy, z_grad=gradient), label


def _metropolis(key: PRNGKeyArray, log_ratio: Array, new: Any, old: Any) -> Any:
    accepted = jnp.log(jax.random.uniform(key)) < log_ratio
    return jax.tree.map(lambda x, y: jnp.where(accepted, x, y), new, old)
