"""Which entries of continuous actions count, and how well a policy knows its own error."""

import numpy as np
import pandas as pd
from jaxtyping import Bool

from baselines.contract import Actions
from qvirl.data.bounds import Bounds


def unsaturated(actions: Actions, bounds: Bounds) -> Bool[np.ndarray, "n act"]:
    """An interval that reaches a bound covers a saturated entry for free, so those don't count."""
    return (np.asarray(bounds[0], np.float32) < actions) & (
        actions < np.asarray(bounds[1], np.float32)
    )


def uncertainty_table(
    mean: Actions, variance: Actions, truth: Actions, quantity: str
) -> pd.DataFrame:
    """Each state's stated sd and actual error, as root mean squares over action dimensions."""
    sd, error = np.sqrt(variance.mean(1)), np.sqrt(((mean - truth) ** 2).mean(1))
    return pd.DataFrame({"quantity": quantity, "sd": sd, "error": error})
