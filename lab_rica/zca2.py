"""Step 0b: ZCA whitening. Patches are rows here; the handout has them as columns."""

import numpy as np

from lab_rica.patches import Array


def zca2(patches: Array, epsilon: float = 1e-4) -> tuple[Array, Array]:
    """Whiten patches (n, pixels). Returns patches @ whitening, and whitening (pixels, pixels).

    whitening = U diag(1 / sqrt(s + epsilon)) U',  where  U diag(s) U' = patches' patches / n.
    """
    # In float64, which small eigenvalues need, and a block at a time, to spare memory.
    blocks = (patches[i : i + 10_000].astype(np.float64) for i in range(0, len(patches), 10_000))
    s, U = np.linalg.eigh(sum(x.T @ x for x in blocks) / len(patches))
    s = np.maximum(s, 0)  # Rounding can leave a zero eigenvalue slightly negative.
    whitening = (U / np.sqrt(s + epsilon)) @ U.T
    return patches @ whitening.astype(np.result_type(patches, np.float32)), whitening
