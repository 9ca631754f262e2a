"""A run's seed is split into streams, so that no stage's randomness depends on another's."""

from enum import IntEnum

import numpy as np


class Stream(IntEnum):
    DEMONSTRATIONS = 0
    HELD_OUT = 1
    SUBSET = 2
    RETURN = 4
    RANDOM_RETURN = 5
    NOISY_EXPERT = 6
    OTHER_BEHAVIOUR = 7
    PROBES = 8
    QUERIES = 9

    def generator(self, seed: int) -> np.random.Generator:
        return np.random.default_rng([seed, self])
