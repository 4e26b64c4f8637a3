"""Wrong: ZCA does not rotate back, so it is PCA whitening."""

import numpy as np
from scipy.linalg import svd


def zca2(patches, epsilon=1e-4):
    m = patches.shape[1]
    U, S, _ = svd(np.dot(patches, patches.T) / m)
    V = np.dot(np.diag(1 / np.sqrt(S + epsilon)), U.T)
    return np.dot(V, patches), V
