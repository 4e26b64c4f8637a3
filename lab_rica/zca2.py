"""Step 0b: ZCA whitening. Patches are rows here; the handout has them as columns."""

import numpy as np

from lab_common.arrays import Array
from lab_rica.scatter import scatter_matrix


def zca2(patches: Array, epsilon: float = 1e-4) -> tuple[Array, Array]:
    """Whiten patches (n, pixels). Returns patches @ whitening, and whitening (pixels, pixels).

    whitening = U diag(1 / sqrt(s + epsilon)) U',  where  U diag(s) U' = patches' patches / n.

    No mean is subtracted: that would turn every blank patch into the same non-zero vector, and a
    filter would be spent on it.
    """
    s, U = np.linalg.eigh(scatter_matrix(patches) / len(patches))
    s = np.maximum(s, 0)  # Rounding can leave a zero eigenvalue slightly negative.
    whitening = (U / np.sqrt(s + epsilon)) @ U.T
    return patches @ whitening.astype(np.result_type(patches, np.float32)), whitening
