"""`qvirl worlds`: fit generated worlds, given only their prior, beta and gamma."""

from tqdm.auto import trange

from experiments.cli.commands.summary import describe
from experiments.tasks.worlds.kinds import WorldKind
from experiments.tasks.worlds.scoring import fit_and_score
from qvirl.support.errors import require_count


def main(kind: str, count: int, episodes: int, features: str) -> None:
    require_count(count=count)
    results = []
    for seed in trange(count, desc="worlds", disable=None):
        world = WorldKind(kind, episodes).generate(seed)
        metrics = fit_and_score(world, seed=seed, features=features)
        results.append({"seed": seed, "status": "finished", "metrics": metrics})
    print(describe(results))
