"""Right: rows, einsum, centring with np.cov (n - 1) and eigh, no projection."""

import numpy as np


def zca2(patches, epsilon=1e-4):
    values, vectors = np.linalg.eigh(np.cov(patches, rowvar=False))
    whitening = np.einsum("ik,k,jk->ij", vectors, (values + epsilon) ** -0.5, vectors)
    return np.einsum("ni,ij->nj", patches - patches.mean(axis=0), whitening), whitening


def soft_ica_cost(W, patches, lam, epsilon):
    code = np.einsum("fp,np->nf", W, patches)
    residual = np.einsum("fp,nf->np", W, code) - patches
    soft_abs = np.hypot(code, np.sqrt(epsilon))
    cost = lam * soft_abs.sum() + np.einsum("np,np->", residual, residual) / 2
    d_code = np.einsum("fp,np->nf", W, residual) + lam * code / soft_abs
    grad = np.einsum("nf,np->fp", d_code, patches) + np.einsum("nf,np->fp", code, residual)
    return float(cost), grad
