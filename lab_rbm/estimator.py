"""The RBM as a scikit-learn estimator, in place of BernoulliRBM."""

from dataclasses import replace
from typing import Any

import numpy as np
from numpy.typing import ArrayLike
from sklearn.base import BaseEstimator, ClassNamePrefixFeaturesOutMixin, TransformerMixin
from sklearn.utils import check_random_state
from sklearn.utils.validation import check_is_fitted, validate_data

from lab_common.arrays import Array, as_samples, column_means, value_range
from lab_common.blocks import all_cores, map_blocks, row_blocks
from lab_common.errors import InputError, naming_keywords
from lab_common.reading.pixel_format import PixelFormat
from lab_common.reading.scaling import Scaling
from lab_rbm import api
from lab_rbm.cd_k import gibbs_step
from lab_rbm.model import p_hidden
from lab_rbm.units import sample_independently
from lab_rbm.workbench.evaluation.generate import run_chains
from lab_rbm.workbench.evaluation.likelihood import SCORING_SEED, log_p_star
from lab_rbm.workbench.evaluation.scores import estimate_log_z
from lab_rbm.workbench.models.trained import Model
from lab_rbm.workbench.recipes import tuning
from lab_rbm.workbench.recipes.batches import Trainer
from lab_rbm.workbench.recipes.choosing import choose_method
from lab_rbm.workbench.recipes.history import Job

KEYWORDS = {"nhidden": "n_components", "maxepoch": "n_iter"}  # scikit-learn's names for ours


class BinaryRBM(ClassNamePrefixFeaturesOutMixin, TransformerMixin, BaseEstimator):  # type: ignore[misc]
    """What is left at None, the recipe chooses. `n_iter` is the script's maxepoch.

    Training data outside [0, 1] is mapped to that range as by --rescale. Later data gets the same
    map, and is clipped.
    """

    _trainer: Trainer | None
    _stream_settings: dict[str, Any]
    _seeded_by: Any
    _log_z: float | None
    _rows: int
    _mean: Array

    def __init__(
        self,
        n_components: int = 256,
        *,
        learning_rate: float | None = None,
        batch_size: int | None = None,
        n_iter: int | None = None,
        k: int | None = None,
        weight_decay: float | None = None,
        recipe: str = "tuned",
        verbose: int = 0,
        random_state: Any = None,
    ) -> None:
        self.n_components = n_components
        self.learning_rate = learning_rate
        self.batch_size = batch_size
        self.n_iter = n_iter
        self.k = k
        self.weight_decay = weight_decay
        self.recipe = recipe
        self.verbose = verbose
        self.random_state = random_state

    def fit(self, X: ArrayLike, y: object = None) -> "BinaryRBM":
        return self._fit(X, self.n_iter)

    @naming_keywords(**KEYWORDS)
    def partial_fit(self, X: ArrayLike, y: object = None) -> "BinaryRBM":
        """One more pass, over these rows. The chains and RMSProp's state carry over between calls,
        until a parameter is changed.
        """
        if self.recipe == "exact":
            raise InputError("the exact recipe needs all the rows at once: call fit")
        if not hasattr(self, "model_"):
            self._fit(X, 0)
            self._rows = 0  # They are counted below.
        pixels = self._pixels(X)
        with all_cores(), np.errstate(all="ignore"):
            if self.random_state != self._seeded_by:
                self._seed()
                self._trainer = None
            if self._trainer is None or self._stream_settings != self._settings(1):
                self._trainer = self._new_trainer(pixels)
            self._rows += len(pixels)
            self._mean += (column_means(pixels) - self._mean) * len(pixels) / self._rows
            if self._trainer.method.centred:
                self._trainer.rule.mean_v[:] = self._mean
            rbm, total_error = self._trainer.epoch(pixels)
        if not all(np.isfinite(parameter).all() for parameter in rbm):
            self._trainer = None
            raise InputError("training overflowed: lower --learning-rate")
        if self.verbose:
            print(f"[BinaryRBM] {len(pixels)} more rows: total error {total_error:.1f}")
        return self._keep(Model(rbm, own_data=True))

    def _new_trainer(self, pixels: Array) -> Trainer:
        start = Model(self.model_.rbm)  # Without its method, so that the parameters alone decide.
        rows = max(self._rows + len(pixels), tuning.STREAM_ROWS)
        method, progress = choose_method(self._settings(1), pixels, start, rows=rows)
        self._stream_settings = self._settings(1)
        job = Job(
            data=pixels,
            method=method,
            progress=progress,
            rng=self.random_state_,
            pixel_format=PixelFormat(),
        )
        return Trainer(start.rbm, job, endless=True)

    def _seed(self) -> int:
        seed = int(check_random_state(self.random_state).randint(2**31))
        self.random_state_, self._seeded_by = np.random.default_rng(seed), self.random_state
        return seed

    def transform(self, X: ArrayLike) -> Array:
        """P(h = 1 | v) for each row."""
        x = self._checked(X)

        features = np.empty((x.shape[0], self._n_features_out), np.float32)

        def fill(rows: slice) -> None:
            features[rows] = p_hidden(self.model_.rbm, self._scaled(x[rows]))

        blocks = row_blocks(len(features), max(self.model_.M.shape), self.model_.M.size)
        with all_cores(len(blocks) > 1):
            map_blocks(fill, blocks)
        return features

    def gibbs(self, v: ArrayLike) -> Array:
        """One Gibbs step from each row of v, or from v if it is one row."""
        pixels = self._pixels(np.atleast_2d(v) if np.ndim(v) == 1 else v)
        rbm, rng = self.model_.rbm, self.random_state_
        p_h = p_hidden(rbm, sample_independently(pixels, rng))
        _, stepped, _ = gibbs_step(rbm, p_h, rng, sample_independently)
        return stepped.astype(bool).reshape(np.shape(v))

    def score_samples(self, X: ArrayLike) -> Array:
        """log P(v) of each row. Grey values are sampled with one fixed set of random numbers."""
        pixels = self._pixels(X)
        v = np.random.default_rng(SCORING_SEED).random(pixels.shape[1]) < pixels
        if self._log_z is None:  # It can take seconds, so it is found once, and only if needed.
            rng = np.random.default_rng(0)
            typical = run_chains(self.model_.rbm, np.tile(self._mean, (200, 1)), rng, 20)
            self._log_z = float(estimate_log_z(self.model_.rbm, typical, 10_000, rng)["log_z"])
        return log_p_star(self.model_.rbm, v) - self._log_z

    def score(self, X: ArrayLike, y: object = None) -> float:
        return float(self.score_samples(X).mean())

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.sparse = True
        tags.transformer_tags.preserves_dtype = ["float32"]
        return tags

    @naming_keywords(**KEYWORDS)
    def _fit(self, X: ArrayLike, epochs: int | None) -> "BinaryRBM":
        x = as_samples(validate_data(self, X, accept_sparse="csr", ensure_all_finite=False))
        low, high = value_range(x)
        self._scaling = (
            Scaling() if 0 <= low <= high <= 1 else Scaling(low, high - low or 1, True, (0, 1))
        )
        pixels = self._scaled(x)
        seed, self._mean = self._seed(), column_means(pixels)
        self._trainer, self._rows = None, len(pixels)

        def report(epoch: int, model: Model) -> None:
            print(f"[BinaryRBM] epoch {epoch}: total error {model.record.total_errors[-1]:.1f}")

        callback = report if self.verbose else None
        return self._keep(api.fit(pixels, seed=seed, callback=callback, **self._settings(epochs)))

    def _settings(self, epochs: int | None) -> dict[str, Any]:
        names = ("recipe", "learning_rate", "batch_size", "k", "weight_decay")
        same_names = {name: getattr(self, name) for name in names}
        return {"nhidden": self.n_components, "maxepoch": epochs, **same_names}

    def _keep(self, model: Model) -> "BinaryRBM":
        self.model_ = replace(model, pixel_format=PixelFormat(scaling=self._scaling))
        self._n_features_out = model.M.shape[1]
        self.components_ = model.M.T
        self.intercept_visible_, self.intercept_hidden_ = model.visible_bias, model.hidden_bias
        self._log_z = None
        return self

    def _checked(self, X: ArrayLike) -> Any:
        check_is_fitted(self)
        return validate_data(self, X, accept_sparse="csr", ensure_all_finite=False, reset=False)

    def _scaled(self, x: Any) -> Array:
        stored = as_samples(x, finite=False)
        low, high = value_range(stored)
        if 0 <= low <= high <= 1 and not self._scaling.rescaled:
            return stored.astype(np.float32, copy=False)
        return np.clip(self._scaling.apply(as_samples(stored)), 0, 1)

    def _pixels(self, X: ArrayLike) -> Array:
        return self._scaled(self._checked(X))
