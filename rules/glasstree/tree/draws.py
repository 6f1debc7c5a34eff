"""The streams of chance."""

from enum import IntEnum

import numpy as np


class Draw(IntEnum):
    """Each use of chance has its own stream, so that adding or dropping one changes no other."""

    HOLD_BACK = 1
    FOLDS = 2
    BOOTSTRAPS = 3
    GUIDANCE = 4
    LEAKS = 5
    DRIFT = 6

    def stream(self, seed: int) -> np.random.Generator:
        return np.random.default_rng([self.value, seed])
