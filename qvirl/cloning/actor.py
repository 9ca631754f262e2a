"""A clone as a policy in the user's units, whatever its kind of action."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from jaxtyping import Array, Float

from qvirl.data.units import Units
from qvirl.q.q_network import AnyQNetwork, DiscreteQNetwork
from qvirl.storage import storable
from qvirl.support.compilation import compiled


@storable("cloned_actor")
@dataclass(frozen=True, eq=False)
class ClonedActor:
    units: Units
    network: AnyQNetwork

    def act(self, observations: Any) -> np.ndarray:
        follow = self.units.choose if isinstance(self.network, DiscreteQNetwork) else self.units.act
        return follow(lambda states: np.asarray(_locations(self.network, states)), observations)


@compiled
def _locations(network: AnyQNetwork, states: Float[np.ndarray, "n obs"]) -> Float[Array, "n act"]:
    return network.locations(states)
