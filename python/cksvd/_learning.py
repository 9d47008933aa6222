"""Learning a dictionary."""

import os
import warnings
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray
from sklearn.exceptions import NotFittedError

from . import _calls, _inputs, _settings
from . import _parameters as check
from ._base import BaseCoder
from ._errors import EngineWarning, text_of
from ._inputs import Matrix
from ._progress import Listener, Progress


class DictionaryLearning(BaseCoder):
    """Learns atoms such that each sample is close to a sum of a few of them, as `cksvd-run train` does.

    `sparsity`, `coder`, `alpha`, `lambda2`, `mean_sparsity`, `max_error`, `solver`, `positive_code`, `missing`,
    `center`, `sparse_output` and `n_jobs` are those of `SparseCoder`. They hold for both `fit` and `transform`,
    and may be changed between the two. The default `coder` is the preset's: "ormp" for "fast".

    Parameters
    ----------
    n_components : int, default=None
        The number of atoms. By default, that of `dict_init`, or else the number of features.
    positive_dict : bool, default=False
        Atoms are never negative.
    center_features : bool, default=False
        Remove the mean sample first, and keep it as `mean_`.
    normalize : bool, default=False
        Train on samples scaled to unit norm, so that faint ones count as much as strong ones.
    holdout_share : float, default=None
        Leave this share of the samples out of training, and give their error in `holdout_error_`.
    preset : {"fast", "ksvd", "paper"}, default="fast"
        "fast" reaches a good dictionary soonest. The others are K-SVD and Cloud K-SVD as published.
        It gives the defaults of `tol`, `batch_size`, `block`, `power_iters`, `init`, `replace` and `precision`.
    max_iter : int, default=None
        Stop after this many iterations, each on one batch.
    tol : float, default=None
        Stop when the error falls by a smaller share than this. It has a default only without `max_iter`
        and `max_time`.
    max_time : float, default=None
        Stop after this many seconds.
    batch_size : int, "auto" or "all", default=None
        Samples in an iteration.
    block : int or "all", default=None
        Atoms updated together.
    power_iters : int, default=None
        Power steps for each atom's update.
    init : {"data", "random", "dct"}, default=None
        The first atoms: samples, noise, or cosines.
    dict_init : array of shape (n_components, n_features), default=None
        The first atoms, in the place of `init`.
    replace : bool, default=None
        Replace atoms that are unused or that duplicate another.
    patch_shape : sequence of int, default=None
        The rows, columns and perhaps channels of samples that are image patches, for `init="dct"` and for
        the commands that draw or apply a saved model.
    precision : {"f32", "f64"}, default=None
        The arithmetic. By default `fit` has the preset's, and `transform` that of its samples.
    verbose : bool, default=False
        Print the progress of `fit` on standard error.
    callback : callable, default=None
        Gets a `Progress` for each iteration, on the thread that called `fit`. An exception in it ends the fit.
    random_state : int or RandomState, default=None
        An int is the command line's `--seed`, and gives the same atoms. None draws one from NumPy.

    Attributes
    ----------
    components_ : float64 array of shape (n_components, n_features)
        The atoms, each of norm 1.
    mean_ : array of shape (n_features,) or None
        What `center_features` removed.
    usage_ : array of shape (n_components,)
        The share of the samples that used each atom.
    error_, holdout_error_ : arrays
        The root mean square error per cell in each iteration of the last call. The second is empty without
        `holdout_share`, and NaN where it was not measured.
    n_iter_ : int
        The iterations so far.
    stop_reason_ : {"converged", "iters", "max-time", "limit"}
        "limit" is a default run that ended while it was still improving.
    """

    def __init__(
        self,
        n_components: int | None = None,
        *,
        sparsity: int | None = None,
        coder: str | None = None,
        alpha: float | None = None,
        lambda2: float | None = None,
        mean_sparsity: float | None = None,
        max_error: float | None = None,
        solver: str | None = None,
        positive_code: bool = False,
        positive_dict: bool = False,
        missing: str = "refuse",
        center: bool = False,
        center_features: bool = False,
        normalize: bool = False,
        holdout_share: float | None = None,
        preset: str = "fast",
        max_iter: int | None = None,
        tol: float | None = None,
        max_time: float | None = None,
        batch_size: int | str | None = None,
        block: int | str | None = None,
        power_iters: int | None = None,
        init: str | None = None,
        dict_init: ArrayLike | None = None,
        replace: bool | None = None,
        patch_shape: Sequence[int] | None = None,
        precision: str | None = None,
        sparse_output: bool = False,
        n_jobs: int | None = None,
        verbose: bool = False,
        callback: Callable[[Progress], object] | None = None,
        random_state: Any = None,
    ) -> None:
        self.n_components = n_components
        self.sparsity = sparsity
        self.coder = coder
        self.alpha = alpha
        self.lambda2 = lambda2
        self.mean_sparsity = mean_sparsity
        self.max_error = max_error
        self.solver = solver
        self.positive_code = positive_code
        self.positive_dict = positive_dict
        self.missing = missing
        self.center = center
        self.center_features = center_features
        self.normalize = normalize
        self.holdout_share = holdout_share
        self.preset = preset
        self.max_iter = max_iter
        self.tol = tol
        self.max_time = max_time
        self.batch_size = batch_size
        self.block = block
        self.power_iters = power_iters
        self.init = init
        self.dict_init = dict_init
        self.replace = replace
        self.patch_shape = patch_shape
        self.precision = precision
        self.sparse_output = sparse_output
        self.n_jobs = n_jobs
        self.verbose = verbose
        self.callback = callback
        self.random_state = random_state

    def fit(self, X: ArrayLike, y: object = None) -> "DictionaryLearning":
        """Learn a dictionary from the samples X, of shape (n_samples, n_features)."""
        Y = _inputs.samples(self, X, reset=True)
        arguments = _settings.training_of(self, Y.shape[1]) | _settings.stopping_of(self)
        for message in self._train(samples=Y, **arguments):
            warnings.warn(message, EngineWarning, stacklevel=2)
        return self

    def partial_fit(self, X: ArrayLike, y: object = None) -> "DictionaryLearning":
        """Improve the dictionary with one pass over more samples, or start it from them.

        It goes on from `fit`, `load` or an earlier call, and takes no notice of the rules for stopping.
        The mean of `center_features` stays that of the first call.
        """
        fitted = self.__sklearn_is_fitted__()
        Y = _inputs.samples(self, X, reset=not fitted)
        arguments = _settings.training_of(self, Y.shape[1], self._dictionary_for(Y) if fitted else None)
        if fitted:
            arguments |= {"record": self._record, "mean": self._trained()["mean"]}
        # The engine's warnings judge a whole corpus, and would be wrong about a batch.
        self._train(samples=Y, partial=True, **arguments)
        return self

    def save(self, path: str | os.PathLike[str]) -> None:
        """Write the model file that `cksvd-run` and `cksvd.load` read, with the coding parameters as they are now."""
        self._check_fitted()
        D = self._dictionary(0)
        coding = self._coding(*D.shape)
        _calls.run("save", path=text_of(path), record=self._record, atoms=D, coding=coding, **self._trained())

    def _train(self, **arguments: object) -> list[str]:
        """Return the engine's warnings."""
        listener = Listener(bool(self.verbose), self.callback)
        wanted = listener.verbose or self.callback is not None
        self._take(_calls.run("train", listener, progress=wanted, threads=check.threads(self.n_jobs), **arguments))
        listener.print_latest()
        return listener.warnings

    def _take(self, model: dict[str, Any]) -> None:
        self.components_: Matrix = model["atoms"]
        self.usage_: Matrix = model["usage"]
        self.error_: Matrix = model["rmse"]
        self.holdout_error_: Matrix = model["holdout_rmse"]
        self.mean_: Matrix | None = model["mean"] if len(model["mean"]) else None
        self.n_iter_: int = model["iterations"]
        self.stop_reason_: str = model["stop_reason"]
        self.n_features_in_: int = self.components_.shape[1]
        self._record: NDArray[np.uint8] = model["record"]

    def __sklearn_is_fitted__(self) -> bool:
        return "components_" in vars(self)

    def _check_fitted(self) -> None:
        if not self.__sklearn_is_fitted__():
            raise NotFittedError(f"This {type(self).__name__} is not fitted yet: call fit, or use cksvd.load.")

    def _dictionary(self, features: int) -> Matrix:
        return _inputs.atoms("components_", self.components_)

    def _trained(self) -> dict[str, Any]:
        mean = None if self.mean_ is None else np.require(self.mean_, np.float64, ["C", "A"])
        normalize = check.flag("normalize", self.normalize)
        return {"preset": check.word("preset", self.preset), "mean": mean, "normalize": normalize}

    def _rebuild(self, codes: Any, D: Matrix) -> Matrix:
        rebuilt = super()._rebuild(codes, D)
        if self.mean_ is not None:
            rebuilt += self.mean_
        return rebuilt

    @property
    def n_components_(self) -> int:
        """The number of atoms."""
        return len(self.components_)

    _n_features_out = n_components_


def load(path: str | os.PathLike[str]) -> DictionaryLearning:
    """Return the fitted estimator in a model of `save` or `cksvd-run train`, with the parameters that it records.

    Any HDF5 file with a matrix /D of atoms, or a NumPy file of them, will do too.
    """
    os.stat(path)  # for Python's own FileNotFoundError
    model = _calls.run("load", path=text_of(path))
    learner = DictionaryLearning(len(model["atoms"]), **_settings.parameters_in(model["config"] or {}))
    learner._take(model)
    return learner
