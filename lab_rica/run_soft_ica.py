"""Lab 2: learn sparse filters from whitened image patches by reconstruction ICA."""

import os
import sys
import warnings
from collections.abc import Callable, Sequence
from contextlib import suppress
from importlib.util import find_spec
from pathlib import Path
from typing import Any

if not __package__:  # Run as a file: the helpers are in this folder or the one above.
    sys.path[:0] = [str(folder) for folder in Path(__file__).resolve().parents[:2]]
    if not sys.argv[1:] and "IPython" not in sys.modules:
        os.environ.setdefault("OMP_NUM_THREADS", "1")  # NumPy's and SciPy's threads would fight.

import numpy as np
from scipy.io import loadmat
from scipy.optimize import minimize

from lab_rica.check_gradient import TOLERANCE, Cost, check_gradient
from lab_rica.patches import DATA, RICA, Array, a_few, random_patches, unit_length, whitening_map
from lab_rica.soft_ica_cost import soft_ica_cost
from lab_rica.zca2 import zca2

features = 50  # filters to learn
npatches = 10_000  # random patches to learn from
patch_width = 9  # the side of a patch, in pixels
lam = 0.05  # weight of the L1 norm; the starter code's 5e-4 leaves several filters as noise
epsilon = 0.01  # smooths the L1 norm: sqrt(z^2 + epsilon)
zca_epsilon = 1e-4  # added to the eigenvalues in whitening
maxiter = 500  # the most iterations of L-BFGS
seed = 0  # The same seed gives the same result.

FTOL = 1e-12  # Most of the cost is a constant, so SciPy's own tolerance would stop too early.


def train(
    cost: Cost, W: Array, maxiter: int, record: Callable[[Array, float], None], ftol: float = FTOL
) -> str:
    """Minimise the cost from W. Calls record(W, cost) after each iteration; says why it stopped."""

    def flat_cost(w: Array) -> tuple[float, Array]:
        value, grad = cost(w.reshape(W.shape))
        return value, grad.ravel().astype(np.float64)

    def callback(intermediate_result: Any) -> None:
        record(intermediate_result.x.reshape(W.shape).copy(), float(intermediate_result.fun))

    options = dict(maxiter=maxiter, maxfun=50 * maxiter, maxcor=6, ftol=ftol, gtol=0)
    result = minimize(
        flat_cost, W.ravel(), jac=True, method="L-BFGS-B", callback=callback, options=options
    )
    if result.status == 1:
        return "reached the iteration limit"
    # SciPy calls a step of zero a success, and rounding noise at a minimum a failure.
    settled = result.success and not np.allclose(result.x, W.ravel())
    if settled or np.linalg.norm(result.jac) <= 1e-3 * abs(result.fun):
        return "converged: no step lowers the cost by more than rounding error"
    return f"failed: the gradient is still large, but L-BFGS-B gave up ({result.message})"


def main(argv: Sequence[str] | None = None) -> tuple[Any, list[float]]:
    """Run the lab, or the workbench if `argv` has flags. Returns the model and the costs."""
    if argv:
        if not (find_spec("lab_rica.workbench") and find_spec("lab_common")):
            sys.exit("This copy of the lab takes no flags: change the variables at its top.")
        from lab_rica.workbench import command_line

        return command_line.main(argv, script=globals())
    from lab_rica import output  # Only now: matplotlib is slow to import.

    if min(features, npatches, maxiter, epsilon, zca_epsilon) <= 0:
        sys.exit("features, npatches, maxiter, epsilon and zca_epsilon must be above 0.")
    if lam < 0 or not 2 <= patch_width <= 28:
        sys.exit("lam must be 0 or more, and patch_width from 2 to 28.")
    warnings.filterwarnings("ignore", ".* encountered in matmul")  # False alarms on Apple's M4.
    if not (DATA / "mnist_train.mat").is_file():
        sys.exit(f"mnist_train.mat is missing from {DATA}.")
    images = loadmat(DATA / "mnist_train.mat")["data"].reshape(-1, 28, 28)

    rng = np.random.default_rng(seed)
    patches = random_patches(images, npatches, patch_width, rng).astype(np.float32) / 255
    whitened, whitening, mean = whitening_map(patches, zca2(patches.copy(), zca_epsilon))
    x = unit_length(whitened)
    W = unit_length(rng.standard_normal((features, patch_width**2)))

    error = check_gradient(lambda W: soft_ica_cost(W, a_few(x), lam, epsilon), W, rng)
    if not error < TOLERANCE:
        sys.exit(f"The gradient check failed: relative error {error:.1e} is over {TOLERANCE:g}.")
    print(f"Gradient check passed: relative error {error:.1e}")
    folder = output.new_folder()

    latest, costs, reason = W, [float(soft_ica_cost(W, x, lam, epsilon)[0])], "interrupted"

    def record(W: Array, cost: float) -> None:
        nonlocal latest
        latest = W
        costs.append(cost)
        if (done := len(costs) - 1) * 4 % maxiter < 4:  # after each quarter
            with suppress(OSError):  # A closed pipe must not end training.
                print(f"  iteration {done}  cost per patch {cost / npatches:.5f}", flush=True)

    with suppress(KeyboardInterrupt):
        reason = train(lambda W: soft_ica_cost(W, x, lam, epsilon), W, maxiter, record)

    model = RICA(unit_length(latest, epsilon=1e-300), whitening, mean)
    settings = dict(features=features, patches=npatches, patch_width=patch_width, epsilon=epsilon)
    settings |= {"lambda": lam, "zca_epsilon": zca_epsilon, "maxiter": maxiter, "seed": seed}
    output.save_run(folder, model, settings, costs, gradient_error=error, stop_reason=reason)
    for name, figure in output.figures(model, patches, np.array(costs) / npatches).items():
        figure.savefig(folder / f"{name}.png")
    output.show_in_notebook(folder)
    with suppress(OSError):
        print(f"Cost per patch {costs[-1] / npatches:.5f}: {reason}\nSaved in {folder}")
    if reason == "interrupted":
        sys.exit(130)  # the usual status after Ctrl-C
    return model, costs


if __name__ == "__main__":
    model, costs = main(sys.argv[1:])
