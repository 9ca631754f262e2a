"""`qvirl worlds`: fit generated worlds, given only their prior, beta and gamma."""

from tqdm.auto import trange

from experiments.commands.summary import describe
from experiments.worlds.gaussian_process import gp_world
from experiments.worlds.linear_quadratic import lq_world
from experiments.worlds.scoring import fit_and_score
from qvirl import Elbo
from qvirl.errors import require_count

WORLDS = {"gp": gp_world, "lq": lq_world}


def main(kind: str, count: int, episodes: int, features: str, state_value: str) -> None:
    require_count(count=count)
    require_count(0, episodes=episodes)
    results = []
    for seed in trange(count, desc="worlds", disable=None):
        world = WORLDS[kind](seed, episodes)
        metrics = fit_and_score(world, seed=seed, features=features, elbo=Elbo(state_value))
        results.append({"seed": seed, "status": "finished", "metrics": metrics})
    print(describe(results))
