"""Check with h5py and SciPy that Y ≈ X·D + mean, in folders named after their compression."""

import ctypes
import json
import sys
from pathlib import Path

import h5py
import numpy as np
import scipy.sparse

try:
    import hdf5plugin  # noqa: F401 (registers the filters)
except ImportError:
    pass

ZSTD = 32015
FILTERS = {"none": [3], "gzip": [2, 1], "zstd": [2, ZSTD]}


def read_zstd(dataset):
    """Do what the plugin does, with the libzstd that it calls: Debian has no such plugin."""
    zstd = ctypes.CDLL("libzstd.so.1")
    zstd.ZSTD_getFrameContentSize.restype = zstd.ZSTD_decompress.restype = ctypes.c_int64
    chunks = []
    for first in range(0, len(dataset), dataset.chunks[0]):
        _, frame = dataset.id.read_direct_chunk((first,) + (0,) * (dataset.ndim - 1))
        length = ctypes.c_size_t(len(frame))
        size = zstd.ZSTD_getFrameContentSize(frame, length)
        planes = ctypes.create_string_buffer(size)
        assert zstd.ZSTD_decompress(planes, ctypes.c_size_t(size), frame, length) == size
        raw = np.frombuffer(planes, "u1").reshape(dataset.dtype.itemsize, -1).T.tobytes()
        chunks.append(np.frombuffer(raw, dataset.dtype).reshape(dataset.chunks))
    return np.concatenate(chunks)[: len(dataset)]


def read(dataset, compression):
    properties = dataset.id.get_create_plist()
    filters = [properties.get_filter(i)[0] for i in range(properties.get_nfilters())]
    assert filters == (FILTERS[compression] if dataset.chunks else []), filters
    if ZSTD in filters and not h5py.h5z.filter_avail(ZSTD):
        return read_zstd(dataset)
    return dataset[:]


for folder in map(Path, sys.argv[1:]):
    model, codes = h5py.File(folder / "model.h5"), h5py.File(folder / "codes.h5")
    assert (model.attrs["kind"], codes.attrs["kind"]) == ("model", "codes")
    assert model.attrs["format_version"] == 1 and model.attrs["stop_reason"] == "iters"
    assert json.loads(model.attrs["config"])["sparsity"] == 3
    for name in "rmse", "samples", "seconds", "rounds", "bytes_sent":
        assert model["history"][name].shape == (2,)
    D = model["D"][:]
    assert D.dtype == np.float64 and np.allclose(np.linalg.norm(D, axis=1), 1)

    data, indices, indptr = (
        read(codes["X"][n], folder.name) for n in ("data", "indices", "indptr")
    )
    assert (indices.dtype, indptr.dtype) == (np.int32, np.int64)
    X = scipy.sparse.csr_matrix((data, indices, indptr), shape=codes["X"].attrs["shape"])
    X.check_format(full_check=True)
    assert X.has_canonical_format and codes["X"].attrs["encoding-type"] == "csr_matrix"

    Y = read(h5py.File(folder / "shard-0000.h5")["Y"], folder.name)
    rebuilt = X @ D + read(codes["mean"], folder.name)[:, None]
    error = np.linalg.norm(rebuilt - Y) / np.linalg.norm(Y)
    assert error < 0.1, error
