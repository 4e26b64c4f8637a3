"""The RBM's peers, in float32. Each trains on one array of images after another, and yields its
model after each.
"""

from collections.abc import Iterable, Iterator

import numpy as np
import torch
from sklearn import config_context
from sklearn.neural_network import BernoulliRBM

from lab_common.arrays import Array
from lab_rbm.model import RBM


def scikit_learn(
    epochs: Iterable[Array], nhidden: int, batch_size: int, rate: float
) -> Iterator[RBM]:
    peer = BernoulliRBM(nhidden, learning_rate=rate, batch_size=batch_size, random_state=0)
    for images in epochs:
        with config_context(assume_finite=True, skip_parameter_validation=True):
            for first in range(0, len(images), batch_size):
                peer.partial_fit(images[first : first + batch_size])
        parameters = peer.components_.T, peer.intercept_visible_, peer.intercept_hidden_
        yield RBM(*(np.array(p, np.float32, order="C") for p in parameters))


def plain_torch(
    epochs: Iterable[Array], nhidden: int, batch_size: int, rate: float, persistent: bool = False
) -> Iterator[RBM]:
    """The handout's CD-1, or the same with chains that persist from one batch to the next."""

    def sample(p: torch.Tensor) -> torch.Tensor:  # This is faster than torch.bernoulli.
        return torch.rand_like(p).lt_(p)

    M = 0.01 * torch.randn(784, nhidden)
    visible_bias, hidden_bias, error = torch.zeros(784), torch.zeros(nhidden), 0.0
    p_h1 = torch.zeros(batch_size, nhidden)
    for images in epochs:
        data, n = torch.from_numpy(images), len(images)
        for batch in (data if batch_size == n else data[torch.randperm(n)]).split(batch_size):
            v0 = sample(batch)
            p_h0 = torch.addmm(hidden_bias, v0, M).sigmoid_()
            h = sample(p_h1 if persistent else p_h0)
            v1 = sample(torch.addmm(visible_bias, h, M.T).sigmoid_())
            p_h1 = torch.addmm(hidden_bias, v1, M).sigmoid_()
            step = rate / len(batch)
            M.addmm_(v0.T, p_h0, alpha=step).addmm_(v1.T, p_h1, alpha=-step)
            difference = v0.sub_(v1)
            visible_bias.add_(difference.sum(0), alpha=step)
            hidden_bias.add_((p_h0 - p_h1).sum(0), alpha=step)
            error += difference.abs_().sum().item() / len(M)
        yield RBM(*(p.numpy().copy() for p in (M, visible_bias, hidden_bias)))
