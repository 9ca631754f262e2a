"""What a posterior says that the expert wants: in words, and as the tables of a run's figures."""

import numpy as np
import pandas as pd

from experiments.evaluation.report import Report
from experiments.evaluation.statistics import Metrics
from experiments.tasks.rewards.terms import KnownReward
from qvirl import Posterior
from qvirl.posterior import slices
from qvirl.reward.terms import Terms

MOST_CURVES = 6


def answer_tables(posterior: Posterior, known: KnownReward | None) -> Report:
    """The true reward, if it is `known`, is scaled to vary as much as the posterior mean does."""
    basis, tables = posterior.rewards.basis, {}
    truth = weights = None
    if known is not None and len(known.names) == basis.inputs.shape[1]:
        true, mean = known(basis.inputs), posterior.rewards.mean(basis.inputs)
        scale = mean.std() / true.std() if np.ptp(true) and np.ptp(mean) else 1.0

        def scaled(observations: np.ndarray, actions: np.ndarray) -> np.ndarray:
            return scale * known(np.hstack([observations, actions]))

        truth = scaled
        if basis.named is not None and isinstance(terms := basis.named.features, Terms):
            weights = dict(zip(basis.named.names or (), scale * _about(known, terms), strict=True))
    if basis.named is not None:
        table = slices.terms_table(posterior, truth=weights)
        tables["terms"] = table.drop(columns="effect")
    leading = slices.leading_coordinates(posterior)
    if leading:
        shown = leading[:MOST_CURVES]
        curves = [slices.curve_table(posterior, column, truth=truth) for column in shown]
        tables["reward_curves"] = pd.concat(curves, ignore_index=True)
    if len(leading) > 1:
        x, y = sorted(leading[:2])
        tables["reward_map"] = slices.map_table(posterior, x, y, truth)
    return Report({}, tables)


def in_words(posterior: Posterior, metrics: Metrics) -> str:
    """The posterior's description, after the apprentice's return if that was measured."""
    if (earned := metrics.get("return")) is None:
        return posterior.describe()
    line = f"The apprentice's return is {earned:.5g}"
    if (share := metrics.get("normalized_return")) is not None:
        line += f", or {share:z.2f} where random actions score 0 and the demonstrator 1"
    return f"{line}.\n{posterior.describe()}"


def _about(known: KnownReward, terms: Terms) -> np.ndarray:
    """The true weights of z - centre and of its square, of any effort, and the average reward."""
    spread = np.where(np.isfinite(terms.spread), terms.spread, 0)
    average = known(terms.centre) + known.quadratic @ spread**2
    linear = known.linear + 2 * known.quadratic * terms.centre
    quadratic, effort = known.quadratic.copy(), []
    if count := terms.efforts:
        # Effort takes what the actions' standardised squares have in common.
        per_unit = terms.per_user_unit[len(spread) : 2 * len(spread)][-count:]
        common = np.mean(2 * quadratic[-count:] * spread[-count:] ** 2)
        quadratic[-count:] -= common * per_unit
        effort = [common * count**0.5]
    return np.concatenate([linear, quadratic, effort, [average]])
