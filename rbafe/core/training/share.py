"""How much of the answer the linear path should give, judged on speakers whom neither it nor the network has learnt."""

import numpy as np
from scipy.special import softmax
from sklearn.utils.class_weight import compute_sample_weight

from rbafe.core.model.linear import losses_of

SHARES = np.linspace(0.025, 0.975, 20)


def fit_share(network: np.ndarray, linear: np.ndarray, targets: np.ndarray, speakers: np.ndarray) -> float:
    """The share's posterior mean, from each recording's logits or score.

    The best share on a few speakers is mostly luck. So each speaker counts as one observation, and a Beta(2, 2) prior
    keeps the share near a half until they say otherwise.
    """
    is_score, count = network.shape[1] == 1, len(np.unique(speakers))
    by_class = compute_sample_weight(None if is_score else "balanced", targets)
    each = [losses_of((1 - share) * network + share * linear, targets) for share in SHARES]
    losses = np.average(each, axis=1, weights=by_class * compute_sample_weight("balanced", speakers))
    log_likelihoods = -count * (np.log(losses + 1e-12) / 2 if is_score else losses)
    return round(float(SHARES @ softmax(log_likelihoods + np.log(SHARES * (1 - SHARES)))), 3)
