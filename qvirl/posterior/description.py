"""What the expert wants, in words, with any reason to distrust the answer."""

import html
from collections.abc import Iterator

import numpy as np
import pandas as pd

from qvirl.cloning.peaks import ALARM
from qvirl.posterior.posterior import Posterior
from qvirl.posterior.slices import DRAWS, coordinate_names, leading_coordinates, steps_along
from qvirl.posterior.summary import SMOOTH_PART
from qvirl.reward.terms import ALIVE, EFFORT, Terms

LEVEL = 0.9
MOST_COORDINATES, MOST_FEATURES = 4, 8
# A coordinate is left out if it moves the reward by less than this share of what the first does.
NEGLIGIBLE = 0.15
# Two draws of a reward that the data have not settled correlate by less than this.
UNSETTLED = 0.5
UNLIKELY = 0.25
# What a positive weight asks for, and a negative one.
STANDING_WISHES = {
    EFFORT: ("More effort", "Less effort"),
    ALIVE: ("To stay alive", "To end the episode"),
}


def describe(posterior: Posterior) -> str:
    table = posterior.summary(LEVEL)
    lines = [*_wants(posterior, table), *_narrowing(posterior)]
    if cautions := list(_cautions(posterior, table)):
        lines += ["Take care:", *(f"  {caution}" for caution in cautions)]
    return "\n".join(lines)


def as_html(posterior: Posterior) -> str:
    return f'<pre style="white-space: pre-wrap">{html.escape(describe(posterior))}</pre>'


def _wants(posterior: Posterior, table: pd.DataFrame) -> Iterator[str]:
    named, names = posterior.rewards.basis.named, coordinate_names(posterior)
    if named is None:
        leading = ", ".join(names[i] for i in leading_coordinates(posterior)[:MOST_COORDINATES])
        yield "The reward is a Gaussian process, with no named terms."
        if leading:
            yield f"Its mean varies most with: {leading}."
    elif isinstance(named.features, Terms):
        if wishes := list(_wishes(posterior, table)):
            yield f"What the expert wants (weights with {LEVEL:.0%} intervals):"
            yield from (f"  {wish}" for wish in wishes)
        else:
            yield "No term of the reward stands out."
    else:
        yield f"The weights of your features (with {LEVEL:.0%} intervals):"
        for name, row in table.head(MOST_FEATURES).iterrows():
            verdict = "rewarded" if row.low > 0 else "penalised" if row.high < 0 else "sign unclear"
            yield f"  {name}: {_weight(row)}, {verdict if row.sd else 'fixed'}"
        if len(table) > MOST_FEATURES:
            yield f"  summary() has {len(table) - MOST_FEATURES} more."


def _wishes(posterior: Posterior, table: pd.DataFrame) -> Iterator[str]:
    """One line for each leading coordinate, which reads its linear and squared terms together."""
    basis = posterior.rewards.basis
    assert basis.named is not None
    names, size = basis.named.names or (), basis.inputs.shape[1]
    effects = table["effect"].reindex(names).fillna(0).to_numpy()
    effects = np.hypot(effects[:size], effects[size : 2 * size])
    draws = posterior.rewards.weights.sample(np.random.default_rng(0), DRAWS)
    for column in np.argsort(-effects, kind="stable")[:MOST_COORDINATES]:
        if effects[column] <= NEGLIGIBLE * effects.max():
            break
        name, own = names[column], [column, size + column]
        z = steps_along(posterior, column) if column < len(coordinate_names(posterior)) else None
        if z is None:  # A discrete action is taken or not.
            z = np.tile(basis.inputs[0], (2, 1))
            z[:, column] = 0, 1
        wish, chance = _shape(name, z[:, column], draws[:, own] @ basis.at(z)[:, own].T)
        rows = table.loc[[names[i] for i in own]]
        rows = rows[rows["effect"] > NEGLIGIBLE * rows["effect"].max()]
        weights = "; ".join(f"{term} {_weight(row)}" for term, row in rows.iterrows())
        if chance >= 0.5:
            yield f"{wish}, with probability {chance:.2f}. Weight of {weights}"
        elif chance >= UNLIKELY:
            yield f"Perhaps {wish[0].lower()}{wish[1:]}, with probability only {chance:.2f}"
    for name in names[2 * size :]:
        if (row := table.loc[name]).low > 0 or row.high < 0:
            yield f"{STANDING_WISHES[name][int(row.high < 0)]}. Weight of {name} {_weight(row)}"


def _shape(name: str, values: np.ndarray, curves: np.ndarray) -> tuple[str, float]:
    """The commonest shape among draws of the reward along a coordinate, and its share of them.

    A turn in the outer sixths of the range is not told apart from none.
    """
    margin, present = len(values) // 6, np.ptp(curves, axis=1) > 0
    best, worst = curves.argmax(1), curves.argmin(1)
    peak, dip = ((margin < i) & (i < len(values) - 1 - margin) for i in (best, worst))
    sloped, rising = present & ~peak & ~dip, curves[:, -1] > curves[:, 0]
    shapes = {"near": peak, "away from": dip, "More": sloped & rising, "Less": sloped & ~rising}
    shape = max(shapes, key=lambda each: shapes[each].sum())
    chance = float(shapes[shape].mean())
    if len(values) == 2:
        return f"{'Steps' if shape == 'More' else 'No steps'} at which {name}", chance
    if shape in ("More", "Less") or chance == 0:
        return f"{shape if chance else 'Some'} {name}", chance
    turn = np.median(values[(best if shape == "near" else worst)[shapes[shape]]])
    # No finer than the grid on which it was found.
    digits = max(0, -int(np.floor(np.log10(values[1] - values[0]))))
    return f"To hold {name} {shape} {turn:z.{digits}f}", chance


def _weight(row: pd.Series) -> str:
    return f"{row['mean']:z.3g} ({row['low']:z.3g} to {row['high']:z.3g})"


def _narrowing(posterior: Posterior) -> Iterator[str]:
    if "draw_agreement" in (found := posterior.diagnostics):
        yield (
            f"The reward's posterior sd is {found['posterior_to_prior_sd']:.0%} of the prior's, "
            f"and two draws of it correlate by {found['draw_agreement']:.2f}."
        )


def _cautions(posterior: Posterior, table: pd.DataFrame) -> Iterator[str]:
    found = posterior.diagnostics
    solved = "bellman_error" in found
    if found.get("draw_agreement", 1) < UNSETTLED:
        yield "The posterior is near its prior: these data have not settled the reward."
    if found.get("comparisons") == 0:
        yield "No auxiliary episodes were compared with the expert's, so " + (
            "the reward rests on its actions alone."
            if solved
            else "nothing informs the reward. Give env, or aux that holds whole episodes."
        )
    if (peaks := found.get("posterior_peaks", 1)) > 1:
        yield f"The posterior has {peaks:.0f} peaks, and its mean may lie between them. Use draws."
    if found.get("two_peak_evidence", 0) > ALARM:
        yield "In some states the expert does one of two things. Fit with components=2."
    effects = table["effect"].dropna()
    if SMOOTH_PART in effects and len(effects) > 1 and effects.index[0] == SMOOTH_PART:
        yield "The smooth part outweighs every term, so the terms tell only part. Plot a map."
    if posterior.log_evidence is not None:
        scale = (
            f"is measured against the expert's noise, with beta = {posterior.beta:.3g}"
            if solved
            else "is a convention, since the expert's actions did not inform it"
        )
        yield f"The reward's scale {scale}. Signs and ratios of weights do not depend on it."
