"""The RBM's peers, and our own call in the same form. All use float32 and train for `epochs`."""

import numpy as np
import torch
from sklearn.neural_network import BernoulliRBM

from lab_common.arrays import Array
from lab_rbm import api


def scikit_learn(images: Array, nhidden: int, batch_size: int, rate: float, epochs: int) -> None:
    BernoulliRBM(
        nhidden, learning_rate=rate, batch_size=batch_size, n_iter=epochs, random_state=0
    ).fit(images)


def plain_torch(images: Array, nhidden: int, batch_size: int, rate: float, epochs: int) -> None:
    """The handout's CD-1. Comparing with torch.rand is faster than torch.bernoulli."""

    def sample(p: torch.Tensor) -> torch.Tensor:
        return torch.rand_like(p).lt_(p)

    data = torch.from_numpy(images)
    n, nvisible = data.shape
    M = 0.01 * torch.randn(nvisible, nhidden)
    visible_bias, hidden_bias = torch.zeros(nvisible), torch.zeros(nhidden)
    errors = np.zeros(epochs)
    with torch.inference_mode():
        for epoch in range(epochs):
            for batch in (data if batch_size == n else data[torch.randperm(n)]).split(batch_size):
                v0 = sample(batch)
                p_h0 = torch.addmm(hidden_bias, v0, M).sigmoid_()
                v1 = sample(torch.addmm(visible_bias, sample(p_h0), M.T).sigmoid_())
                p_h1 = torch.addmm(hidden_bias, v1, M).sigmoid_()
                step = rate / len(batch)
                M.addmm_(v0.T, p_h0, alpha=step).addmm_(v1.T, p_h1, alpha=-step)
                difference = v0.sub_(v1)
                visible_bias.add_(difference.sum(0), alpha=step)
                hidden_bias.add_((p_h0 - p_h1).sum(0), alpha=step)
                errors[epoch] += difference.abs_().sum().item() / nvisible


def ours(images: Array, nhidden: int, batch_size: int, rate: float, epochs: int) -> None:
    api.fit(images, nhidden=nhidden, batch_size=batch_size, learning_rate=rate, maxepoch=epochs)
