"""Learning a dictionary."""

import os
import warnings
from collections.abc import Callable
from dataclasses import KW_ONLY, dataclass
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray
from sklearn.exceptions import NotFittedError

from . import _calls, _inputs
from . import _checks as check
from ._base import SHARED_HELP, BaseCoder, defaults_of, given
from ._errors import EngineWarning, text_of
from ._inputs import Matrix, Samples
from ._parameters import LEARNING_HELP, LearningParameters
from ._progress import Listener, Progress

_LEARNING = defaults_of(LearningParameters)
_STOPPING = ("max_iter", "tol", "max_time", "holdout_share")


@dataclass(repr=False, eq=False)
class DictionaryLearning(LearningParameters, BaseCoder):
    __doc__ = f"""Learns atoms such that each sample is close to a sum of a few of them, as `cksvd-run train` does.

    The parameters of `SparseCoder` hold for both `fit` and `transform`, and may be changed between the two. The
    default `coder` is the preset's: for "fast" that is "ormp", or "shortlist" for a large dictionary. By default `fit`
    has the preset's `precision`, and `transform` that of its samples. The default `n_components` is that of
    `dict_init`, or else the number of features. `max_time` is in seconds.
    An int as `random_state` is the command line's `--seed`, and None draws one from NumPy.

    Parameters
    ----------
{LEARNING_HELP}{SHARED_HELP}\
    dict_init : array of shape (n_components, n_features), default=None
        The first atoms, in the place of `init`.
    verbose : bool, default=False
        Print the progress of `fit` on standard error.
    callback : callable, default=None
        Gets a `Progress` for each iteration, on the thread that called `fit`. An exception in it ends the fit.

    Attributes
    ----------
    components_ : float64 array of shape (n_components, n_features)
        The atoms, each of norm 1.
    mean_ : array of shape (n_features,) or None
        What `center_features` removed.
    usage_ : array of shape (n_components,)
        The share of the samples that use each atom; after `partial_fit`, of those in its last batch.
    rmse_, holdout_rmse_ : float or None
        The root mean square error per cell of `components_`, as `score` would find it on all the samples of
        `fit`, and on those held out. None if it was not measured, as by `partial_fit`.
    error_, holdout_error_ : arrays
        The root mean square error per cell of each batch of the last call, before its update. The second is
        empty without `holdout_share`, and NaN where it was not measured.
    n_iter_ : int
        The iterations so far.
    stop_reason_ : {"converged", "iters", "max-time", "limit"}
        "limit" is a default run that ended while it was still improving.
    """

    n_components: int | None = None
    _: KW_ONLY
    dict_init: ArrayLike | None = None
    verbose: bool = False
    callback: Callable[[Progress], object] | None = None

    def fit(self, X: Samples, y: object = None, **reading: object) -> "DictionaryLearning":
        """Learn a dictionary from the samples X, of shape (n_samples, n_features).

        X may also be a path, or a list of paths, that `cksvd-run train` takes. Its flags for shards and images are
        then keywords, such as `dataset="/run/Y"` or `size=8`.
        """
        if self.tol == 0 and self.max_iter is None and self.max_time is None:
            raise ValueError("with tol=0 the fit would never end; give max_iter or max_time too")
        with self._all_or_nothing():
            if files := _inputs.files(X, reading):
                self.__dict__.pop("feature_names_in_", None)
                arguments = files | self._training(self._features_in(files))
            else:
                Y = _inputs.samples(self, X, reset=True)
                arguments = {"samples": Y} | self._training(Y.shape[1])
            for message in self._train(**arguments):
                warnings.warn(message, EngineWarning, stacklevel=2)
        return self

    def partial_fit(self, X: ArrayLike, y: object = None) -> "DictionaryLearning":
        """Improve the dictionary with more samples, however few, or start it from them.

        It goes on from `fit`, `load` or an earlier call, and takes no notice of the rules for stopping.
        """
        fitted = self.__sklearn_is_fitted__()
        with self._all_or_nothing():
            Y = _inputs.samples(self, X, reset=not fitted)
            arguments = self._training(Y.shape[1], self._dictionary_for(Y) if fitted else None)
            for name in _STOPPING:
                arguments["parameters"].pop(name, None)
            if fitted:
                arguments |= {"record": self._record, "recent": vars(self).get("_recent")}
                arguments["mean"] = self._trained()["mean"]
            self._train(samples=Y, partial=True, **arguments)
        return self

    def save(self, path: str | os.PathLike[str]) -> None:
        """Write the model file that `cksvd-run` and `cksvd.load` read, with the coding parameters as they are now."""
        self._check_fitted()
        D, arguments = self._dictionary(0), self._trained()
        arguments["coding"] |= self._coding(*D.shape)
        _calls.run("save", path=text_of(path), record=self._record, atoms=D, **arguments)

    def _features_in(self, files: dict[str, Any]) -> int:
        """0 if nothing depends on them, since opening the files may mean unpacking them."""
        budget = self.sparsity or self.mean_sparsity or self.alpha or self.max_error
        needless = self.n_components and budget and self.dict_init is None and self.patch_shape is None
        return 0 if needless else int(_calls.run("count_features", **files))

    def _training(self, features: int, start: Matrix | None = None) -> dict[str, Any]:
        """The parameters and the first atoms of a training. A start replaces dict_init."""
        name = "components_"
        if start is None and self.dict_init is not None:
            start = _inputs.atoms(name := "dict_init", self.dict_init)
        if (atoms := self.n_components) is None:
            atoms = features if start is None else len(start)
        if not check.is_count(atoms):
            raise ValueError(f"n_components must be a whole number above 0, but is {atoms!r}")
        if start is not None and start.shape != (atoms, features):
            raise ValueError(
                f"{name} has the shape {start.shape}, but n_components × n_features is {(atoms, features)}"
            )
        if self.center and features == 1:
            raise ValueError("center=True leaves nothing of samples with n_features=1")
        parameters = given(self, _LEARNING) | self._coding(atoms, features)
        parameters |= {"n_components": atoms, "random_state": check.seed(self.random_state)}
        if self.patch_shape is not None:
            parameters["patch_shape"] = check.patch_shape(self.patch_shape, features)
        return {"parameters": parameters, "start": start}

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
        self.rmse_: float | None = (model["final"]["RMSE"] or [None])[0]
        self.holdout_rmse_: float | None = (model["final"]["HoldoutRMSE"] or [None])[0]
        self.error_: Matrix = model["rmse"]
        self.holdout_error_: Matrix = model["holdout_rmse"]
        self.mean_: Matrix | None = model["mean"] if len(model["mean"]) else None
        self.n_iter_: int = model["iterations"]
        self.stop_reason_: str = model["stop_reason"]
        self.n_features_in_: int = self.components_.shape[1]
        self._record: NDArray[np.uint8] = model["record"]
        self._recent: Matrix = model["recent"]
        self._traits: dict[str, Any] = model["traits"]

    def __sklearn_is_fitted__(self) -> bool:
        return "components_" in vars(self)

    def _check_fitted(self) -> None:
        if not self.__sklearn_is_fitted__():
            raise NotFittedError(f"This {type(self).__name__} is not fitted yet: call fit, or use cksvd.load.")

    def _dictionary(self, features: int) -> Matrix:
        return _inputs.atoms("components_", self.components_)

    def _trained(self) -> dict[str, Any]:
        mean = None if self.mean_ is None else np.require(self.mean_, np.float64, ["C", "A"])
        coding = given(self, {"normalize": False})
        return {
            "coding": coding,
            "preset": str(self.preset or "fast"),
            "mean": mean,
            "traits": vars(self).get("_traits"),
        }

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
    learner = DictionaryLearning(**model["parameters"] | {"n_components": len(model["atoms"])})
    learner._take(model)
    return learner
