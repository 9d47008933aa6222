"""Memory for large results that a loop makes again and again.

The system clears new pages, which takes longer than cutting patches into them. So the memory of the last result that
was dropped serves the next of its size. Meanwhile the system may take the pages back, whenever it is short of them.
"""

import ctypes
import math
import mmap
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


class _Loan:
    """Every view of a result keeps this alive."""

    def __init__(self, block: NDArray[np.uint8], shape: Sequence[int], dtype: np.dtype[Any]) -> None:
        self.__array_interface__ = {"data": (block.ctypes.data, False), "shape": tuple(shape), "typestr": dtype.str}
        self.block, self.pages = block, (block.ctypes.data, len(block), _MADV_FREE)
        self.advise, self.spare = _madvise, _spare  # at exit the module may go first

    def __del__(self) -> None:
        if self.advise(*self.pages) == 0:
            self.spare.append(self.block)


def empty(shape: Sequence[int], dtype: str) -> NDArray[Any]:
    """As `numpy.empty`. Every value must be written before it is read."""
    size = math.prod(shape) * np.dtype(dtype).itemsize
    if not _LEAST_BYTES <= size <= _MOST_BYTES:
        return np.empty(shape, dtype)
    return np.asarray(_Loan(_block(size + -size % _HUGE_PAGE), shape, np.dtype(dtype)))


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
