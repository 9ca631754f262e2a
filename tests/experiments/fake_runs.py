"""Run folders with chosen numbers in them, and no models."""

import hashlib

import pandas as pd
from omegaconf import OmegaConf

from experiments.runs.folder import RunFolder, write_record

PROVENANCE = {
    **{"git_commit": None, "git_dirty": None, "device": "cpu", "platform": "any"},
    **{"code_hash": "c0de", "versions": {"jax": "0"}, "started": "2026-01-01T00:00:00+00:00"},
}


def write_run(root, method, seed, score, task="A-v0", size=1, inputs="1" * 10, extra=(), **metrics):
    """A `score` of None is a failure. `extra` are further settings, as dotted names and values."""
    config = OmegaConf.create(
        {
            "_target_": "job",
            "seed": seed,
            "method": {"name": method, "gamma": 0.95},
            "env": {"id": task},
            "demos": {"path": None, "trajectories": size, "transitions": None, "noise": 0.1},
        }
    )
    for key, value in dict(extra).items():
        OmegaConf.update(config, key, value, force_add=True)
    name = hashlib.sha256(f"{config} {inputs} {score}".encode()).hexdigest()
    folder = RunFolder(root / name[:12])
    folder.path.mkdir(parents=True)
    folder.write_config(config)
    record = {"method": method, "env": task, "seed": seed}
    record["provenance"] = PROVENANCE | {"inputs_hash": inputs, "command": f"qvirl fit {method}"}
    record["provenance"]["started"] = metrics.pop("started", PROVENANCE["started"])
    if score is None:
        record |= {"status": "failed", "error": f"{method} broke", "metrics": {"return": None}}
    else:
        usual = ("normalized_return", "log_likelihood", "reward_spearman_segments")
        controls = {"clone_spearman_segments": 0.5, "constant_spearman_segments": 0.0}
        values = dict.fromkeys(usual, score) | controls | {"fit_seconds": 10 + seed}
        record |= {"status": "finished", "metrics": values | metrics}
        for step in 100, 200, 300:
            folder.append_history(
                {"phase": "fit", "step": step, "seconds": 0, "loss": score / step}
            )
        curve = {
            "quantity": "best action",
            "level": [0.5, 0.9],
            "coverage": [0.2, 0.6 + seed / 100],
        }
        folder.write_tables({"calibration": pd.DataFrame(curve)})
    write_record(folder.result, record)
    return folder


def write_pool_run(root, method, seed, score, task, terms=None):
    """A run that was judged on a pool. A `task` that is a number is a world."""
    world = isinstance(task, int)
    kinds = "spearman_segments", "spearman_episodes"
    metrics = dict.fromkeys(["reward_spearman_segments", "clone_spearman_segments"])
    for name, value in {"reward": score, "clone": 0.3, "elapsed": 0.1}.items():
        metrics |= {f"pool_{name}_{kind}": value for kind in kinds}
    metrics |= {"pool_constant_spearman_segments": 0.0, "pool_constant_spearman_episodes": 0.6}
    metrics |= {"pool_reward_coverage": 0.88, "pool_pairs_ordered": 0.7, "pool_pairs_right": 0.97}
    metrics |= {"leading_term_true": float(score > 0.5), "best_action_coverage": 0.9}
    name, extra = (f"world{task}", {"env.world": task}) if world else (task, {})
    folder = write_run(root, method, seed, score, name, extra=extra, **metrics)
    if terms is not None:
        table = pd.DataFrame({"term": list(terms), "mean": list(terms.values()), "sd": 0.1})
        table = table.assign(low=table["mean"] - 0.2, high=table["mean"] + 0.2)
        folder.write_tables({"terms": table.assign(true=table["mean"].round()) if world else table})
    return folder
