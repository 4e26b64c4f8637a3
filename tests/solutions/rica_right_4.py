"""Right: cost only, columns, float32, backpropagation through layer classes, no projection."""

import numpy as np


class Linear:
    def __init__(self, weight):
        self.weight = weight

    def forward(self, x):
        self.x = x
        return self.weight @ x

    def backward(self, delta):
        self.grad = delta @ self.x.T
        return self.weight.T @ delta


def soft_ica_cost(W, patches, lam, epsilon):
    W = np.asarray(W, dtype=np.float32)
    x = np.asarray(patches, dtype=np.float32)
    lam, epsilon = np.float32(lam), np.float32(epsilon)
    encoder, decoder = Linear(W), Linear(W.T)

    z = encoder.forward(x)
    delta = decoder.forward(z) - x
    smooth = np.sqrt(np.square(z) + epsilon)
    loss = lam * smooth.sum() + np.square(delta).sum() / 2

    encoder.backward(decoder.backward(delta) + lam * z / smooth)
    return loss, encoder.grad + decoder.grad.T
