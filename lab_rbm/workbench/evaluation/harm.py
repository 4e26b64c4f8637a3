"""Whether training left a model worse than it found it.

Total error cannot tell: a model that turns every pixel off has a low one.
"""

import math

import numpy as np

from lab_common.arrays import Array
from lab_rbm.model import RBM, p_hidden
from lab_rbm.workbench.evaluation.likelihood import (
    QUICK_EXACT_UNITS,
    binarise_for_scoring,
    log_p_star,
)
from lab_rbm.workbench.evaluation.partition import QUICK_CHAINS, quick_log_z
from lab_rbm.workbench.models.log_sums import softplus
from lab_rbm.workbench.models.mixture import fit_mixture

ROWS = 250  # Both models are judged on the same rows, so few are needed.
AIS_STEPS = 1000
NOISE = 0.01  # A model must be worse by more than this share.


def got_worse(
    start: RBM, end: RBM, images: Array, was_trained: bool = False, budget: float = math.inf
) -> bool:
    """Small models, and those that were trained before, are judged by likelihood, if that takes no
    more Gibbs steps of one row than `budget`. Others are judged by their reconstructions.
    """
    v = binarise_for_scoring(images[:: math.ceil(len(images) / ROWS)]).astype(np.float32)
    units = min(start.M.shape)
    if units <= QUICK_EXACT_UNITS:
        by_likelihood = 2 * 2**units <= budget
    else:
        by_likelihood = was_trained and budget >= 4 * QUICK_CHAINS * AIS_STEPS
    quality = _log_likelihood if by_likelihood else _reconstruction_score
    return not quality(end, v) >= (1 + NOISE) * quality(start, v)  # Both are negative, or NaN.


def _log_likelihood(rbm: RBM, v: Array) -> float:
    return float(log_p_star(rbm, v).mean()) - quick_log_z(rbm, fit_mixture(v), AIS_STEPS).value


def _reconstruction_score(rbm: RBM, v: Array) -> float:
    """The mean log-probability that a row's reconstruction gives the row."""
    activation = p_hidden(rbm, v) @ rbm.M.T + rbm.visible_bias
    return -float(softplus((1 - 2 * v) * activation).sum(axis=1).mean())
