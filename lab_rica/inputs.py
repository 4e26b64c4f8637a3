"""Everything that a run reads, checked before any work starts."""

from __future__ import annotations

from collections.abc import Collection
from dataclasses import replace
from typing import TYPE_CHECKING

from lab_common.errors import InputError
from lab_common.images import Images, load_images
from lab_common.settings import flag
from lab_rica.storage import SavedRICA, load_model

if TYPE_CHECKING:
    from lab_rica.run_soft_ica import Settings

MAX_PATCH_VALUES = 250_000_000


def load_inputs(
    settings: Settings, given: Collection[str]
) -> tuple[Settings, Images, SavedRICA | None]:
    """Read the model and the images. A model's own choices stand unless flags replace them."""
    saved = None if settings.from_ is None else load_model(settings.from_)
    if saved:
        for name in ("features", "patch_width"):
            if name in given and (value := getattr(settings, name)) != saved.settings[name]:
                raise InputError(
                    f"{flag(name)} is {value}, but the model has {saved.settings[name]}"
                )
        settings = replace(settings, **{k: v for k, v in saved.settings.items() if k not in given})
        # Only evaluating keeps the model's whitening; training fits it to the new patches.
        if settings.maxiter or "zca_epsilon" in given or "remove_dc" in given:
            saved = saved._replace(preprocessing=None)
    if settings.patches * settings.patch_width**2 > MAX_PATCH_VALUES:
        raise InputError(f"lower --patches: the limit is {MAX_PATCH_VALUES:,} pixels in all")
    like = saved.preparation if saved else None
    return settings, load_images(settings, "mnist_train.mat", any_range=True, like=like), saved
