"""RICA as a scikit-learn estimator, in place of FastICA."""

from typing import Any

import numpy as np
from numpy.typing import ArrayLike
from sklearn.base import BaseEstimator, ClassNamePrefixFeaturesOutMixin, TransformerMixin
from sklearn.utils import check_random_state
from sklearn.utils.validation import check_is_fitted, validate_data

from lab_common.arrays import Array
from lab_common.errors import InputError, naming_keywords
from lab_rica import api

ANY_ARRAY = {"accept_sparse": True, "ensure_all_finite": False}  # api checks, on all cores.


class ReconstructionICA(ClassNamePrefixFeaturesOutMixin, TransformerMixin, BaseEstimator):  # type: ignore[misc]
    """lab_rica.api.fit. Unlike FastICA, it can have more components than the data has columns.

    The components have unit variance, which satisfies both of FastICA's ways to `whiten`.
    """

    def __init__(
        self,
        n_components: int | None = None,
        *,
        lam: float = 2.0,
        epsilon: float = 0.01,
        max_iter: int = 500,
        whiten: str = "unit-variance",
        random_state: Any = None,
    ) -> None:
        self.n_components = n_components
        self.lam = lam
        self.epsilon = epsilon
        self.max_iter = max_iter
        self.whiten = whiten
        self.random_state = random_state

    @naming_keywords(features="n_components", maxiter="max_iter")
    def fit(self, X: ArrayLike, y: object = None) -> "ReconstructionICA":
        if self.whiten not in ("unit-variance", "arbitrary-variance"):
            raise InputError(
                f"whiten must be unit-variance or arbitrary-variance, not {self.whiten}"
            )
        x = validate_data(self, X, ensure_min_samples=2, **ANY_ARRAY)
        seed = check_random_state(self.random_state).randint(2**31)
        model = api.fit(
            x, self.n_components, self.lam, self.epsilon, maxiter=self.max_iter, seed=seed
        )
        self.model_, self._n_features_out = model, len(model.W)
        self.components_, self.mixing_ = model.unmixing, model.mixing
        self.mean_, self.whitening_ = model.mean, model.whitening.T
        self.n_iter_ = max(1, model.iterations)
        return self

    def transform(self, X: ArrayLike) -> Array:
        check_is_fitted(self)
        return self.model_.transform(validate_data(self, X, reset=False, **ANY_ARRAY))

    def inverse_transform(self, X: ArrayLike) -> Array:
        check_is_fitted(self)
        return self.model_.inverse_transform(np.asarray(X))

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.sparse = True
        tags.transformer_tags.preserves_dtype = ["float64", "float32"]
        return tags
