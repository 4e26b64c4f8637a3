"""The RBM as a scikit-learn estimator, in place of BernoulliRBM."""

from typing import Any

import numpy as np
from numpy.typing import ArrayLike
from sklearn.base import BaseEstimator, ClassNamePrefixFeaturesOutMixin, TransformerMixin
from sklearn.utils import check_random_state
from sklearn.utils.validation import check_is_fitted, validate_data

from lab_common.arrays import Array, as_samples, column_means, value_range
from lab_common.errors import naming_keywords
from lab_common.reading.pixel_format import PixelFormat
from lab_common.reading.scaling import Scaling
from lab_common.running.blocks import all_cores, map_blocks, row_blocks
from lab_rbm import api
from lab_rbm.model import p_hidden
from lab_rbm.workbench.evaluation.generate import reconstruct, run_chains
from lab_rbm.workbench.evaluation.likelihood import SCORING_SEED, log_p_star
from lab_rbm.workbench.evaluation.scores import estimate_log_z
from lab_rbm.workbench.recipes.batches import Trainer
from lab_rbm.workbench.recipes.method import choose_method
from lab_rbm.workbench.trained import Model

STREAM_ROWS = 10_000  # partial_fit chooses its settings as if for at least this many rows.


class BinaryRBM(ClassNamePrefixFeaturesOutMixin, TransformerMixin, BaseEstimator):  # type: ignore[misc]
    """What is left at None, the recipe chooses. `n_iter` is the script's maxepoch.

    Training data outside [0, 1] is mapped to that range as by --rescale. Later data gets the same
    map, and is clipped.
    """

    _trainer: Trainer | None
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

    def partial_fit(self, X: ArrayLike, y: object = None) -> "BinaryRBM":
        """One more pass, over these rows. The chains and RMSProp's state carry over between calls.

        No end is known for the rate to fall towards, so it stays at a third of where it starts.
        """
        if not hasattr(self, "model_"):
            self._fit(X, 0)
        pixels = self._pixels(X)
        self._rows += len(pixels)
        self._mean += (column_means(pixels) - self._mean) * len(pixels) / self._rows
        with all_cores():
            if self._trainer is None:
                start, rows = self.model_.rbm, max(self._rows, STREAM_ROWS)
                method = choose_method(self._settings(1), pixels, start, rows)
                rate = method.learning_rate / (3 if method.rmsprop else 1)
                method = method._replace(learning_rate=rate, maxepoch=10**9)
                self._trainer = Trainer(start, pixels, method, self.random_state_)
            self._trainer.rule.mean_v[:] = self._trainer.method.centred * self._mean
            return self._keep(Model(*self._trainer.epoch(pixels)[0]))

    def transform(self, X: ArrayLike) -> Array:
        """P(h = 1 | v) for each row."""
        x = self._checked(X)

        features = np.empty((x.shape[0], self._n_features_out), np.float32)

        def fill(rows: slice) -> None:
            features[rows] = p_hidden(self.model_, self._scaled(x[rows]))

        with all_cores(len(features) > 400):
            map_blocks(fill, row_blocks(len(features), 400))
        return features

    def gibbs(self, v: ArrayLike) -> Array:
        """One Gibbs step from each row of v, or from v if it is one row."""
        pixels = self._pixels(np.atleast_2d(v) if np.ndim(v) == 1 else v)
        *_, stepped = reconstruct(self.model_, pixels, self.random_state_)
        return stepped.astype(bool).reshape(np.shape(v))

    def score_samples(self, X: ArrayLike) -> Array:
        """log P(v) of each row. Grey values are sampled with one fixed set of random numbers."""
        pixels = self._pixels(X)
        v = np.random.default_rng(SCORING_SEED).random(pixels.shape[1]) < pixels
        if self._log_z is None:  # It can take seconds, so it is found once, and only if needed.
            rng = np.random.default_rng(0)
            typical = run_chains(self.model_, np.tile(self._mean, (200, 1)), rng, 20)
            self._log_z = float(estimate_log_z(self.model_, typical, 10_000, rng)["log_z"])
        return log_p_star(self.model_, v) - self._log_z

    def score(self, X: ArrayLike, y: object = None) -> float:
        return float(self.score_samples(X).mean())

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.sparse = True
        tags.transformer_tags.preserves_dtype = ["float32"]
        return tags

    @naming_keywords(nhidden="n_components", maxepoch="n_iter")
    def _fit(self, X: ArrayLike, epochs: int | None) -> "BinaryRBM":
        x = as_samples(validate_data(self, X, accept_sparse="csr", ensure_all_finite=False))
        low, high = value_range(x)
        self._scaling = (
            Scaling() if 0 <= low <= high <= 1 else Scaling(low, high - low or 1, True, (0, 1))
        )
        pixels = self._scaled(x)
        seed = check_random_state(self.random_state).randint(2**31)
        self.random_state_, self._mean = np.random.default_rng(seed), column_means(pixels)
        self._trainer, self._rows = None, len(pixels)

        def report(epoch: int, model: Model) -> None:
            print(f"[BinaryRBM] epoch {epoch}: total error {model.total_errors[-1]:.1f}")

        callback = report if self.verbose else None
        return self._keep(api.fit(pixels, seed=seed, callback=callback, **self._settings(epochs)))

    def _settings(self, epochs: int | None) -> dict[str, Any]:
        names = ("recipe", "learning_rate", "batch_size", "k", "weight_decay")
        same_names = {name: getattr(self, name) for name in names}
        return {"nhidden": self.n_components, "maxepoch": epochs, **same_names}

    def _keep(self, model: Model) -> "BinaryRBM":
        model.pixel_format = PixelFormat(scaling=self._scaling)
        self.model_, self._n_features_out = model, model.M.shape[1]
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
