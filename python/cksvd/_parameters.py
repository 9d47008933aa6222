"""Checks of single parameters. The engine reads 0 as "the default", and checks how they go together."""

import math
import numbers
import os

import numpy as np

_MOST_THREADS = 4096


def count(name: str, value: object, least: int = 1) -> int:
    if value is None:
        return 0
    if isinstance(value, (int, np.integer)) and not isinstance(value, bool) and least <= value < 2**63:
        return int(value)
    raise ValueError(f"{name} must be None or a whole number of at least {least}, but is {value!r}")


def real(name: str, value: object, *, zero: bool = False) -> float:
    if value is None:
        return 0.0
    if isinstance(value, (float, numbers.Real)) and (0 < float(value) < math.inf or zero and value == 0):
        return float(value)
    raise ValueError(f"{name} must be None or a finite number {'from' if zero else 'above'} 0, but is {value!r}")


def word(name: str, value: object) -> str:
    if value is None or isinstance(value, str):
        return value or ""
    raise ValueError(f"{name} must be None or a string, but is {value!r}")


def flag(name: str, value: object) -> bool:
    if isinstance(value, (bool, np.bool_)):
        return bool(value)
    raise ValueError(f"{name} must be True or False, but is {value!r}")


def count_or_word(name: str, value: object, words: dict[str, int]) -> int:
    if not isinstance(value, str):
        return count(name, value)
    if value not in words:
        raise ValueError(f"{name} must be None, a whole number, or one of {', '.join(map(repr, words))}, not {value!r}")
    return words[value]


def threads(n_jobs: object) -> int:
    """A number of threads for the engine, where 0 is all cores and -1 all but one."""
    if n_jobs is None:
        # joblib sets this in its workers, so that they do not each take every core.
        limit = os.environ.get("OMP_NUM_THREADS", "")
        return min(int(limit), _MOST_THREADS) if limit.isdecimal() else 0
    if isinstance(n_jobs, (int, np.integer)) and 0 < abs(int(n_jobs)) <= _MOST_THREADS:
        return int(n_jobs) + int(n_jobs < 0)
    raise ValueError(f"n_jobs must be None, from 1 to {_MOST_THREADS}, or -1 for all cores, but is {n_jobs!r}")
