"""How to train: what the user asked for, over the recipe's choices, over the handout's."""

from collections.abc import Mapping
from typing import Any, NamedTuple

import numpy as np

from lab_common.arrays import Array
from lab_common.errors import InputError
from lab_rbm.model import RBM

MAX_PIXELS = 512 * 512
MAX_WEIGHTS = 50_000_000


class Method(NamedTuple):
    """The settings of rbm.py that decide training, with the handout's values."""

    recipe: str = "handout"
    nhidden: int = 10
    maxepoch: int = 200
    k: int = 1
    learning_rate: float = 0.0  # Until choose_method sets it.
    zero_biases: bool = False
    batch_size: int | None = None
    persistent: bool = False
    centred: bool = False
    rmsprop: bool = False
    weight_decay: float = 0.0
    sampled_statistics: bool = False

    def is_the_handouts(self, n: int) -> bool:
        """Whether n images are one batch, and nothing refines the rule."""
        refined = self.persistent or self.centred or self.rmsprop or self.sampled_statistics
        return (self.batch_size or n) >= n and not (refined or self.weight_decay)


# The values at the top of rbm.py that give way to a recipe or a model, unless they are edited.
HANDOUT = {"recipe": "handout", "nhidden": 10, "maxepoch": 200, "k": 1, "binarise": "sample"}


def choose_method(given: Mapping[str, Any], data: Array, start: RBM | None = None) -> Method:
    """Complete the settings that the user has given, to suit data (n, nvisible)."""
    asked = {name: given[name] for name in Method._fields if given.get(name) is not None}
    if start and asked.setdefault("nhidden", nhidden := start.M.shape[1]) != nhidden:
        raise InputError(f"--nhidden is {asked['nhidden']}, but the model has {nhidden} units")
    method, nvisible = Method(**asked), data.shape[1]
    if nvisible > MAX_PIXELS:
        raise InputError(f"the images have {nvisible:,} pixels; the limit is {MAX_PIXELS:,}")
    if nvisible * method.nhidden > MAX_WEIGHTS:
        raise InputError(f"lower --nhidden: the limit is {MAX_WEIGHTS:,} weights")
    if method.recipe == "tuned":
        method = Method(**tuned(method.nhidden) | asked)
    return method._replace(learning_rate=method.learning_rate or default_rate(method, data))


def tuned(nhidden: int) -> dict[str, Any]:
    """Chosen on the last 10,000 of MNIST's training images, for models trained on the rest."""
    large = nhidden > 128  # Large models go on improving for many more updates.
    refinements = dict.fromkeys(("persistent", "centred", "rmsprop"), True)
    sizes = {"maxepoch": 100 if large else 36, "k": 5, "batch_size": 100 if large else 200}
    return {**sizes, **refinements, "weight_decay": 1e-4}


def default_rate(method: Method, data: Array) -> float:
    """Under the plain rule, a change to every weight moves each pixel's input in proportion to
    nhidden, and each hidden unit's in proportion to |mean image|^2. Both limit the stable rate.
    """
    if method.rmsprop:
        rate = min(0.04, 0.17 / method.nhidden**0.5)
    else:
        mean = data.mean(axis=0, dtype=np.float64)
        rate = min(0.3, 50 / method.nhidden, 40 / max(mean @ mean, 1))
    return float(f"{rate:.2g}")
