"""Wrong: ZCA divides by the eigenvalues, with no square root."""

import numpy as np


def zca2(patches, epsilon=1e-4):
    centred = patches - patches.mean(axis=0)
    eigenvalues, E = np.linalg.eigh(np.cov(centred.T, bias=True))
    whitening = (E / (eigenvalues + epsilon)) @ E.T
    return centred @ whitening, whitening
