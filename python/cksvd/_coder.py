"""Coding in a given dictionary."""

from typing import Any

import numpy as np
from numpy.typing import ArrayLike
from sklearn.utils import assert_all_finite

from . import _inputs
from ._base import BaseCoder
from ._inputs import Matrix


class SparseCoder(BaseCoder):
    """Writes each sample as a sum of a few atoms of a given dictionary. It needs no `fit`.

    Parameters
    ----------
    dictionary : array of shape (n_atoms, n_features), default=None
        The atoms, as rows of any norm. Without it, each feature is an atom.
    sparsity : int, default=None
        The most atoms in one code. If none of `sparsity`, `alpha`, `mean_sparsity` and `max_error` is given,
        it is a tenth of the features, and at least 1.
    coder : {"omp", "ormp", "lars", "lasso"}, default=None
        "omp" takes the atom most correlated with the residual, and "ormp" the one that lowers it most.
        "lasso" minimises ½‖y − xD‖² + alpha‖x‖₁, and "lars" follows its path up to `sparsity` atoms.
        The default is "lasso" with `alpha`, and otherwise "omp".
    alpha : float, default=None
        The lasso's penalty. A higher one gives sparser codes.
    lambda2 : float, default=None
        Adds ½·lambda2·‖x‖² to the lasso, which makes it the elastic net.
    mean_sparsity : float, default=None
        Atoms a sample on average, spent where they lower the error most. The samples of one call share
        this budget, so a sample's code depends on the others.
    max_error : float, default=None
        A code is complete once the norm of its residual is at most this.
    solver : {"auto", "sweeps", "homotopy"}, default=None
        How the lasso is solved. All reach the same codes.
    positive_code : bool, default=False
        Codes are never negative.
    missing : {"refuse", "skip", "mask"}, default="refuse"
        For NaN and the masked cells of a `numpy.ma` array: raise an error, give that sample an empty code,
        or fit the cells that are there.
    center : bool, default=False
        Remove each sample's own mean first.
    precision : {"f32", "f64"}, default=None
        The arithmetic. By default it is that of the samples.
    sparse_output : bool, default=False
        `transform` returns a CSR matrix.
    n_jobs : int, default=None
        Threads; -1 is every core. The default is `OMP_NUM_THREADS` if that is set, and otherwise every core.
        It does not change the result.
    """

    def __init__(
        self,
        dictionary: ArrayLike | None = None,
        *,
        sparsity: int | None = None,
        coder: str | None = None,
        alpha: float | None = None,
        lambda2: float | None = None,
        mean_sparsity: float | None = None,
        max_error: float | None = None,
        solver: str | None = None,
        positive_code: bool = False,
        missing: str = "refuse",
        center: bool = False,
        precision: str | None = None,
        sparse_output: bool = False,
        n_jobs: int | None = None,
    ) -> None:
        self.dictionary = dictionary
        self.sparsity = sparsity
        self.coder = coder
        self.alpha = alpha
        self.lambda2 = lambda2
        self.mean_sparsity = mean_sparsity
        self.max_error = max_error
        self.solver = solver
        self.positive_code = positive_code
        self.missing = missing
        self.center = center
        self.precision = precision
        self.sparse_output = sparse_output
        self.n_jobs = n_jobs

    def fit(self, X: ArrayLike, y: object = None) -> "SparseCoder":
        """Check X and the parameters, and note X's features. Nothing is learned."""
        Y = _inputs.samples(self, X, reset=True)
        assert_all_finite(Y, allow_nan=self.missing != "refuse", input_name="X")
        self._encode(Y[:0], self._dictionary_for(Y))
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
