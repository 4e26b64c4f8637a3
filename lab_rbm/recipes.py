"""The settings that users leave open. docs/rbm.md and docs/likelihood.md give the reasons."""

from __future__ import annotations

from collections.abc import Collection
from dataclasses import replace
from typing import TYPE_CHECKING, Any

import numpy as np

from lab_common.arrays import Array
from lab_common.errors import InputError

if TYPE_CHECKING:
    from lab_rbm.rbm import Settings

MAX_PIXELS = 512 * 512
MAX_WEIGHTS = 50_000_000


def complete(settings: Settings, given: Collection[str], images: Array) -> Settings:
    """Apply the recipe to everything not named in `given`, then choose a rate if there is none."""
    nvisible = images.shape[1]
    if nvisible > MAX_PIXELS:
        raise InputError(f"the images have {nvisible:,} pixels; the limit is {MAX_PIXELS:,}")
    if nvisible * settings.nhidden > MAX_WEIGHTS:
        raise InputError(f"lower --nhidden: the limit is {MAX_WEIGHTS:,} weights")
    if settings.recipe == "tuned":
        recipe = tuned(settings.nhidden)
        settings = replace(settings, **{k: v for k, v in recipe.items() if k not in given})
    if settings.learning_rate is None:
        settings = replace(settings, learning_rate=default_rate(settings, images))
    return settings


def tuned(nhidden: int) -> dict[str, Any]:
    """Chosen on the last 10,000 of MNIST's training images, for models trained on the rest."""
    large = nhidden > 128  # Large models go on improving for many more updates.
    return {
        "maxepoch": 100 if large else 36,
        "k": 5,
        "batch_size": 100 if large else 200,
        "persistent": True,
        "centred": True,
        "rmsprop": True,
        "weight_decay": 1e-4,
    }


def default_rate(settings: Settings, images: Array) -> float:
    """Under the plain rule, a change to every weight moves each pixel's input in proportion to
    nhidden, and each hidden unit's in proportion to |mean image|^2. Both limit the stable rate.
    """
    if settings.rmsprop:
        rate = min(0.04, 0.17 / settings.nhidden**0.5)
    else:
        mean = images.mean(axis=0, dtype=np.float64)
        rate = min(0.5, 50 / settings.nhidden, 40 / max(mean @ mean, 1))
    return float(f"{rate:.2g}")
