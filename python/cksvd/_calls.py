"""Calls to the engine. libcksvd/main.go describes the requests and replies."""

import atexit
import ctypes
import itertools
import json
import os
import time
from collections.abc import Callable
from typing import Any

import numpy as np

from . import _library
from ._errors import error_of

_TURN_MS = 50  # between looks at signals and news
_GRACE_SECONDS = 0.3  # for an interrupted task to end

_ids = itertools.count()
_process = os.getpid()
# The arguments of every call under way. They keep alive the arrays that the engine is reading.
_under_way: dict[int, object] = {}
# Interrupted tasks that were in a step too long to wait for, such as a large Gram matrix.
_abandoned: set[int] = set()

# libc's own, so that freeing never enters a Go runtime, which may be that of the parent of a fork.
_free = ctypes.CDLL(None).free
_free.restype, _free.argtypes = None, [ctypes.c_void_p]


def call(operation: str, listen: Callable[[Any], None] | None = None, /, **arguments: object) -> Any:
    """As `run`, for an operation that is too short to need interrupting."""
    _notice_fork()
    number = next(_ids)
    try:
        _under_way[number] = arguments
        reply = _read(_library.get().cksvd_run(operation.encode(), _encode(arguments).encode()))
        _pass_news(reply, listen)
        return _result(reply)
    finally:
        _under_way.pop(number, None)


def run(operation: str, listen: Callable[[Any], None] | None = None, /, **arguments: object) -> Any:
    """Do an operation, and pass its news to listen. Any exception, such as that of Ctrl-C, cancels it."""
    _collect_abandoned(0)
    number, library = next(_ids), None
    try:
        _under_way[number] = arguments
        library = _library.get()
        library.cksvd_start(number, operation.encode(), _encode(arguments).encode())
        while True:
            reply = _read(library.cksvd_wait(number, _TURN_MS))
            _pass_news(reply, listen)
            if reply["done"]:
                break
    except BaseException:
        if library is None:
            _under_way.pop(number, None)
        else:
            library.cksvd_cancel(number)
            _abandoned.add(number)
            _collect_abandoned(_GRACE_SECONDS)
        raise
    del _under_way[number]
    return _result(reply)


def _pass_news(reply: dict[str, Any], listen: Callable[[Any], None] | None) -> None:
    if listen is not None:
        for news in reply.get("news", ()):
            listen(news)


def _collect_abandoned(patience: float) -> None:
    _notice_fork()
    deadline = time.monotonic() + patience
    for number in list(_abandoned):
        while not (done := _read(_library.get().cksvd_wait(number, 1))["done"]) and time.monotonic() < deadline:
            pass
        if done:
            _abandoned.discard(number)
            _under_way.pop(number, None)


def _result(reply: dict[str, Any]) -> Any:
    if "error" in reply:
        raise error_of(**reply["error"])
    return reply.get("result")


def _describe(value: object) -> object:
    if isinstance(value, np.generic):
        return value.item()
    if isinstance(value, np.ndarray) and value.flags.c_contiguous and value.flags.aligned and value.dtype.isnative:
        return " ".join(map(str, (_TYPE_NAMES[value.dtype], value.ctypes.data, *value.shape)))
    raise TypeError(f"cannot hand {value!r} to the engine")


class _Memory:
    """An array that the engine allocated. It is freed with the last view of it."""

    def __init__(self, address: int, shape: list[int], dtype: str) -> None:
        self.address, self.free = address, _free
        self.__array_interface__ = {"data": (address, False), "shape": tuple(shape), "typestr": np.dtype(dtype).str}

    def __del__(self) -> None:
        self.free(self.address)


def _adopt(fields: dict[str, Any]) -> object:
    return np.asarray(_Memory(**fields)) if fields.keys() == {"address", "shape", "dtype"} else fields


_TYPE_NAMES = {np.dtype(code): np.dtype(code).name for code in "efdbBhHiIlL"}
_encode = json.JSONEncoder(default=_describe, allow_nan=False, check_circular=False, separators=(",", ":")).encode
_decode = json.JSONDecoder(object_hook=_adopt).decode


def _read(address: int) -> Any:
    text = ctypes.string_at(address)
    _free(address)
    return _decode(text.decode())


def _notice_fork() -> None:
    """Every call asks, because a fork made by C code may not tell Python."""
    global _process
    if _process != os.getpid():
        _process = os.getpid()
        _library.forget(in_use=bool(_under_way))
        _under_way.clear()
        _abandoned.clear()


os.register_at_fork(before=lambda: _collect_abandoned(0), after_in_child=_notice_fork)
# OpenBLAS unmaps its buffers at exit, so no task may still be using them.
atexit.register(_collect_abandoned, float("inf"))
