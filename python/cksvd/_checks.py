"""Checks of what only Python has. The engine checks its own settings."""

import math
import os
from collections.abc import Sequence

import numpy as np
from sklearn.utils import check_random_state

_MOST_THREADS = 4096


def is_count(value: object) -> bool:
    return isinstance(value, (int, np.integer)) and not isinstance(value, bool) and int(value) > 0


def flag(name: str, value: object) -> bool:
    if isinstance(value, (bool, np.bool_)):
        return bool(value)
    raise ValueError(f"{name} must be True or False, but is {value!r}")


def threads(n_jobs: object) -> int:
    """A number of threads for the engine, where 0 is all cores and -1 all but one."""
    if n_jobs is None:
        # joblib sets this in its workers, so that they do not each take every core.
        limit = os.environ.get("OMP_NUM_THREADS", "")
        return min(int(limit), _MOST_THREADS) if limit.isdecimal() else 0
    if isinstance(n_jobs, (int, np.integer)) and 0 < abs(int(n_jobs)) <= _MOST_THREADS:
        return int(n_jobs) + int(n_jobs < 0)
    raise ValueError(f"n_jobs must be None, from 1 to {_MOST_THREADS}, or -1 for all cores, but is {n_jobs!r}")


def seed(random_state: object) -> int:
    if not isinstance(random_state, (int, np.integer)):
        return int(check_random_state(random_state).randint(2**31))
    if not 0 <= random_state < 2**64:
        raise ValueError(f"random_state must be from 0 to 2**64 - 1, but is {random_state}")
    return int(random_state)


def patch_shape(shape: Sequence[int], features: int) -> list[int]:
    """Rows, columns and channels. A block of a volume has its depth before those."""
    if len(shape) not in (2, 3, 4) or not all(map(is_count, shape)) or math.prod(shape) != features:
        raise ValueError(f"patch_shape must be 2 to 4 sides whose product is the {features} features, not {shape!r}")
    return [*shape, 1] if len(shape) == 2 else list(shape)
