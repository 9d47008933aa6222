"""h5py datasets, read as the command reads them."""

import sys
import tempfile
import warnings
from typing import Any

import numpy as np
from numpy.typing import NDArray

from . import _calls
from ._errors import EngineWarning, text_of


def as_meant(array: Any) -> Any:
    """h5py gives stored numbers, but attributes such as `_FillValue` and `scale_factor` say what they mean."""
    h5py = sys.modules.get("h5py")
    if h5py is None or not isinstance(array, h5py.Dataset) or array.ndim < 2 or not array.size:
        return array
    if array.dtype.kind not in "iuf" or not (len(array.attrs) or array.fillvalue):
        return array
    meant = _Meant(array)
    meaning = meant.read(slice(1))[1]
    for doubt in meaning["doubts"] or ():
        warnings.warn(f"{array.name}: {doubt}", EngineWarning, stacklevel=2)
    return meant if meaning["alters"] else array


class _Meant:
    """Each block reaches the engine as a file of its own, since the dataset's file may be locked or only in memory."""

    def __init__(self, dataset: Any) -> None:
        self.dataset, self.file, self.shape = dataset, dataset.file, dataset.shape

    def read(self, rows: slice) -> tuple[NDArray[Any], dict[str, Any]]:
        stored = self.dataset[rows]
        block = np.empty(stored.shape)
        with tempfile.NamedTemporaryFile(suffix=".h5") as scratch:
            with sys.modules["h5py"].File(scratch.name, "w") as file:
                copy = file.create_dataset("Y", data=stored, fillvalue=self.dataset.fillvalue)
                for name, value in self.dataset.attrs.items():
                    # The others, such as references to dimensions, mean nothing in another file.
                    if np.asarray(value).dtype.kind in "iufS" or isinstance(value, str):
                        copy.attrs[name] = value
            meaning = _calls.call("read_dataset", path=text_of(scratch.name), rows=block)
        single = np.can_cast(stored.dtype, np.float32) and not meaning["packed"]
        return block.astype(np.float32 if single else np.float64, copy=False), meaning

    def __getitem__(self, rows: slice) -> NDArray[Any]:
        return self.read(rows)[0]

    def __array__(self, dtype: Any = None, copy: object = None) -> NDArray[Any]:
        return np.asarray(self[:], dtype)
