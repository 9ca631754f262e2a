"""The numbered MuJoCo worlds: a body with a drawn reward, and for most a shipped expert."""

import json
from dataclasses import asdict, dataclass

from experiments.tasks.data.experts import SHIPPED
from experiments.tasks.rewards.distribution import body_of, draw_reward
from experiments.tasks.simulation.simulator import Simulator
from qvirl import InputError
from qvirl.support.errors import require_count

REPORTED_WORLDS = range(20)
TUNING_WORLDS = range(100, 110)


@dataclass(frozen=True)
class World(Simulator):
    """`env=world`. A shipped world's reward is read from its expert's card, so it never changes."""

    world: int = 0

    def __post_init__(self) -> None:
        super().__post_init__()
        require_count(0, world=self.world)
        if self.id != f"world{self.world}" or self.reward is not None:
            raise InputError(
                "a world's number, env.world, decides its body and its reward. For a reward of "
                "your own, choose a body, as in env=hopper, and give +env.reward"
            )
        card = SHIPPED / self.id / "1" / "card.json"
        if card.exists():
            reward = json.loads(card.read_bytes())["reward"]
        else:
            reward = [asdict(term) for term in draw_reward(self.world)]
        object.__setattr__(self, "reward", reward)

    @classmethod
    def numbered(cls, world: int) -> "World":
        return cls(f"world{world}", {}, world=world)

    @property
    def gymnasium_id(self) -> str:
        return body_of(self.world).id

    @property
    def has_users_reward(self) -> bool:
        return False
