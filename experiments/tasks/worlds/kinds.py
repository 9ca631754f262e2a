"""The kinds of world, by name."""

from dataclasses import dataclass

from experiments.tasks.worlds.choice import choice_world
from experiments.tasks.worlds.gaussian_process import gp_world
from experiments.tasks.worlds.linear_quadratic import lq_world
from experiments.tasks.worlds.world import World
from qvirl.support.errors import require_choice, require_count

GENERATORS = {"gp": gp_world, "lq": lq_world, "choice": choice_world}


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
