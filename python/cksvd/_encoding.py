"""scikit-learn's ways of coding, by the engine's coders."""

from numbers import Integral, Real

import numpy as np
from sklearn.decomposition import sparse_encode as their_encode
from sklearn.linear_model import Lars, orthogonal_mp_gram
from sklearn.utils import check_scalar

from . import _calls
from ._coder import SparseCoder
from ._inputs import Matrix

_GREEDY = ("omp", "lars")
_ALGORITHMS = (*_GREEDY, "lasso_lars", "lasso_cd", "threshold")
_BLOCK_VALUES = 1 << 18


class QuietCoder(SparseCoder):
    """The engine's warnings name parameters that scikit-learn's classes lack."""

    def _hear(self, news: dict[str, str]) -> None:
        pass


def penalty(alpha: float, X: Matrix) -> float:
    """The engine's lasso needs one above 0. This one is lost in the rounding of X."""
    return float(alpha) or float(np.finfo(X.dtype).eps * np.abs(X).max()) or 1.0


def refuse_as_they_do(X: Matrix, D: Matrix, algorithm: str, positive: bool) -> None:
    """Programs may match these errors by their words, so scikit-learn is left to raise them."""
    if algorithm not in _ALGORITHMS or positive and algorithm in _GREEDY or X.shape[1] != D.shape[1]:
        their_encode(X, D, algorithm=algorithm, positive=positive)
        raise ValueError(f"cannot code {X.shape} in {D.shape} by {algorithm!r} with positive={positive}")


def _budgets(X: Matrix, atoms: int | None, alpha: float | None) -> tuple[int, float]:
    alpha = 1.0 if alpha is None else check_scalar(alpha, "alpha", Real, min_val=0)
    atoms = max(X.shape[1] // 10, 1) if atoms is None else check_scalar(atoms, "n_nonzero_coefs", Integral, min_val=1)
    return atoms, alpha


def coder_for(
    X: Matrix, D: Matrix, algorithm: str, atoms: int | None, alpha: float | None, positive: bool, n_jobs: int | None
) -> SparseCoder:
    """The engine's coder for a pursuit or a lasso."""
    atoms, alpha = _budgets(X, atoms, alpha)
    if algorithm in _GREEDY:
        return QuietCoder(D, coder=algorithm, sparsity=atoms, n_jobs=n_jobs)
    return QuietCoder(D, alpha=penalty(alpha, X), positive_code=bool(positive), n_jobs=n_jobs)


def _lars(X: Matrix, D: Matrix, steps: int) -> Matrix:
    """Theirs is not the engine's "lars": see libcksvd/lars.go."""
    atoms, codes = np.asarray(D, np.float64), np.empty((len(X), len(D)), X.dtype)
    gram, rows = atoms @ atoms.T, 1 + _BLOCK_VALUES // len(D)
    faint = float(np.finfo(np.float32).eps) * X.shape[1]
    for first in range(0, len(X), rows):
        block = np.ascontiguousarray(X[first : first + rows] @ atoms.T)
        _calls.run("their_lars", gram=gram, rows=block, steps=steps, faint=faint)
        codes[first : first + rows] = block
    if (doubtful := np.isnan(codes[:, 0])).any():
        lars = Lars(fit_intercept=False, precompute=D @ D.T, n_nonzero_coefs=steps, fit_path=False)
        with np.errstate(all="ignore"):
            codes[doubtful] = lars.fit(D.T, X[doubtful].T, Xy=D @ X[doubtful].T).coef_
    return codes


def encode(
    X: Matrix, D: Matrix, algorithm: str, atoms: int | None, alpha: float | None, positive: bool, n_jobs: int | None
) -> Matrix:
    """Dense codes, in the type of X."""
    refuse_as_they_do(X, D, algorithm, positive)
    atoms, alpha = _budgets(X, atoms, alpha)
    if algorithm == "threshold":
        codes = X @ D.T.astype(X.dtype, copy=False)
        codes -= np.clip(codes, None if positive else -alpha, alpha)
        return codes
    energies = np.einsum("ij,ij->i", D, D)
    if not (live := energies > 0).all():  # the engine refuses atoms that are zero
        codes = np.zeros((len(X), len(D)), X.dtype)
        if live.any():
            codes[:, live] = encode(X, D[live], algorithm, atoms, alpha, positive, n_jobs)
        return codes
    if algorithm == "lars":
        return _lars(X, D, atoms)
    if algorithm == "omp" and np.ptp(energies) > 1e-5 * energies.max():
        # The engine's OMP chooses by angle. Theirs favours long atoms, and so has other codes.
        found = orthogonal_mp_gram(D @ D.T, D @ X.T, n_nonzero_coefs=min(atoms, len(D)))
        return np.asarray(found.T.reshape(len(X), len(D)), X.dtype)
    coder = coder_for(X, D, algorithm, atoms, alpha, positive, n_jobs)
    codes = np.zeros((len(X), len(D)), X.dtype)
    coder._encode(*coder._problem(X), dense=codes)  # transform would heed set_config's transform_output
    return codes
