import jax.numpy as jnp
import numpy as np
import pytest

from qvirl import DivergenceError
from qvirl.support.optimise import minimise


def loss(x, _, weight):
    return (x - 1) ** 2 + weight


@pytest.mark.parametrize("spike", [1e9, np.nan])
def test_one_huge_loss_is_no_divergence_but_a_nan_or_a_lasting_one_is(spike):
    def fit(steps):
        batches = np.zeros(300, np.float32)
        batches[steps] = spike
        return minimise(loss, jnp.float32(0), None, batches, 0.1, "fit")

    with pytest.raises(DivergenceError, match="fit diverged at step 150"):
        fit(150 if np.isnan(spike) else slice(150, None))
    if not np.isnan(spike):
        assert fit(150) == pytest.approx(1, abs=0.01)
