"""The kinds of world, by name."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial

from experiments.tasks.worlds.choice import choice_world
from experiments.tasks.worlds.gaussian_process import gp_world
from experiments.tasks.worlds.linear_quadratic import lq_world
from experiments.tasks.worlds.obstacle import obstacle_world
from experiments.tasks.worlds.world import World
from qvirl.support.errors import require_choice, require_count

# As large as the move that a typical action makes.
NOISE = 0.2
GENERATORS: dict[str, Callable[[int, int], World]] = {
    "gp": gp_world,
    "noisy": partial(gp_world, noise=NOISE),
    "lq": lq_world,
    "choice": choice_world,
    "obstacle": obstacle_world,
}


@dataclass(frozen=True)
class WorldKind:
    id: str
    episodes: int

    def __post_init__(self) -> None:
        require_choice("id", self.id, GENERATORS)
        require_count(0, episodes=self.episodes)

    def generate(self, seed: int) -> World:
        require_count(0, seed=seed)
        return GENERATORS[self.id](seed, self.episodes)
