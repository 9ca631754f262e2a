"""The bridge from JAX's keys to NumPy's generators."""

import jax
import numpy as np
from jaxtyping import PRNGKeyArray


def numpy_generator(key: PRNGKeyArray) -> np.random.Generator:
    """A generator whose draws depend on `key` alone, and not on whether x64 is on."""
    return np.random.default_rng(np.asarray(jax.random.key_data(key)))
