"""From DictionaryLearning's parameters to the engine's settings, and back from a model's config."""

import math
from collections.abc import Sequence
from typing import TYPE_CHECKING, Any

import numpy as np
from sklearn.utils import check_random_state

from . import _inputs
from . import _parameters as check
from ._inputs import Matrix

if TYPE_CHECKING:
    from ._learning import DictionaryLearning

# The engine's values for what is not a count.
_ALL, _GROWING, _NEVER_CONVERGED = -1, -2, -1

_SAME_NAMES = (
    *("coder", "sparsity", "mean_sparsity", "lambda2", "max_error", "solver", "missing", "center", "center_features"),
    *("normalize", "holdout_share", "preset", "tol", "max_time", "block", "power_iters", "init", "patch_shape"),
)
_PARAMETER_OF = {name: name for name in _SAME_NAMES} | {
    "lambda": "alpha",
    "positive_codes": "positive_code",
    "positive_atoms": "positive_dict",
    "iters": "max_iter",
    "batch": "batch_size",
    "seed": "random_state",
}


def training_of(learner: "DictionaryLearning", features: int, start: Matrix | None = None) -> dict[str, Any]:
    """The arguments of the operation train that fit and partial_fit share. A start replaces dict_init."""
    atoms, name = check.count("n_components", learner.n_components), "components_"
    if start is None and learner.dict_init is not None:
        start = _inputs.atoms(name := "dict_init", learner.dict_init)
    atoms = atoms or (features if start is None else len(start))
    if start is not None and start.shape != (atoms, features):
        raise ValueError(f"{name} has the shape {start.shape}, but n_components × n_features is {(atoms, features)}")
    if learner.center and features == 1:
        raise ValueError("center=True leaves nothing of samples with n_features=1")
    settings = {
        **learner._coding(atoms, features),
        "atoms": atoms,
        "preset": check.word("preset", learner.preset),
        "positive_atoms": check.flag("positive_dict", learner.positive_dict),
        "batch": check.count_or_word("batch_size", learner.batch_size, {"auto": _GROWING, "all": _ALL}),
        "block": check.count_or_word("block", learner.block, {"all": _ALL}),
        "power_iters": check.count("power_iters", learner.power_iters),
        "init": check.word("init", learner.init),
        "replace": None if learner.replace is None else "on" if check.flag("replace", learner.replace) else "off",
        "patch_shape": patch_shape(learner.patch_shape, features),
        "seed": _seed(learner.random_state),
    }
    return {
        "settings": {name: value for name, value in settings.items() if value},
        "start": start,
        "centerFeatures": check.flag("center_features", learner.center_features),
        "normalize": check.flag("normalize", learner.normalize),
    }


def stopping_of(learner: "DictionaryLearning") -> dict[str, Any]:
    """The arguments that only fit has."""
    if learner.tol == 0 and learner.max_iter is None and learner.max_time is None:
        raise ValueError("with tol=0 the fit would never end; give max_iter or max_time too")
    return {
        "iters": None if learner.max_iter is None else check.count("max_iter", learner.max_iter, least=0),
        "tol": _NEVER_CONVERGED if learner.tol == 0 else check.real("tol", learner.tol),
        "seconds": min(check.real("max_time", learner.max_time), 1e9),
        "holdoutShare": check.real("holdout_share", learner.holdout_share, zero=True),
    }


def patch_shape(shape: Sequence[int] | None, features: int) -> list[int] | None:
    """Rows, columns and channels."""
    if shape is None:
        return None
    sides = [check.count("a side of patch_shape", side) for side in shape]
    if len(sides) not in (2, 3) or math.prod(sides) != features:
        raise ValueError(f"patch_shape must be 2 or 3 sides whose product is the {features} features, not {shape!r}")
    return [*sides, 1][:3]


def _seed(random_state: object) -> int:
    if not isinstance(random_state, (int, np.integer)):
        return int(check_random_state(random_state).randint(2**31))
    if not 0 <= random_state < 2**64:
        raise ValueError(f"random_state must be from 0 to 2**64 - 1, but is {random_state}")
    return int(random_state)


def parameters_in(config: dict[str, Any]) -> dict[str, Any]:
    parameters = {name: config[key] for key, name in _PARAMETER_OF.items() if key in config}
    parameters.setdefault("coder", "lasso" if "lambda" in config else "omp")  # as for encode
    if "replace" in config:
        parameters["replace"] = config["replace"] == "on"
    # The preset's own precision is left as the default, so that transform follows its samples as it did before saving.
    if config.get("precision") != ("f32" if config.get("preset", "fast") == "fast" else "f64"):
        parameters["precision"] = config.get("precision")
    # These only describe a run.
    return {name: value for name, value in parameters.items() if value not in ("", "file", "until converged")}
