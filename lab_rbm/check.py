"""Check solutions to the RBM lab, and learn the likely causes if one is wrong.

  cd_k(M, visible_bias, hidden_bias, v0, k, rng) -> (delta_M, delta_visible, delta_hidden)

M is (visible, hidden), v0 is binary with an image to a row, and rng is a NumPy Generator. Each
delta is <.>_0 - <.>_k, as a sum or a mean over the images, from samples or from probabilities.
The signature of the lab's own cd_k, which the starter has, is accepted too.

CD-1 decides the exit status. CD-k is the bonus, and gets a verdict of its own.
"""

import sys
from collections.abc import Sequence
from functools import partial
from pathlib import Path

if not __package__:
    sys.path.insert(1, str(Path(__file__).resolve().parents[1]))

from lab_common.checking.command_line import check
from lab_common.checking.verdicts import Exercise
from lab_common.running.console import script
from lab_rbm.checking.cd import BONUS_K, check_cd
from lab_rbm.checking.running import run_lab

CD_1 = Exercise(
    part="CD-1",
    title="CD-1",
    suffix=".py",
    function="cd_k",
    signature=(
        "cd_k(M, visible_bias, hidden_bias, v0, k, rng) -> (delta_M, delta_visible, delta_hidden)"
    ),
    check=partial(check_cd, k=1),
)
CD_K = CD_1._replace(
    part="CD-k", title="CD-k (bonus)", check=partial(check_cd, k=BONUS_K), bonus=True
)


@script()
def main(argv: Sequence[str] | None = None) -> None:
    check(argv, __doc__, [CD_1, CD_K], run_lab)


if __name__ == "__main__":
    main()
