"""Arrays, paths and settings as the engine takes them."""

import math
import os
from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray
from sklearn.utils import check_array, validation

from ._datasets import as_meant
from ._errors import text_of

Matrix = NDArray[np.floating[Any]]
Path = str | os.PathLike[str]
Samples = ArrayLike | Path | Sequence[Path] | Iterator[Path]

_FLOATS = (np.dtype(np.float64), np.dtype(np.float32))


def for_json(value: object) -> object:
    """What JSON cannot hold goes as text, for the engine to refuse."""
    value = value.tolist() if isinstance(value, (np.generic, np.ndarray)) else value
    plain = isinstance(value, (int, str, list, tuple)) or isinstance(value, float) and math.isfinite(value)
    return value if plain else str(value)


def settings(given: dict[str, object], axes: int = 0) -> dict[str, object]:
    """Flags as keywords. Sizes go as the command spells them, and one number is a window if the array has one axis."""
    values = {name: for_json(value) for name, value in given.items() if value is not None}
    for name in values.keys() & {"size", "stride"}:
        if isinstance(sides := values[name], (list, tuple)):
            values[name] = "".join(f"{side}," for side in sides)
        elif axes == 1 and isinstance(sides, int):
            values[name] = f"{sides},"
    return values


def listed(X: Samples) -> Samples:
    """X, but a generator of paths as a list, which can be read twice."""
    if not isinstance(X, Iterator):
        return X
    paths: list[Path] = []
    for path in X:
        if not isinstance(path, (str, os.PathLike)):
            raise TypeError(f"a generator must yield paths, not {type(path).__name__}; partial_fit takes batches")
        paths.append(path)
    if not paths:
        raise ValueError("the generator yields no path: it has matched no file, or an earlier call has used it up")
    return paths


def files(X: Any, reading: dict[str, object]) -> dict[str, Any] | None:
    """The arguments that name X to the engine, if it is a path or a list of them."""
    X = listed(X)
    paths = X if isinstance(X, (list, tuple)) and X else [X]
    if all(isinstance(path, (str, os.PathLike)) for path in paths):
        return {"paths": [text_of(path) for path in paths], "reading": settings(reading)}
    if reading:
        raise TypeError(f"{min(reading)} is no argument for an array; such keywords say how files are read")
    return None


def is_ready(X: Any, types: tuple[np.dtype[Any], ...] = _FLOATS) -> bool:
    """Whether X can be used in place. scikit-learn takes longer to find that out than the engine to code a row."""
    if type(X) not in (np.ndarray, np.memmap) or X.ndim != 2 or X.size == 0 or X.dtype not in types:
        return False
    flags = X.flags
    return bool(flags.c_contiguous and flags.aligned)


def holes_as_nan(X: Any) -> Any:
    """NumPy and scikit-learn drop a masked array's mask, and would use whatever lies under it."""
    if isinstance(X, (list, tuple)) and any(isinstance(row, np.ma.MaskedArray) for row in X):
        return [holes_as_nan(row) for row in X]
    if not isinstance(X, np.ma.MaskedArray):
        return X
    return np.where(np.ma.getmaskarray(X), np.float32(np.nan), X.data) if np.ma.is_masked(X) else X.data


def samples(estimator: Any, X: Any, *, reset: bool) -> Matrix:
    """X as C-ordered floats, with scikit-learn's checks of the features. The engine finds NaN and infinity."""
    fitted = vars(estimator)
    unnamed = not reset and "feature_names_in_" not in fitted
    if unnamed and is_ready(X) and X.shape[1] == fitted.get("n_features_in_", X.shape[1]):
        return np.asarray(X)
    if isinstance(X, (str, os.PathLike)):  # scikit-learn's error is of this type too
        raise ValueError(f"X must be an array here, but is the path {text_of(X)!r}")  # noqa: TRY004
    X, options = holes_as_nan(as_meant(X)), {"reset": reset, "dtype": [np.float64, np.float32], "order": "C"}
    if hasattr(validation, "validate_data"):
        X = validation.validate_data(estimator, X, ensure_all_finite=False, **options)
    else:  # scikit-learn before 1.6
        X = estimator._validate_data(X, force_all_finite=False, **options)
    return np.require(X, requirements=["C", "A"])


def atoms(name: str, D: Any) -> Matrix:
    if is_ready(D):
        return np.asarray(D, np.float64)
    return np.require(
        check_array(holes_as_nan(as_meant(D)), dtype=np.float64, input_name=name), requirements=["C", "A"]
    )
