"""The measures of the commands select and compare."""

import os
from typing import Any

import numpy as np
from sklearn.utils import assert_all_finite

from . import _calls, _inputs
from . import _checks as check
from ._base import BaseCoder
from ._inputs import Matrix
from ._learning import load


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
    if isinstance(model, BaseCoder):
        model._check_fitted()
        model = model._dictionary(getattr(model, "n_features_in_", 0))
    D = _inputs.atoms("a model", getattr(model, "components_", model))
    assert_all_finite(D, input_name="a model")
    return D
