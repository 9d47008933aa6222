"""The engine's errors and warnings, in Python's words."""

import os
import re


class EngineError(RuntimeError):
    """A fault in cksvd itself. The message has Go's stack trace."""


class EngineWarning(UserWarning):
    """A result that may be poor. The message names the remedy."""


_PARAMETERS = {
    "--atoms": "n_components",
    "--batch": "batch_size",
    "--iters": "max_iter",
    "--lambda": "alpha",
    "--out": "folder",
    "--seed": "random_state",
    "--threads": "n_jobs",
    "--positive codes": "positive_code=True",
    "--positive atoms": "positive_dict=True",
    "--missing mask": 'missing="mask"',
    "--missing skip": 'missing="skip"',
    "lambda": "alpha",
    "mean-sparsity": "mean_sparsity",
    "max-error": "max_error",
    "Inf": "infinity",
}
_NAMES = re.compile(rf"(?<![\w/.-])(?:{'|'.join(_PARAMETERS)}|--[a-z][a-z0-9-]*)(?![\w/-]|\.\w)")


def reworded(message: str) -> str:
    """The engine names settings as the command line does."""
    return _NAMES.sub(lambda name: _PARAMETERS.get(name[0], name[0][2:].replace("-", "_")), message)


def error_of(kind: str, message: str, errno: int = 0) -> Exception:
    if kind == "input":
        return ValueError(reworded(message))
    if kind == "memory":
        return MemoryError(reworded(message))
    if kind == "storage":
        return OSError(errno, message) if errno else OSError(message)
    return EngineError(message)


def text_of(path: str | os.PathLike[str]) -> str:
    """A path as a request can carry it. The engine would take one that is not UTF-8 for another."""
    try:
        return os.fsencode(path).decode()
    except UnicodeDecodeError:
        raise ValueError(f"the path {path!r} is not UTF-8; rename it") from None
