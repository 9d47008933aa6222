"""SPAMS and scikit-learn, on one thread, with samples and atoms as rows.

The transpose of a row-major matrix is SPAMS's own layout, so nothing is copied for it.
"""

import math
import time
import warnings
from collections.abc import Callable, Iterator, Mapping, Sequence
from typing import Any

import numpy as np
import sklearn
from measure import Matrix
from numpy.typing import NDArray
from sklearn.decomposition import MiniBatchDictionaryLearning, sparse_encode

try:
    import spams
except ImportError:
    spams = None

HAVE_SPAMS = spams is not None
Array = NDArray[np.floating[Any]]
Curve = Iterator[tuple[float, Matrix]]

# scikit-learn warns of every sample that needs fewer atoms than it may have.
warnings.filterwarnings("ignore", module="sklearn")


def versions() -> str:
    other = (
        f"SPAMS {getattr(spams, '__version__', '')}" if HAVE_SPAMS else "SPAMS cannot be imported, so it is left out"
    )
    return f"scikit-learn {sklearn.__version__}; {other}"


def spams_codes(coder: str, Y: Array, D: Array, sparsity: int, penalty: float) -> Any:
    if coder == "lasso":
        return spams.lasso(Y.T, D=D.T, lambda1=penalty, lambda2=0.0, numThreads=1).T
    # Its OMP is order-recursive, and reads freed memory unless eps and lambda1 are given.
    return spams.omp(Y.T, D.T, L=sparsity, eps=0.0, lambda1=0.0, numThreads=1).T


def sklearn_codes(coder: str, Y: Array, D: Array, sparsity: int, penalty: float) -> Any:
    if coder == "lasso":
        return sparse_encode(Y, D, algorithm="lasso_lars", alpha=penalty)
    return sparse_encode(Y, D, algorithm="omp", n_nonzero_coefs=sparsity)


def spams_constrained(
    coder: str, Y: Array, D: Array, sparsity: int, penalty: float, positive: bool, lambda2: float
) -> Callable[[], Any]:
    """A call that is ready to time. A NaN is a missing cell, of which every sample has as many."""
    present, filled = ~np.isnan(Y), np.nan_to_num(Y)
    options = {"lambda2": lambda2, "pos": positive, "numThreads": 1}
    if present.all():
        return lambda: spams.lasso(Y.T, D=D.T, lambda1=penalty, **options).T
    if coder == "lasso":
        # It multiplies its penalty by the share of cells present.
        undone = penalty / float(present.mean())
        return lambda: spams.lassoMask(filled.T, D.T, present.T, lambda1=undone, **options).T
    return lambda: spams.ompMask(filled.T, D.T, present.T, L=sparsity, eps=0.0, lambda1=0.0, numThreads=1).T


def spams_for(seconds: float, Y: Array, atoms: int, positive: bool, goal: Mapping[str, float]) -> tuple[float, Matrix]:
    """The dictionary of a run of about so much CPU time, and that time.

    SPAMS's own limit is in wall time, which a busy machine would cut short. So short runs find its pace.
    """
    iterations = 1
    while True:
        start = time.process_time()
        D = spams.trainDL(
            Y.T, K=atoms, iter=iterations, posAlpha=positive, posD=positive, numThreads=1, verbose=False, **goal
        )
        if (spent := time.process_time() - start) >= 0.9 * seconds:
            return spent, np.asarray(D.T, dtype=np.float64)
        iterations = math.ceil(iterations * (3 if spent < seconds / 20 else 1.1 * seconds / spent))


def spams_training(Y: Array, atoms: int, penalty: float, marks: Sequence[int]) -> Curve:
    """The dictionary of a run of each length in seconds, with the time that it really took."""
    return (spams_for(mark, Y, atoms, False, {"lambda1": penalty}) for mark in marks)


def sklearn_training(Y: Array, atoms: int, penalty: float, marks: Sequence[int]) -> Curve:
    """The dictionary of one run as it passes each mark."""
    learner = MiniBatchDictionaryLearning(atoms, alpha=penalty, batch_size=256, random_state=0)
    rng, spent = np.random.default_rng(0), 0.0
    for mark in marks:
        while spent < mark:
            start = time.process_time()
            learner.partial_fit(Y[rng.integers(len(Y), size=256)])
            spent += time.process_time() - start
        yield spent, np.array(learner.components_, dtype=np.float64)
