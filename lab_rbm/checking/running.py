"""Running the lab with a student's cd_k, adapted to the lab's conventions."""

from collections.abc import Mapping
from unittest.mock import patch

import numpy as np
from numpy.random import Generator

from lab_common.arrays import Array
from lab_common.checking.verdicts import Conventions, Theirs
from lab_common.errors import InputError
from lab_common.running.console import say
from lab_rbm.cd_k import gibbs_step, total_error
from lab_rbm.checking.cd import call_cd_k
from lab_rbm.model import RBM, p_hidden
from lab_rbm.units import sample


def run_lab(right: Mapping[str, tuple[Theirs, Conventions]]) -> None:
    from lab_rbm import rbm as lab  # Only now: SciPy is slow to import.

    part = "CD-1" if lab.k == 1 else "CD-k"
    if part not in right:
        raise InputError(f"rbm.py has k = {lab.k}, and this solution is right only for k = 1")
    say("Running the lab with your cd_k.")
    with patch.object(lab, "cd_k", as_labs_cd_k(*right[part])):
        lab.main()


def as_labs_cd_k(cd_k: Theirs, conventions: Conventions) -> Theirs:
    def adapted(rbm: RBM, block: Array, k: int, rng: Generator) -> tuple[RBM, float]:
        v0 = sample(block, rng)
        count = len(v0) if conventions.mean else 1
        deltas = (
            count * np.asarray(delta, part.dtype).reshape(part.shape)
            for delta, part in zip(call_cd_k(cd_k, rbm, v0, k, rng), rbm, strict=True)
        )
        _, v1, _ = gibbs_step(rbm, p_hidden(rbm, v0), rng)  # Theirs gives no reconstruction.
        return RBM(*deltas), total_error(v0, v1)

    return adapted
