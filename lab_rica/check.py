"""Check solutions to the RICA lab, and learn the likely causes if one is wrong.

In Python, either or both of
  zca2(patches, epsilon=1e-4) -> whitened, or a tuple that starts with it
  soft_ica_cost(W, patches, lam, epsilon) -> (cost, grad)
In MATLAB, which is run by Octave, either or both of
  Z = zca2(x)
  [cost, grad] = softICACost(theta, x, params)

W is (features, pixels). In Python the patches may be rows or, as in the handout, columns. The cost
may be a sum or a mean over patches, with or without scaling the rows of W to unit length first.
"""

import sys
from collections.abc import Sequence
from pathlib import Path

if not __package__:
    sys.path.insert(1, str(Path(__file__).resolve().parents[1]))

from lab_common.checking.command_line import check
from lab_common.checking.verdicts import Exercise
from lab_common.running.console import script
from lab_rica.checking import cost, matlab, whitening
from lab_rica.checking.running import run_lab

EXERCISES = [
    Exercise(
        part="zca2",
        title="zca2",
        suffix=".py",
        function="zca2",
        signature="zca2(patches, epsilon=1e-4) -> whitened",
        check=whitening.check_zca2,
    ),
    Exercise(
        part="soft_ica_cost",
        title="soft_ica_cost",
        suffix=".py",
        function="soft_ica_cost",
        signature="soft_ica_cost(W, patches, lam, epsilon) -> (cost, grad)",
        check=cost.check_soft_ica_cost,
    ),
    Exercise(
        part="zca2",
        title="zca2",
        suffix=".m",
        function="zca2",
        signature="Z = zca2(x)",
        check=matlab.check_zca2,
    ),
    Exercise(
        part="soft_ica_cost",
        title="softICACost",
        suffix=".m",
        function="softICACost",
        signature="[cost, grad] = softICACost(theta, x, params)",
        check=matlab.check_soft_ica_cost,
    ),
]


@script()
def main(argv: Sequence[str] | None = None) -> None:
    check(argv, __doc__, EXERCISES, run_lab)


if __name__ == "__main__":
    main()
