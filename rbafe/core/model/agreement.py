"""When two ways of scoring agree. Rounding can flip a hard spike now and then, so not every answer need be close."""

from collections.abc import Sequence

import numpy as np

CLOSE, FARTHEST = 1e-3, 0.02


def close_share(gaps: Sequence[float]) -> float:
    return float(np.mean(np.less_equal(gaps, CLOSE)))


def agree(gaps: Sequence[float], *, share: float = 0.95) -> bool:
    return close_share(gaps) >= share and bool(np.max(gaps) <= FARTHEST)
