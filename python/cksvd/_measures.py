"""The measures of the commands select and compare."""

import os
from typing import Any

import numpy as np
from numpy.typing import ArrayLike
from sklearn.pipeline import Pipeline
from sklearn.utils import assert_all_finite

from . import _calls, _inputs
from . import _checks as check
from ._base import BaseCoder
from ._encoding import coder_for, refuse_as_they_do
from ._inputs import Matrix
from ._learning import load
from .decomposition import _Coding


def hidden_score(estimator: Any, X: ArrayLike, y: object = None) -> float:
    """Return minus the root mean square error of predicting cells of X that are hidden while its codes are found.

    X should be samples that the estimator was not fitted to. This is a scorer for `GridSearchCV`, and what the
    command select judges by. Unlike `score`, it does not reward more atoms for their own sake.
    The estimator is one of cksvd's or cksvd.decomposition's, or a `Pipeline` that ends with one.
    """
    if _inputs.files(X, {}):
        raise TypeError("hidden_score needs samples in memory; for files, use the command select")
    while isinstance(estimator, Pipeline):
        X, estimator = estimator[:-1].transform(X) if len(estimator) > 1 else X, estimator[-1]
    if isinstance(estimator, _Coding):
        X, D, algorithm, atoms, alpha, positive, n_jobs = estimator._problem(X)
        refuse_as_they_do(X, D, algorithm, positive)
        if algorithm == "threshold":
            raise ValueError("transform_algorithm='threshold' cannot predict hidden cells; use a pursuit or a lasso")
        estimator = coder_for(X, D[D.any(axis=1)], algorithm, atoms, alpha, positive, n_jobs)
    if not isinstance(estimator, BaseCoder):
        raise TypeError(f"hidden_score needs a cksvd.DictionaryLearning or SparseCoder, not {type(estimator).__name__}")
    return -float(estimator._encode(*estimator._problem(X), hidden=True)["rmse"])


def compare(first: Any, second: Any, *more: Any, n_jobs: int | None = None) -> Matrix:
    """Return, for each atom of the first model, the least |cos| with its partner in the others.

    Atoms are paired one to one, the closest first, whatever their signs, norms and order. One that is left without
    a partner has 0. A model is a fitted estimator, an array with a row for each atom, or the path of a model's file.
    """
    D, *others = map(_atoms_of, (first, second, *more))
    cosines = np.zeros(len(D))
    _calls.run("compare", first=D, others=others, cosines=cosines, threads=check.threads(n_jobs))
    return cosines


def _atoms_of(model: Any) -> Matrix:
    if isinstance(model, (str, os.PathLike)):
        model = load(model)
    if isinstance(model, _Coding):
        model, _ = model._atoms_and_alpha()
    if isinstance(model, BaseCoder):
        model._check_fitted()
        model = model._dictionary(getattr(model, "n_features_in_", 0))
    D = _inputs.atoms("a model", getattr(model, "components_", model))
    assert_all_finite(D, input_name="a model")
    return D
