"""The engine's errors and warnings, in Python's words."""

import os


class EngineError(RuntimeError):
    """A fault in cksvd itself. The message has Go's stack trace."""


class EngineWarning(UserWarning):
    """A result that may be poor. The message names the remedy."""


class NothingToLearn(ValueError):
    """The samples are all zero, or too faint for any atom."""


def error_of(kind: str, message: str, errno: int = 0) -> Exception:
    if kind == "input":
        return ValueError(message)
    if kind == "faint":
        return NothingToLearn(message)
    if kind == "memory":
        return MemoryError(message)
    if kind == "storage":
        return OSError(errno, message) if errno else OSError(message)
    return EngineError(message)


def text_of(path: str | os.PathLike[str]) -> str:
    """A path as a request can carry it. The engine would take one that is not UTF-8 for another."""
    try:
        return os.fsencode(path).decode()
    except UnicodeDecodeError:
        raise ValueError(f"the path {path!r} is not UTF-8; rename it") from None
