"""Wrong: the reconstruction gradient keeps the factor of 2 although the cost is halved."""

import numpy as np


def soft_ica_cost(W, patches, lam, epsilon):
    h = np.einsum("fp,np->nf", W, patches)
    r = np.einsum("nf,fp->np", h, W) - patches
    s = np.sqrt(h * h + epsilon)
    grad = np.einsum("fq,nq,np->fp", W, 2 * r, patches)
    grad += 2 * np.einsum("nf,np->fp", h, r)
    grad += lam * np.einsum("nf,np->fp", h / s, patches)
    return lam * s.sum() + 0.5 * (r * r).sum(), grad
