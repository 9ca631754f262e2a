"""Draws of the two goals' worths, scored against the exact posterior, and references for them."""

import numpy as np
from jaxtyping import Float
from scipy import interpolate, optimize, stats

from experiments.evaluation.statistics import Metrics
from experiments.tasks.worlds import two_goals as world
from experiments.tasks.worlds.two_goals import Worths

DRAWS, DIRECTIONS = 4000, 36


def score(draws: Worths, exact: Float[np.ndarray, " points"]) -> Metrics:
    """`sliced_w1` is in prior sds. `plausible_share` counts draws in the exact 95% region."""
    points, angles = world.grid(), np.linspace(0, np.pi, DIRECTIONS, endpoint=False)
    distances = [
        stats.wasserstein_distance(draws @ direction, points @ direction, v_weights=exact)
        for direction in np.column_stack([np.cos(angles), np.sin(angles)])
    ]
    ranked = np.sort(exact)[::-1]
    plausible = (exact >= ranked[np.searchsorted(ranked.cumsum(), 0.95)]).reshape(
        len(world.WORTHS), -1
    )
    cells = np.abs(draws[..., None] - world.WORTHS).argmin(-1)
    return {
        "sliced_w1": float(np.mean(distances)),
        "plausible_share": float(plausible[*cells.T].mean()),
        "lesser_goal_share": float(0.5 - abs(np.mean(draws[:, 1] > draws[:, 0]) - 0.5)),
    }


def reference_draws(
    exact: Float[np.ndarray, " points"], rng: np.random.Generator
) -> dict[str, Worths]:
    """Draws of the exact posterior, of two Gaussians that were fitted to it, and of the prior."""
    half = (world.WORTHS[1] - world.WORTHS[0]) / 2
    draws = rng.choice(world.grid(), DRAWS, p=exact) + rng.uniform(-half, half, (DRAWS, 2))
    return {
        "exact": draws,
        "matched_gaussian": rng.multivariate_normal(draws.mean(0), np.cov(draws.T), DRAWS),
        "best_elbo_gaussian": _variational(exact, rng),
        "prior": rng.standard_normal((DRAWS, 2)),
    }


def _variational(exact: Float[np.ndarray, " points"], rng: np.random.Generator) -> Worths:
    """Draws of the Gaussian with the highest ELBO: QVIRL's answer, if its Q were exact."""
    table = np.log(exact + 1e-300).reshape(len(world.WORTHS), -1)
    log_density = interpolate.RectBivariateSpline(world.WORTHS, world.WORTHS, table)
    noise = rng.standard_normal((DRAWS, 2))

    def draws(x: Float[np.ndarray, " 5"]) -> Worths:
        return x[:2] + noise @ np.array([[np.exp(x[2]), x[4]], [0, np.exp(x[3])]])

    start = np.array([*world.grid()[exact.argmax()], -2, -2, 0])
    best = optimize.minimize(lambda x: -log_density.ev(*draws(x).T).mean() - x[2] - x[3], start)
    return draws(best.x)
