"""The starter code's MATLAB functions, seen as the Python ones. `call` is a function in Octave."""

import math

from lab_common.arrays import Array
from lab_common.checking.verdicts import Conventions, Theirs
from lab_rica.checking import cost, whitening
from lab_rica.checking.layouts import COLUMNS


def check_zca2(call: Theirs) -> Conventions:
    return whitening.check_in_layout(lambda x: call(x, outputs=1)[0], COLUMNS)


def check_soft_ica_cost(call: Theirs) -> Conventions:
    def soft_ica_cost(W: Array, x: Array, lam: float, epsilon: float) -> tuple[Array, Array]:
        sizes = dict(numFeatures=len(W), n=len(x), m=x.shape[1], patchWidth=math.isqrt(len(x)))
        params = {name: float(size) for name, size in sizes.items()}  # MATLAB's integers round.
        params |= {"lambda": lam, "epsilon": epsilon}
        theta = W.reshape(-1, 1, order="F")  # W(:) goes column by column.
        value, grad = call(theta, x, params, outputs=2)
        is_flat = grad.squeeze().shape == (W.size,)
        return value, grad.reshape(W.shape, order="F") if is_flat else grad

    return cost.check_in_layout(soft_ica_cost, COLUMNS)
