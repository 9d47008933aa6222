"""The dictionary learning of `sklearn.decomposition`, on cksvd's engine. Change the import, and nothing else.

The classes derive from scikit-learn's, and have the parameters of the version that is installed. Those that only
steer its solvers have no effect here: `fit_algorithm` and `method`, `transform_max_iter` and `method_max_iter`,
`code_init`, `shuffle`, `max_no_improvement`, the `tol` of mini-batches, and `gram`, `cov`, `copy_cov`, `init` and
`max_iter` of `sparse_encode`.
"""

import math
from collections.abc import Callable
from contextlib import suppress
from dataclasses import asdict
from typing import Any, Literal

import numpy as np
from numpy.typing import ArrayLike
from sklearn import decomposition as theirs
from sklearn.base import TransformerMixin
from sklearn.utils import check_array, check_random_state
from sklearn.utils.extmath import svd_flip
from sklearn.utils.validation import check_is_fitted

from . import _inputs, _learning
from ._encoding import encode, penalty, refuse_as_they_do
from ._errors import NothingToLearn
from ._inputs import Matrix
from ._settling import settle

__all__ = [
    "DictionaryLearning",
    "MiniBatchDictionaryLearning",
    "SparseCoder",
    "dict_learning",
    "dict_learning_online",
    "sparse_encode",
]

Algorithm = Literal["lasso_lars", "lasso_cd", "lars", "omp", "threshold"]
Method = Literal["lars", "cd"]
Callback = Callable[[dict[str, Any]], object]
Seed = int | np.random.RandomState | None

# The engine stops when doubling its work gains less than this. scikit-learn's mini-batches stop far sooner.
_GAIN = 0.05
# Mini-batches end in whole passes where those are cheap: so many at most, over so many samples in all, while they gain.
_LAST_PASSES, _LAST_SAMPLES, _LAST_GAIN = 100, 1 << 14, 1e-5


class _Coding(TransformerMixin):
    def transform(self, X: ArrayLike) -> Any:
        """Return the codes of the samples X, by `transform_algorithm`."""
        codes = encode(*self._problem(X))
        return np.hstack([codes, -codes]).clip(0) if self.split_sign else codes

    def _atoms_and_alpha(self) -> tuple[ArrayLike, float | None]:
        check_is_fitted(self)
        return self.components_, self.alpha if self.transform_alpha is None else self.transform_alpha

    def _problem(self, X: ArrayLike) -> tuple[Matrix, Matrix, str, int | None, float | None, bool, int | None]:
        """The arguments of encode."""
        dictionary, alpha = self._atoms_and_alpha()
        Y = _finite(_inputs.samples(self, X, reset=False))
        D = _finite(_inputs.atoms("dictionary", dictionary), "dictionary")
        return Y, D, self.transform_algorithm, self.transform_n_nonzero_coefs, alpha, self.positive_code, self.n_jobs


class SparseCoder(_Coding, theirs.SparseCoder):
    """`sklearn.decomposition.SparseCoder`, with cksvd's coders."""

    def transform(self, X: ArrayLike, y: object = None) -> Any:
        """Return the codes of the samples X, by `transform_algorithm`."""
        return super().transform(X)

    def _atoms_and_alpha(self) -> tuple[ArrayLike, float | None]:
        return self.dictionary, self.transform_alpha


class _Learning(_Coding):
    def _samples(self, X: ArrayLike, reset: bool) -> Matrix:
        self._validate_params()
        Y = _finite(_inputs.samples(self, X, reset=reset))
        if self.fit_algorithm == "lars":
            refuse_as_they_do(Y[:1], Y[:1], "lars", self.positive_code)
        return Y

    def _start(self, Y: Matrix, random: np.random.RandomState) -> Matrix:
        """dict_init, with random atoms where it has none or zeros."""
        D = random.standard_normal((self.n_components or Y.shape[1], Y.shape[1]))
        D = np.abs(D) if self.positive_dict else D
        D /= np.linalg.norm(D, axis=1, keepdims=True)
        if self.dict_init is not None:
            given = check_array(self.dict_init, input_name="dict_init")[: len(D)]
            if given.shape[1] != Y.shape[1]:
                raise ValueError(f"dict_init has {given.shape[1]} features, but X has {Y.shape[1]}")
            np.copyto(D[: len(given)], given, where=given.any(axis=1, keepdims=True))
        return D

    def _engine(self, Y: Matrix) -> tuple[_learning.DictionaryLearning, Matrix]:
        """Our estimator, and the atoms that stand until it has learned any."""
        random = check_random_state(self.random_state)
        start = self._start(Y, random)
        return _learning.DictionaryLearning(
            len(start),
            alpha=penalty(self.alpha, Y),
            dict_init=None if self.dict_init is None else start,
            positive_code=bool(self.positive_code),
            positive_dict=bool(self.positive_dict),
            precision="f64",
            random_state=int(random.randint(2**31)),
            n_jobs=self.n_jobs,
            verbose=bool(self.verbose),
        ), start

    def _settle(self, Y: Matrix, D: Matrix, passes: int, tol: float, tell: Callback | None = None) -> list[float]:
        """Change D, and return the cost after each pass."""
        costs: list[float] = []
        if passes:
            D[:] = np.where((D > 0).any(axis=1, keepdims=True), D.clip(0), -D) if self.positive_dict else D
            D /= np.linalg.norm(D, axis=1, keepdims=True)
        steps = settle(Y, D, self.alpha, bool(self.positive_code), bool(self.positive_dict), self.n_jobs)
        while len(costs) < passes and (len(costs) < 2 or costs[-2] - costs[-1] > tol * costs[-1]):
            costs.append(next(steps))
            if tell is not None:
                tell({"iteration": len(costs), "cost": costs[-1], "dictionary": D})
        return costs


def _finite(X: Matrix, name: str = "X") -> Matrix:
    """Their error names no parameter that their classes lack."""
    with np.errstate(all="ignore"):
        return X if np.isfinite(np.vdot(X, X)) else check_array(X, input_name=name)


def _train(engine: _learning.DictionaryLearning, Y: Matrix, start: Matrix) -> Matrix:
    """Fit without warnings, and return a copy of the atoms. Samples that no atom can code leave the start."""
    with suppress(NothingToLearn):
        engine._train(samples=Y, **engine._training(Y.shape[1]))
        return engine.components_.copy()
    return start


class DictionaryLearning(_Learning, theirs.DictionaryLearning):
    """`sklearn.decomposition.DictionaryLearning`, with cksvd's engine.

    It starts from `dict_init`, or else from atoms that the engine has learned, or the singular vectors of a few
    samples if those do better. `max_iter`, `tol`, `error_` and `n_iter_` are of the passes over all samples that
    follow. `callback` gets the "iteration", "cost" and "dictionary".
    """

    def fit(self, X: ArrayLike, y: object = None) -> "DictionaryLearning":
        """Learn a dictionary from the samples X."""
        self._fit(X)
        return self

    def fit_transform(self, X: ArrayLike, y: object = None) -> Any:
        """Learn a dictionary, and return the lasso's codes that it was fitted with, whatever `transform` gives."""
        Y = self._fit(X)
        return encode(Y, self.components_, "lasso_cd", None, self.alpha, self.positive_code, self.n_jobs)

    def _fit(self, X: ArrayLike) -> Matrix:
        Y = self._samples(X, reset=True)
        engine, D = self._engine(Y)
        if self.dict_init is None:
            D = self._better_start(Y, _train(engine, Y, D))
        self.error_: list[float] = self._settle(Y, D, self.max_iter, self.tol, getattr(self, "callback", None))
        self.components_: Matrix = D.astype(Y.dtype)
        self.n_iter_: int = len(self.error_)
        return Y

    def _better_start(self, Y: Matrix, D: Matrix) -> Matrix:
        """The cost of a few samples has minima that lie percents apart, so scikit-learn's start is tried too."""
        if len(Y) * _LAST_PASSES > _LAST_SAMPLES:
            return D
        left, _, right = np.linalg.svd(Y, full_matrices=False)
        singular = np.vstack([svd_flip(left, right)[1], D[len(right) :]])[: len(D)]
        passes = min(self.max_iter, _LAST_PASSES)
        return min(D, singular, key=lambda start: self._settle(Y, start.copy(), passes, _LAST_GAIN)[-1:])


class MiniBatchDictionaryLearning(_Learning, theirs.MiniBatchDictionaryLearning):
    """`sklearn.decomposition.MiniBatchDictionaryLearning`, with cksvd's engine.

    The engine sizes its own batches, and takes at most as many steps as `max_iter` and `batch_size` come to.
    `callback` gets the fields of a `cksvd.Progress`.
    """

    def fit(self, X: ArrayLike, y: object = None) -> "MiniBatchDictionaryLearning":
        """Learn a dictionary from the samples X."""
        Y = self._samples(X, reset=True)
        engine, D = self._engine(Y)
        # Before scikit-learn 1.4 these two have no numbers as defaults.
        passes = 1000 if self.max_iter is None else self.max_iter
        batches = math.ceil(len(Y) / (256 if isinstance(self.batch_size, str) else self.batch_size))
        if passes:
            engine.set_params(max_iter=min(passes * batches, 2**31), tol=_GAIN)
            if self.callback is not None:
                engine.callback = lambda progress: self.callback(asdict(progress))
            D, engine.callback = _train(engine, Y, D), None
            self._settle(Y, D, min(_LAST_PASSES, _LAST_SAMPLES // len(Y)), _LAST_GAIN)
        self._learner = engine
        self.components_: Matrix = D.astype(Y.dtype)
        self.n_steps_: int = getattr(engine, "n_iter_", 0)
        self.n_iter_: float = np.ceil(self.n_steps_ / batches)
        return self

    def partial_fit(self, X: ArrayLike, y: object = None) -> "MiniBatchDictionaryLearning":
        """Improve the dictionary with more samples, or start it from them."""
        begun = hasattr(self, "components_")
        Y = self._samples(X, reset=not begun)
        engine, D = (self._learner, self.components_) if begun else self._engine(Y)
        if not engine.__sklearn_is_fitted__():
            engine.dict_init = D if begun else engine.dict_init
        elif not np.array_equal(engine.components_.astype(D.dtype), D):
            engine.components_ = D
        engine.set_params(alpha=penalty(self.alpha, Y), n_jobs=self.n_jobs)
        engine.set_params(positive_code=bool(self.positive_code), positive_dict=bool(self.positive_dict))
        with suppress(NothingToLearn):
            D = engine.partial_fit(Y).components_
        self._learner, self.components_ = engine, D.astype(self.components_.dtype if begun else Y.dtype)
        self.n_steps_ = self.n_steps_ + 1 if begun else 1
        return self


def sparse_encode(
    X: ArrayLike,
    dictionary: ArrayLike,
    *,
    gram: ArrayLike | None = None,
    cov: ArrayLike | None = None,
    algorithm: Algorithm = "lasso_lars",
    n_nonzero_coefs: int | None = None,
    alpha: float | None = None,
    copy_cov: bool = True,
    init: ArrayLike | None = None,
    max_iter: int = 1000,
    n_jobs: int | None = None,
    check_input: bool = True,
    verbose: int = 0,
    positive: bool = False,
) -> Matrix:
    """Return the codes of the samples X, as `sklearn.decomposition.sparse_encode` does."""
    Y, D = (check_array(_inputs.holes_as_nan(A), dtype=[np.float64, np.float32]) for A in (X, dictionary))
    return encode(Y, D, algorithm, n_nonzero_coefs, alpha, positive, n_jobs)


def dict_learning(
    X: ArrayLike,
    n_components: int,
    *,
    alpha: float,
    max_iter: int = 100,
    tol: float = 1e-8,
    method: Method = "lars",
    n_jobs: int | None = None,
    dict_init: Matrix | None = None,
    code_init: Matrix | None = None,
    callback: Callback | None = None,
    verbose: bool = False,
    random_state: Seed = None,
    return_n_iter: bool = False,
    positive_dict: bool = False,
    positive_code: bool = False,
    method_max_iter: int = 1000,
) -> tuple[Any, ...]:
    """Return the codes, the atoms, the costs and perhaps their number, of a `DictionaryLearning`."""
    learner = DictionaryLearning(n_components, alpha=alpha, max_iter=max_iter, tol=tol, fit_algorithm=method)
    learner.set_params(n_jobs=n_jobs, dict_init=dict_init, verbose=verbose, random_state=random_state)
    learner.set_params(positive_dict=positive_dict, positive_code=positive_code).callback = callback
    codes = learner.set_output(transform="default").fit_transform(X)
    return (codes, learner.components_, learner.error_, learner.n_iter_)[: 4 if return_n_iter else 3]


def dict_learning_online(
    X: ArrayLike,
    n_components: int | None = 2,
    *,
    alpha: float = 1,
    max_iter: int = 100,
    return_code: bool = True,
    dict_init: Matrix | None = None,
    callback: Callback | None = None,
    batch_size: int = 256,
    verbose: bool = False,
    shuffle: bool = True,
    n_jobs: int | None = None,
    method: Method = "lars",
    random_state: Seed = None,
    positive_dict: bool = False,
    positive_code: bool = False,
    method_max_iter: int = 1000,
    tol: float = 1e-3,
    max_no_improvement: int | None = 10,
) -> Any:
    """Return the lasso's codes and the atoms of a `MiniBatchDictionaryLearning`, or only the atoms."""
    learner = MiniBatchDictionaryLearning(n_components, alpha=alpha, max_iter=max_iter, batch_size=batch_size)
    learner.set_params(n_jobs=n_jobs, dict_init=dict_init, verbose=verbose, random_state=random_state)
    learner.set_params(positive_dict=positive_dict, positive_code=positive_code, callback=callback)
    D = learner.set_params(fit_algorithm=method).fit(X).components_
    return (sparse_encode(X, D, alpha=alpha, positive=positive_code, n_jobs=n_jobs), D) if return_code else D
