"""The reward as tables to draw: its terms, and its values along one or two coordinates.

The coordinates that do not vary are held at a typical step. Data say little about a constant that
is added to the reward, so each slice is given relative to its own average.
"""

from collections.abc import Callable, Mapping, Sequence
from typing import Any

import numpy as np
import pandas as pd
from jaxtyping import Float

from qvirl.posterior.posterior import Posterior
from qvirl.posterior.summary import SMOOTH_PART
from qvirl.reward.kernels import Points
from qvirl.reward.terms import Terms
from qvirl.support.errors import InputError, require_level

Coordinate = str | int
Truth = Callable[[Float[np.ndarray, "n obs"], Float[np.ndarray, "n act"]], Any]

POINTS, DRAWS = 41, 1000
# A slice spans these quantiles of the steps that the fit saw.
SPAN = 0.01, 0.99


def coordinate_names(posterior: Posterior) -> tuple[str, ...]:
    """Of the continuous entries of [observation, action]."""
    count = posterior.action_count
    names = posterior.units.coordinate_names(discrete=count is not None)
    return names if count is None else names[:-count]


def leading_coordinates(posterior: Posterior) -> list[int]:
    """The columns along which the mean reward varies in the data, the leading one first."""
    inputs = posterior.rewards.basis.inputs[:, : len(coordinate_names(posterior))]
    varying = np.flatnonzero(np.ptp(inputs, axis=0)).tolist() if len(inputs) else []
    usual = _typical_step(posterior) if varying else np.zeros(0)

    def effect(column: int) -> float:
        z = np.tile(usual, (POINTS, 1))
        z[:, column] = np.quantile(inputs[:, column], np.linspace(*SPAN, POINTS))
        values = posterior.rewards.mean(z)
        return float(values.std()) if np.ptp(values) > 1e-9 * np.abs(values).max() else 0.0

    effects = {column: effect(column) for column in varying}
    return sorted(filter(effects.get, varying), key=effects.__getitem__, reverse=True)


def terms_table(
    posterior: Posterior, level: float = 0.9, truth: Mapping[str, float] | None = None
) -> pd.DataFrame:
    """The named weights, leading term first. `unit` is the sd of a term's feature in the data."""
    basis = posterior.rewards.basis
    if basis.named is None:
        raise InputError("a Gaussian-process prior has no named terms. Plot curves or a map")
    table = posterior.summary(level).drop(index=SMOOTH_PART, errors="ignore")
    if truth is not None:
        if unknown := set(truth) - set(table.index):
            raise InputError(f"the reward has no term {min(unknown)!r}")
        table["true"] = pd.Series(truth, dtype=float)
    if isinstance(terms := basis.named.features, Terms) and len(basis.inputs):
        # A square's weight and a velocity's differ in units, and can share an axis only like this.
        spread = basis.named.features_at(basis.inputs, basis.observation_dim).std(0)
        unit = spread / np.where(terms.per_user_unit > 0, terms.per_user_unit, np.inf)
        table["unit"] = pd.Series(unit, basis.named.names)
    return table.reset_index()


def curve_table(
    posterior: Posterior, coordinate: Coordinate, level: float = 0.9, truth: Truth | None = None
) -> pd.DataFrame:
    """The reward along one coordinate, with its central interval."""
    require_level(level)
    (column,) = _columns(posterior, [coordinate])
    z = steps_along(posterior, column)
    belief = posterior.rewards(z)
    draws = belief.sampler(np.random.default_rng(0), DRAWS)
    low, high = np.quantile(_centred(draws), [(1 - level) / 2, (1 + level) / 2], axis=0)
    name = coordinate_names(posterior)[column]
    table = {"coordinate": name, "value": z[:, column], "mean": _centred(belief.mean)}
    return pd.DataFrame(table | {"low": low, "high": high} | _true(posterior, z, truth))


def map_table(
    posterior: Posterior, x: Coordinate, y: Coordinate, truth: Truth | None = None
) -> pd.DataFrame:
    """The reward's mean and sd on a grid over two coordinates."""
    columns, rewards = _columns(posterior, [x, y]), posterior.rewards
    if columns[0] == columns[1]:
        raise InputError("a map needs two different coordinates")
    z = steps_along(posterior, *columns)
    features = rewards.basis.at(z)
    learned = ((features - features.mean(0))[:, :-1] @ rewards.weights.scale) ** 2
    sd = np.sqrt(learned.sum(1) + rewards.basis.left_out_variance(z, features))
    names = coordinate_names(posterior)
    table = {"x_name": names[columns[0]], "y_name": names[columns[1]]}
    grid = {"x": z[:, columns[0]], "y": z[:, columns[1]]}
    values = {"mean": _centred(rewards.mean(z)), "sd": sd}
    return pd.DataFrame(table | grid | values | _true(posterior, z, truth))


def steps_along(posterior: Posterior, *columns: int) -> Points:
    """Copies of the typical step, in which these columns run over a grid."""
    inputs, axes = posterior.rewards.basis.inputs, []
    for column in columns:
        if len(inputs) == 0 or np.ptp(inputs[:, column]) == 0:
            raise InputError(f"{coordinate_names(posterior)[column]} does not vary in the data")
        low, high = np.quantile(inputs[:, column], SPAN)
        if low == high:
            low, high = np.quantile(inputs[:, column], [0, 1])
        axes.append(np.linspace(low, high, POINTS))
    z = np.tile(_typical_step(posterior), (POINTS ** len(columns), 1))
    z[:, columns] = np.stack(np.meshgrid(*axes), -1).reshape(len(z), -1)
    return z


def _typical_step(posterior: Posterior) -> Float[np.ndarray, " z"]:
    """Each coordinate's median, with the commonest discrete action."""
    inputs = posterior.rewards.basis.inputs
    step = np.median(inputs, axis=0).astype(float)
    if count := posterior.action_count:
        step[-count:] = np.eye(count)[inputs[:, -count:].sum(0).argmax()]
    return step


def _columns(posterior: Posterior, coordinates: Sequence[Coordinate]) -> list[int]:
    names = coordinate_names(posterior)
    for each in coordinates:
        if each not in names and each not in range(len(names)):
            raise InputError(f"there is no coordinate {each!r}. There are: {', '.join(names)}")
    return [names.index(each) if isinstance(each, str) else int(each) for each in coordinates]


def _centred(values: Float[np.ndarray, "*draws n"]) -> Float[np.ndarray, "*draws n"]:
    return values - values.mean(-1, keepdims=True)


def _true(posterior: Posterior, z: Points, truth: Truth | None) -> dict[str, Any]:
    if truth is None:
        return {}
    values = np.asarray(truth(*np.hsplit(z, [posterior.rewards.basis.observation_dim])), float)
    if values.shape != (len(z),):
        raise InputError(f"truth must return shape {(len(z),)}, got {values.shape}")
    return {"true": _centred(values)}
