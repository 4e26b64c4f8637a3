"""Wrong: reconstruction is averaged over patches but sparsity summed, in cost and gradient."""

import numpy as np


def soft_ica_cost(W, patches, lam, epsilon):
    features = patches.dot(W.T)
    diff = features.dot(W) - patches
    penalty = np.sqrt(features**2 + epsilon)
    cost = lam * penalty.sum() + 0.5 * np.mean(np.sum(diff**2, axis=1))
    grad_recon = (W.dot(diff.T).dot(patches) + features.T.dot(diff)) / len(patches)
    grad_sparse = lam * (features / penalty).T.dot(patches)
    return cost, grad_recon + grad_sparse
