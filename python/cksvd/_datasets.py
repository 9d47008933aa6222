"""h5py datasets, read as the command reads them."""

import os
import warnings
import weakref
from typing import Any

import numpy as np
from numpy.typing import NDArray

from . import _calls
from ._errors import EngineWarning, text_of


def as_meant(array: Any) -> Any:
    """h5py gives stored numbers, but attributes such as `_FillValue` and `scale_factor` say what they mean."""
    is_dataset = type(array).__module__.startswith("h5py") and len(getattr(array, "shape", None) or ()) > 1
    return _Dataset(array) if is_dataset and array.size and (len(array.attrs) or array.fillvalue) else array


class _Dataset:
    def __init__(self, dataset: Any) -> None:
        self.file, self.shape = dataset.file, dataset.shape
        if not os.path.isfile(self.file.filename) or self.file.driver == "core":
            raise ValueError(f"the attributes of {dataset.name} can be applied only in a file on disk; save it first")
        if self.file.mode != "r":
            self.file.flush()
        packed = "scale_factor" in dataset.attrs or "add_offset" in dataset.attrs
        self._type = np.float32 if np.can_cast(dataset.dtype, np.float32) and not packed else np.float64
        self._handle, rows, _ = _calls.run(
            "open_dataset",
            lambda news: warnings.warn(news["warning"], EngineWarning, stacklevel=2),
            path=text_of(self.file.filename),
            dataset=dataset.name,
        )
        weakref.finalize(self, _close, self._handle, os.getpid())
        if rows != self.shape[0]:
            raise ValueError(f"the command takes {rows} samples from {dataset.name}, whose shape is {self.shape}")

    def __getitem__(self, rows: slice) -> NDArray[Any]:
        first, end, _ = rows.indices(self.shape[0])
        block = np.empty((end - first, *self.shape[1:]))
        _calls.call("read_dataset", dataset=self._handle, first=first, rows=block)
        return block.astype(self._type, copy=False)

    def __array__(self, dtype: Any = None, copy: object = None) -> NDArray[Any]:
        return np.asarray(self[:], dtype)


def _close(handle: int, process: int) -> None:
    if process == os.getpid():  # the child of a fork has an engine of its own
        _calls.call("close_dataset", dataset=handle)
