"""Save the matrix of forms/ in formats that cksvd refuses with a line of Python.

Usage: foreign.py FOLDER. Prints one line a file: its name, and the name of its format.
"""

import os
import sys
from pathlib import Path

import h5py
import numpy as np
import scipy.io
import scipy.sparse

X = np.load(Path(__file__).resolve().parent / "forms/c_order.npy")
os.chdir(sys.argv[1])


def named(name, words):
    print(name, words, sep="\t")
    return name


scipy.sparse.save_npz(named("it's.npz", "a sparse matrix"), scipy.sparse.csr_matrix(X))
np.savetxt(named("a b.csv", "CSV"), X, delimiter=",", encoding="utf-8-sig", newline="\r\n")
with scipy.io.netcdf_file(named("classic.nc", "classic netCDF"), "w") as f:
    f.createDimension("sample", 300)
    f.createDimension("feature", 16)
    packed = f.createVariable("data", "h", ("sample", "feature"))
    packed[:], packed.scale_factor = 2 * X, 0.5

columns, rows = scipy.sparse.csc_matrix(X), scipy.sparse.csr_matrix(X)
with h5py.File(named("csc.h5ad", "a sparse matrix"), "w") as f:
    f.update({f"X/{k}": getattr(columns, k) for k in ("data", "indices", "indptr")})
    f["X"].attrs.update({"encoding-type": "csc_matrix", "shape": X.shape})
with h5py.File(named("10x.h5", "a sparse matrix"), "w") as f:
    f.update({f"matrix/{k}": getattr(rows, k) for k in ("data", "indices", "indptr")})
    f["matrix/shape"] = X.T.shape
with h5py.File(named("sparse.mat", "a sparse matrix"), "w") as f:
    f.update({"A/data": rows.data, "A/ir": rows.indices.astype("u8")})
    f["A/jc"] = rows.indptr.astype("u8")
    f["A"].attrs["MATLAB_sparse"] = np.uint64(16)
