"""What both estimators do with a dictionary."""

import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, fields
from typing import Any

import numpy as np
from numpy.typing import ArrayLike
from scipy.sparse import csr_matrix
from sklearn.base import BaseEstimator, ClassNamePrefixFeaturesOutMixin, TransformerMixin
from sklearn.utils import check_array, gen_batches

from . import _calls, _inputs
from . import _checks as check
from ._errors import EngineWarning
from ._inputs import Matrix, Samples
from ._parameters import CODING_HELP, CodingParameters

# Up to here the engine is done long before Ctrl-C is due, so it runs on the caller's thread, which is quicker.
_FEW_ROWS, _FEW_ATOMS, _FEW_VALUES = 16, 2048, 1 << 19
# The engine gives one thread this many rows at a time.
_PIECE_ROWS = 256


def given(estimator: object, defaults: dict[str, Any]) -> dict[str, Any]:
    """The parameters that are not at their defaults."""
    values = {}
    for name, default in defaults.items():
        if (value := getattr(estimator, name)) is not None and value is not default:
            values[name] = _inputs.for_json(value)
    return values


def defaults_of(parameters: Any) -> dict[str, Any]:
    return {field.name: field.default for field in fields(parameters)}


_CODING = defaults_of(CodingParameters)
_BUDGETS = ("sparsity", "mean_sparsity", "alpha", "max_error")

SHARED_HELP = f"""\
{CODING_HELP}\
    sparse_output : bool, default=False
        `transform` returns a CSR matrix.
    n_jobs : int, default=None
        Threads; -1 is every core. The default is `OMP_NUM_THREADS` if that is set, and otherwise every core.
        It does not change the result.
"""


@dataclass(kw_only=True, repr=False, eq=False)
class BaseCoder(CodingParameters, ClassNamePrefixFeaturesOutMixin, TransformerMixin, BaseEstimator):
    sparse_output: bool = False
    n_jobs: int | None = None

    def transform(self, X: Samples, sparse_output: bool | None = None, **reading: object) -> Any:
        """Return the codes of the samples X: a row for each sample and a column for each atom.

        They are float32 for float32 samples, and otherwise float64. With `sparse_output=True`, here or as
        the estimator's parameter, they are a `scipy.sparse.csr_matrix`.

        X may also be a path, or a list of paths, that `cksvd-run encode` takes. Its flags for shards and images are
        then keywords, such as `stride=4`, and the codes have the type of the `precision`.
        """
        sparse = check.flag("sparse_output", self.sparse_output if sparse_output is None else sparse_output)
        if files := _inputs.files(X, reading):
            found = self._encode_files(files)
            values = found["values"].astype(np.float32 if found["precision"] == "f32" else np.float64, copy=False)
            shape = len(found["ends"]), found["atoms"]
            matrix = csr_matrix((values, found["indices"], np.append(0, found["ends"])), shape=shape)
            return matrix if sparse else matrix.toarray()
        Y, D = self._problem(X)
        if sparse:
            return self._sparse_codes(Y, D)
        codes = np.zeros((len(Y), len(D)), Y.dtype)
        self._encode(Y, D, dense=codes)
        return codes

    def fit_transform(self, X: Samples, y: object = None, sparse_output: bool | None = None, **reading: object) -> Any:
        """`fit`, and then `transform`."""
        # Training draws some patches of the size that it is given, and coding takes all at a stride.
        coded = {name: value for name, value in reading.items() if name not in ("count", "min_std")}
        if "size" in coded:
            coded.setdefault("stride", 1)
        X = _inputs.listed(X)
        with self._all_or_nothing():
            return self.fit(X, **reading).transform(X, sparse_output, **coded)

    def inverse_transform(self, X: ArrayLike) -> Matrix:
        """Return the samples that the codes X, dense or sparse, stand for.

        Codes do not hold the means that `center=True` removes; `reconstruct` gives those back too.
        """
        self._check_fitted()
        codes = check_array(_inputs.holes_as_nan(X), accept_sparse="csr", dtype=[np.float64, np.float32])
        D = self._dictionary(codes.shape[1])
        if codes.shape[1] != len(D):
            raise ValueError(f"the codes have {codes.shape[1]} columns, but the dictionary has {len(D)} atoms")
        return self._rebuild(codes, D)

    def reconstruct(self, X: ArrayLike) -> Matrix:
        """Return the samples X as their codes give them back, with every mean added and missing cells filled in."""
        Y, D = self._problem(X)
        means = np.zeros(len(Y))
        return self._rebuild(self._sparse_codes(Y, D, means=means), D, means)

    def score(self, X: Samples, y: object = None, **reading: object) -> float:
        """Return minus the root mean square error per cell of coding X, so that higher is better.

        X is an array or paths, as for `transform`.
        A larger model nearly always scores higher. To choose a size, use `cksvd.hidden_score`.
        """
        if files := _inputs.files(X, reading):
            return -float(self._encode_files(files, score=True)["rmse"])
        return -float(self._encode(*self._problem(X), score=True)["rmse"])

    @contextmanager
    def _all_or_nothing(self) -> Iterator[None]:
        """A call that fails leaves the estimator as it was."""
        before = dict(vars(self))
        try:
            yield
        except BaseException:
            self.__dict__ = before
            raise

    def _hear(self, news: dict[str, str]) -> None:
        warnings.warn(news["warning"], EngineWarning, stacklevel=5)

    def _check_fitted(self) -> None:
        pass

    def _dictionary(self, features: int) -> Matrix:
        raise NotImplementedError

    def _trained(self) -> dict[str, Any]:
        """What a fit adds to the arguments of encode."""
        return {"coding": {}}

    def _problem(self, X: Samples) -> tuple[Matrix, Matrix]:
        self._check_fitted()
        Y = _inputs.samples(self, X, reset=False)
        return Y, self._dictionary_for(Y)

    def _dictionary_for(self, Y: Matrix) -> Matrix:
        D = self._dictionary(Y.shape[1])
        if Y.shape[1] != D.shape[1]:
            hint = " Atoms must be the dictionary's rows." if Y.shape[1] == len(D) else ""
            name = type(self).__name__
            raise ValueError(f"X has {Y.shape[1]} features, but {name} is expecting {D.shape[1]} features.{hint}")
        return D

    def _coding(self, atoms: int, features: int) -> dict[str, Any]:
        coding = given(self, _CODING)
        # Both are limits, so a grid may pair them with fewer atoms.
        for name in ("sparsity", "mean_sparsity"):
            if isinstance(limit := coding.get(name), (int, float)) and limit > atoms:
                coding[name] = atoms
        if not any(name in coding and (coding[name] or name != "max_error") for name in _BUDGETS):
            coding["sparsity"] = min(max(features // 10, 1), atoms)
        return coding

    def _encode(self, Y: Matrix, D: Matrix, **outputs: object) -> Any:
        arguments = self._trained()
        coding = {"precision": "f32" if Y.itemsize == 4 else "f64"} | self._coding(*D.shape) | arguments.pop("coding")
        threads = check.threads(self.n_jobs)
        short = len(Y) <= _FEW_ROWS and len(D) <= _FEW_ATOMS and D.size <= _FEW_VALUES
        return (_calls.call if short else _calls.run)(
            "encode",
            self._hear,
            samples=Y,
            atoms=D,
            coding=coding,
            threads=threads if len(Y) > _PIECE_ROWS else 1,
            **arguments,
            **outputs,
        )

    def _encode_files(self, files: dict[str, Any], score: bool = False) -> Any:
        self._check_fitted()
        D, arguments = self._dictionary(getattr(self, "n_features_in_", 0)), self._trained()
        if not D.size:  # each feature is an atom, and no fit has counted them
            D = self._dictionary(_calls.run("count_features", **files))
        arguments["coding"] = self._coding(*D.shape) | arguments["coding"]
        threads = check.threads(self.n_jobs)
        found = _calls.run("encode_files", self._hear, atoms=D, threads=threads, score=score, **files, **arguments)
        return found | {"atoms": len(D)}

    def _sparse_codes(self, Y: Matrix, D: Matrix, **outputs: object) -> Any:
        if len(Y) == 1:  # NumPy finds one row's entries sooner than it takes over the engine's arrays
            self._encode(Y, D, dense=(codes := np.zeros(len(D), Y.dtype)), **outputs)
            used = codes.nonzero()[0].astype(np.int32)
            return csr_matrix((codes[used], used, np.array([0, len(used)], np.int32)), shape=(1, len(D)))
        starts = np.zeros(len(Y) + 1, np.int64)
        result = self._encode(Y, D, starts=starts, **outputs)
        # Given as they are, SciPy would scan the indices for their largest, or widen them.
        rows = starts.astype(np.int32) if starts[-1] < 2**31 else starts
        return csr_matrix((result["values"], result["indices"], rows), shape=(len(Y), len(D)))

    def _rebuild(self, codes: Any, D: Matrix, means: Matrix | None = None) -> Matrix:
        rebuilt, feature_mean = np.asarray(codes @ D.astype(codes.dtype, copy=False)), getattr(self, "mean_", None)
        if feature_mean is not None and means is not None:
            # The two may all but cancel, so they are added in float64 before the result is rounded.
            for rows in gen_batches(len(rebuilt), 1024):
                rebuilt[rows] += means[rows, None] + feature_mean
        elif feature_mean is not None:
            rebuilt += feature_mean
        elif means is not None:
            rebuilt += means[:, None]
        return rebuilt

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.transformer_tags.preserves_dtype = ["float64", "float32"]
        tags.input_tags.allow_nan = self.missing in ("skip", "mask")
        return tags

    def _more_tags(self) -> dict[str, Any]:
        """The same for scikit-learn before 1.6."""
        return {"preserves_dtype": [np.float64, np.float32], "allow_nan": self.missing in ("skip", "mask")}
