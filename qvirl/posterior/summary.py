"""The reward's terms as a table."""

import numpy as np
import pandas as pd

from qvirl.posterior.reward import RewardPosterior

SMOOTH_PART = "smooth part"


def summarise(rewards: RewardPosterior, level: float) -> pd.DataFrame:
    basis, weights = rewards.basis, rewards.named()
    features, count = basis.at(basis.inputs)[:, :-1], basis.named_count
    low, high = weights.interval(level)
    table = pd.DataFrame(
        {"mean": weights.mean, "sd": weights.sd, "low": low, "high": high},
        index=pd.Index(weights.names, name="term"),
    ).assign(probability=1.0, effect=np.nan)
    if basis.named is not None:
        table["probability"] = np.mean(
            rewards.weights.sample(np.random.default_rng(0), 2000)[:, :count] != 0, 0
        )
        if len(features):
            sizes = basis.named.mean + basis.named.sd * rewards.weights.mean[:count]
            spreads = basis.named.features_at(basis.inputs, basis.observation_dim).std(0)
            table["effect"] = np.abs(sizes) * spreads
    if basis.smooth is not None and len(features):
        table.loc[SMOOTH_PART, "effect"] = np.std(
            features[:, count:] @ rewards.weights.mean[count:]
        )
    return table.sort_values("effect", ascending=False, kind="stable")
