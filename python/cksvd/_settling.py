"""Alternating minimisation of ½‖X − UD‖² + α‖U‖₁ on all samples, in which the cost never rises.

scikit-learn reports that cost after each pass, and stops by it. No rule of the engine lowers quite the same one, even
with batch_size="all": "fast" weighs large samples down and keeps its atoms jittering, to serve unseen samples, and
"ksvd" refits the codes without the penalty. On patches both end above scikit-learn's cost, and these passes below it.
"""

from collections.abc import Iterator

import numpy as np

from ._encoding import QuietCoder, penalty
from ._inputs import Matrix


def settle(
    X: Matrix, D: Matrix, alpha: float, positive_code: bool, positive_dict: bool, n_jobs: int | None
) -> Iterator[float]:
    """Improve the float64 atoms D in place, for ever. After each pass, yield the cost."""
    X = np.asarray(X, np.float64)
    coder = QuietCoder(D, alpha=penalty(alpha, X), positive_code=positive_code, n_jobs=n_jobs)
    while True:
        U = coder._sparse_codes(X, D)
        overlaps, pulls = (U.T @ U).toarray(), U.T @ X
        used = overlaps.diagonal() > 0
        for k in np.flatnonzero(used):
            _turn(D[k], pulls[k] - overlaps[k] @ D + overlaps[k, k] * D[k], positive_dict)
        residuals = U @ D
        residuals -= X
        squares = np.einsum("ij,ij->i", residuals, residuals)
        if not used.all():  # such an atom costs nothing, wherever it points
            for k, worst in zip(np.flatnonzero(~used), np.argsort(-squares), strict=False):
                _turn(D[k], -residuals[worst], positive_dict)
        yield float(squares.sum() / 2 + alpha * np.abs(U.data).sum())


def _turn(atom: Matrix, towards: Matrix, positive: bool) -> None:
    """Make it the allowed unit vector that is nearest to a direction."""
    if positive:
        towards = np.maximum(towards, 0)
    if (norm := np.sqrt(towards @ towards)) > 0:
        atom[:] = towards / norm
