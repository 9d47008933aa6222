"""Coding in a given dictionary."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import ArrayLike
from sklearn.utils import assert_all_finite

from . import _calls, _inputs
from ._base import SHARED_HELP, BaseCoder
from ._inputs import Matrix, Samples


@dataclass(repr=False, eq=False)
class SparseCoder(BaseCoder):
    __doc__ = f"""Writes each sample as a sum of a few atoms of a given dictionary. It needs no `fit`.

    Without `sparsity`, `alpha`, `mean_sparsity` or `max_error`, the sparsity is a tenth of the features, and at
    least 1. The default `coder` is "lasso" with `alpha`, and otherwise "omp". The default `precision` is that of the
    samples. The samples of one call share the budget of `mean_sparsity`, so a sample's code depends on the others.

    Parameters
    ----------
    dictionary : array of shape (n_atoms, n_features), default=None
        The atoms, as rows of any norm. Without it, each feature is an atom.
{SHARED_HELP}"""

    dictionary: ArrayLike | None = None

    def fit(self, X: Samples, y: object = None, **reading: object) -> "SparseCoder":
        """Check X and the parameters, and note X's features. Nothing is learned."""
        with self._all_or_nothing():
            if files := _inputs.files(X, reading):
                X = np.zeros((1, _calls.run("count_features", **files)))
            Y = _inputs.samples(self, X, reset=True)
            assert_all_finite(Y, allow_nan=self.missing != "refuse", input_name="X")
            self._encode(np.zeros_like(Y[:1]), self._dictionary_for(Y))
        return self

    def _dictionary(self, features: int) -> Matrix:
        return np.eye(features) if self.dictionary is None else _inputs.atoms("dictionary", self.dictionary)

    @property
    def n_components_(self) -> int:
        """The number of atoms."""
        return int(self.n_features_in_ if self.dictionary is None else np.shape(self.dictionary)[0])

    _n_features_out = n_components_

    def __sklearn_is_fitted__(self) -> bool:
        return self.dictionary is not None or hasattr(self, "n_features_in_")

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.requires_fit = False
        return tags

    def _more_tags(self) -> dict[str, Any]:
        return {"requires_fit": False, "stateless": True}
