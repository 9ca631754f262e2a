"""Random draws in NumPy, from JAX's keys."""

import jax
import numpy as np
from jaxtyping import Float, PRNGKeyArray


def numpy_generator(key: PRNGKeyArray) -> np.random.Generator:
    """A generator whose draws depend on `key` alone, and not on whether x64 is on."""
    return np.random.default_rng(np.asarray(jax.random.key_data(key)))


def correlated_noise(
    covariance: Float[np.ndarray, "n n"], rng: np.random.Generator, count: int
) -> Float[np.ndarray, "count n"]:
    """Zero-mean Gaussian draws. The covariance may be singular, as at repeated points."""
    eigenvalues, basis = np.linalg.eigh(covariance)
    return rng.standard_normal((count, len(basis))) * np.sqrt(eigenvalues.clip(0)) @ basis.T


def resample(
    chains: Float[np.ndarray, "chains draws n"], rng: np.random.Generator, count: int
) -> Float[np.ndarray, "count n"]:
    """Draws of Markov chains in a random order, with none repeated until all have been used."""
    pooled = np.concatenate(chains)
    return pooled[np.resize(rng.permutation(len(pooled)), count)]
