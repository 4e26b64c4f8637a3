"""How to train: what the user asked for, over what a saved model says, over the recipe."""

import math
from collections.abc import Mapping
from typing import Any, NamedTuple

import numpy as np

from lab_common.arrays import Array, column_means
from lab_common.errors import InputError
from lab_rbm.model import RBM

MAX_PIXELS = 512 * 512
MAX_WEIGHTS = 50_000_000
MAX_EXACT_TRAINING_UNITS = 16
DECAYS = {"weight_decay", "l1_decay"}

# The values at the top of rbm.py that give way to a recipe or a model, unless they are edited.
HANDOUT = {"recipe": "handout", "nhidden": 10, "maxepoch": 200, "k": 1, "binarise": "sample"}


class Method(NamedTuple):
    """The settings of rbm.py that decide training, with the handout's values."""

    recipe: str = "handout"
    nhidden: int = 10
    maxepoch: int = 200
    k: int = 1
    learning_rate: float = 0.0  # Until choose_method sets it.
    zero_biases: bool = False
    invert: bool = False
    batch_size: int | None = None
    persistent: bool = False
    chains: int | None = None
    centred: bool = False
    rmsprop: bool = False
    averaged: bool = False
    weight_decay: float = 0.0
    l1_decay: float = 0.0
    sampled_statistics: bool = False

    # These are no settings, but the state of a run.
    rows: int = 0  # in the data that it was chosen for
    epochs_done: int = 0
    open_to_trial: bool = False  # The tuned recipe has yet to choose the decays.

    def settings(self) -> dict[str, Any]:
        return dict(zip(self._fields[:-3], self, strict=False))

    def batches(self, n: int) -> int:
        return math.ceil(n / (self.batch_size or n))

    def is_the_handouts(self, n: int) -> bool:
        """Whether n images are one batch, and nothing refines the rule."""
        refined = self.persistent or self.centred or self.rmsprop or self.averaged
        return self.batches(n) == 1 and not (
            refined or self.weight_decay or self.l1_decay or self.sampled_statistics
        )


def choose_method(
    given: Mapping[str, Any], data: Array, start: RBM | None = None, rows: int | None = None
) -> Method:
    """Complete the settings that the user has given, to suit `data`, or `rows` rows like it."""
    n, nvisible, mean = rows or len(data), data.shape[1], column_means(data)
    asked = {name: given[name] for name in Method().settings() if given.get(name) is not None}
    if start and asked.setdefault("nhidden", nhidden := start.M.shape[1]) != nhidden:
        raise InputError(f"--nhidden is {asked['nhidden']}, but the model has {nhidden} units")
    if before := getattr(start, "method", None):
        asked = _carried_on(before, asked, n)
    method = Method(**{"invert": not start and bool(mean.mean() > 0.5), **asked, "rows": n})

    if nvisible > MAX_PIXELS:
        raise InputError(f"the images have {nvisible:,} pixels; the limit is {MAX_PIXELS:,}")
    if nvisible * method.nhidden > MAX_WEIGHTS:
        raise InputError(f"lower --nhidden: the limit is {MAX_WEIGHTS:,} weights")
    if method.recipe == "exact":
        if method.nhidden > MAX_EXACT_TRAINING_UNITS:
            raise InputError(f"--recipe exact needs --nhidden {MAX_EXACT_TRAINING_UNITS} or fewer")
        return method._replace(maxepoch=400, weight_decay=_rounded(2 / n))._replace(**asked)
    if method.recipe == "tuned":
        method = _tuned(method, asked, nvisible)
    rate = method.learning_rate or _default_rate(method, 1 - mean if method.invert else mean)
    return method._replace(learning_rate=rate)


def _carried_on(before: Method, asked: dict[str, Any], n: int) -> dict[str, Any]:
    """The settings that trained a model, where they still apply, and the place where it stopped."""
    if asked.get("recipe", before.recipe) != before.recipe:
        return {"invert": before.invert} | asked
    stored = before.settings()
    if asked.get("rmsprop", before.rmsprop) != before.rmsprop:
        del stored["learning_rate"]  # It would mean something else.
    stored["open_to_trial"] = before.open_to_trial and not DECAYS & asked.keys()
    if before.recipe == "tuned" and n != before.rows:
        del stored["maxepoch"]  # An epoch has another length.
    elif (before.epochs_done < before.maxepoch or before.open_to_trial) and "maxepoch" not in asked:
        stored["epochs_done"] = before.epochs_done
    return stored | asked


def _tuned(method: Method, asked: dict[str, Any], nvisible: int) -> Method:
    """More rows and more units repay more updates. Fewer rows need a stronger penalty."""
    refined = method._replace(persistent=True, centred=True, rmsprop=True, averaged=True)
    method, n = refined._replace(batch_size=200)._replace(**asked), method.rows
    updates, weights = 100 * n**0.5 * method.nhidden**0.1, nvisible * method.nhidden
    return method._replace(
        maxepoch=math.ceil(updates / method.batches(n)),
        k=int(np.clip(7e8 / (updates * weights), 2, 5)),  # More, where cheap.
        chains=min(100, method.batch_size or 100),
        weight_decay=_rounded(1 / n),  # Priors count for less as the data grows.
        l1_decay=_rounded(min(1.2, weights / n / 5) / n),  # Few weights to a row need little.
        open_to_trial=not DECAYS & asked.keys(),
    )._replace(**asked)


def _default_rate(method: Method, mean: Array) -> float:
    """Under the plain rule, a change to every weight moves each pixel's input in proportion to
    nhidden, and each hidden unit's in proportion to |mean image|^2. Both limit the stable rate.
    """
    if method.rmsprop:  # Small data and long runs both gain from smaller steps.
        updates = max(1, method.maxepoch * method.batches(method.rows))
        share = min(1, method.rows / 50_000) ** 0.25 * min(1, 16_000 / updates) ** 0.5
        return _rounded(share * min(0.07, 0.4 / method.nhidden**0.5))
    return _rounded(min(0.3, 50 / method.nhidden, 40 / max(float(np.dot(mean, mean)), 1)))


def _rounded(value: float) -> float:
    return float(f"{value:.2g}")
