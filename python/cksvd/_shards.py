"""Writing arrays as the shards that the command line reads."""

import math
import os
import secrets
from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import DTypeLike
from scipy.sparse import issparse

from . import _calls, _inputs
from . import _checks as check
from ._datasets import as_meant
from ._errors import text_of
from ._inputs import Matrix

_BLOCK_VALUES = 1 << 20  # read at a time, so that an array on disk may be larger than memory


def write_shards(
    arrays: Any,
    folder: str | os.PathLike[str],
    *,
    rows_per_shard: int | None = None,
    dtype: DTypeLike | None = None,
    compression: str | None = None,
    overwrite: bool = False,
) -> list[Path]:
    """Write samples to shard-0000.h5, shard-0001.h5, … in a folder, and return those paths.

    The shards appear only once all are written. NaN and the masked cells of a `numpy.ma` array are stored as NaN.

    Parameters
    ----------
    arrays : an array, or an iterable of arrays
        Samples lie along the first axis, and further axes are flattened. Anything with a `shape` that can be
        sliced is read a block at a time: a `numpy.memmap`, an h5py or Zarr array, a SciPy sparse matrix.
    folder : path
        It is made if need be.
    rows_per_shard : int, default=None
        Cut and join the arrays into shards of this many samples, holding one in memory at a time.
        By default each array becomes one shard.
    dtype : float32 or float64, default=None
        By default float32 where that holds every value of the array's type, and otherwise float64.
    compression : {"gzip", "zstd"}, default=None
        Compressed shards are smaller, but each job must unpack them first.
    overwrite : bool, default=False
        Replace the shards that cksvd wrote there earlier. Without it, they are an error. Any other file with a
        shard's name always is, and so is a shard that one of the arrays lies in.
    """
    folder, rows = Path(folder), rows_per_shard
    if rows is not None and not check.is_count(rows):
        raise ValueError(f"rows_per_shard must be a whole number above 0, but is {rows!r}")
    stored = None if dtype is None else np.dtype(dtype)
    if stored is not None and stored not in (np.float32, np.float64):
        raise ValueError(f"dtype must be float32 or float64, but is {stored}")
    if not overwrite and any(folder.glob("shard-*.h5")):
        raise FileExistsError(f"{folder} already has shards; choose another folder, or pass overwrite=True")
    held = _calls.call("open_folder", path=text_of(folder))
    try:
        names: list[str] = []
        parts = _protected(_each(arrays), held)
        parts = _regrouped(parts, rows, stored) if rows else parts
        run, first, part = secrets.token_hex(8), 0, next(parts, None)
        while part is not None:
            record = {"run": run, "index": len(names), "first": first}
            names.append(f"shard-{len(names):04}.h5")
            with _filled(part, held, names[-1], record, stored, str(compression or "")) as shard:
                # Only the last shard can record how many there are.
                first, part = first + int(part.shape[0]), next(parts, None)
                _calls.call("commit_shard", shard=shard, last=part is None)
        if not names:
            raise ValueError("there are no samples to write")
        _calls.call("commit_folder", folder=held, new=names)
    finally:
        _calls.call("close_folder", folder=held)
    return [folder / name for name in names]


def _each(arrays: Any) -> Iterator[Any]:
    """The arrays that have samples, each with a shape and all with the same features."""
    if isinstance(arrays, (str, bytes, os.PathLike, Mapping)):
        raise TypeError(f"write_shards takes an array or an iterable of arrays, not a {type(arrays).__name__}")
    if hasattr(arrays, "shape") or isinstance(arrays, (list, tuple)) and arrays and _axes(arrays[0]) < 2:
        arrays = [arrays]
    features, columns = None, None
    for number, array in enumerate(arrays):
        if issparse(array):
            array = array.tocsr()
        elif hasattr(array, "columns"):
            columns = list(array.columns) if columns is None else columns
            array = _by_name(array, columns, number)
        elif not hasattr(array, "shape"):
            array = np.asarray(_inputs.holes_as_nan(array))
        array = as_meant(array)
        shape = tuple(array.shape)
        if len(shape) < 2 or 0 in shape[1:]:
            raise ValueError(f"array {number} has the shape {shape}; it must be samples × features")
        if features not in (None, features := math.prod(shape[1:])):
            raise ValueError(f"array {number} has {features} features, unlike those before it")
        if shape[0] > 0:
            yield array


def _by_name(frame: Any, columns: list[Any], number: int) -> Any:
    """A data frame with its columns in the order of the first one's."""
    own = list(frame.columns)
    if own == columns:
        return frame
    if len(own) != len(columns) or len(set(own)) != len(own) or set(own) != set(columns):
        odd = sorted(map(str, set(own) ^ set(columns))) or "some name occurs twice"
        raise ValueError(f"array {number} has other columns than those before it: {odd}")
    return frame[columns]


def _protected(arrays: Iterator[Any], folder: int) -> Iterator[Any]:
    """The same arrays, but an error for a memory map or an h5py dataset in a file that would be replaced."""
    for array in arrays:
        path = getattr(getattr(array, "file", array), "filename", None)
        if isinstance(path, (str, os.PathLike)):
            _calls.call("protect", folder=folder, path=text_of(path))
        yield array


def _axes(array: Any) -> int:
    return len(array.shape if hasattr(array, "shape") else np.shape(array))


def _blocks(array: Any, stored: np.dtype[Any] | None) -> Iterator[Matrix]:
    rows, step = array.shape[0], max(1, _BLOCK_VALUES // math.prod(array.shape[1:]))
    for first in range(0, rows, step):
        block = getattr(array, "iloc", array)[first : min(first + step, rows)]
        block = np.asarray(block.toarray() if issparse(block) else _inputs.holes_as_nan(block))
        if block.dtype.kind in "cSUMm":
            raise ValueError(f"samples must be real numbers, but are {block.dtype}")
        if stored is None:
            stored = np.dtype(np.float32 if np.can_cast(block.dtype, np.float32) else np.float64)
        with np.errstate(over="raise"):
            block = np.require(block, stored, ["C", "A"])
        yield block


def _regrouped(arrays: Iterable[Any], rows: int, stored: np.dtype[Any] | None) -> Iterator[Matrix]:
    pieces: list[Matrix] = []
    room = rows
    for array in arrays:
        for block in _blocks(array, stored):
            while len(block):
                pieces.append(block[:room].copy())  # a generator may fill the same array again
                block, room = block[room:], room - len(pieces[-1])
                if room == 0:
                    yield np.concatenate(pieces)
                    pieces, room = [], rows
    if pieces:
        yield np.concatenate(pieces)


@contextmanager
def _filled(
    array: Any, folder: int, name: str, record: dict[str, Any], stored: np.dtype[Any] | None, compression: str
) -> Iterator[Any]:
    """A shard that has all the array's samples, and is discarded unless it is committed."""
    rows, *sides = array.shape
    features = math.prod(sides)
    is_patch = len(sides) == 2 or len(sides) == 3 and sides[2] in (1, 3)
    shard, first = None, 0
    try:
        for block in _blocks(array, stored):
            if shard is None:
                patch = {"shape": check.patch_shape(sides, features) if is_patch else None}
                options = {"rows": rows, "dim": features, "float64": block.itemsize == 8, "patch": patch}
                options |= {"compression": compression, "part": record}
                shard = _calls.call("create_shard", folder=folder, name=name, options=options)
            _calls.call("write_rows", shard=shard, first=first, rows=block)
            first += len(block)
        yield shard
    finally:
        if shard is not None:
            _calls.call("close_shard", shard=shard)
