"""Memory for large results that a loop makes again and again.

The system clears new pages, which takes longer than cutting patches into them. So the memory of the last result that
was dropped serves the next of its size. Meanwhile the system may take the pages back, whenever it is short of them.
"""

import ctypes
import math
import mmap
import weakref
from collections import deque
from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

_HUGE_PAGE = 2 << 20
_LEAST_BYTES, _MOST_BYTES = 4 << 20, 1 << 29
_MADV_FREE = getattr(mmap, "MADV_FREE", 8)  # a Python built for an old glibc lacks the name

_madvise = ctypes.CDLL(None).madvise
_madvise.argtypes = ctypes.c_void_p, ctypes.c_size_t, ctypes.c_int
_spare: deque[NDArray[np.uint8]] = deque(maxlen=1)  # needs no lock, which a finalizer could not take


def empty(shape: Sequence[int], dtype: str) -> NDArray[Any]:
    """As `numpy.empty`. Every value must be written before it is read."""
    size = math.prod(shape) * np.dtype(dtype).itemsize
    if not _LEAST_BYTES <= size <= _MOST_BYTES:
        return np.empty(shape, dtype)
    block = _block(size + -size % _HUGE_PAGE)
    # Every view of the result keeps the loan alive. NumPy would look through an array or a memoryview to the block.
    loan = (ctypes.c_char * len(block)).from_buffer(block.data)
    ending: Any = weakref.finalize(loan, _give_back, block)  # the stubs do not let atexit be set
    ending.atexit = False  # a handler that runs at exit may still read the result
    return np.ndarray(shape, dtype, loan)


def _give_back(block: NDArray[np.uint8]) -> None:
    if _madvise(block.ctypes.data, len(block), _MADV_FREE) == 0:
        _spare.append(block)


def _block(size: int) -> NDArray[np.uint8]:
    """Whole huge pages, which NumPy asks the system for."""
    try:
        if len(block := _spare.pop()) == size:
            return block
        del block
    except IndexError:
        pass
    room = np.empty(size + _HUGE_PAGE, np.uint8)
    return room[-room.ctypes.data % _HUGE_PAGE :][:size]
