"""Save the matrix of forms/ in the rarer ways that users' tools produce.

Usage: more_forms.py FOLDER. Prints one line a file: its name, then "same", "transposed", "bits"
(the matrix modulo 2) or "refuse: " and words of the refusal.
"""

import os
import sys
import zlib
from pathlib import Path

import h5py
import numpy as np

FORMS = Path(__file__).resolve().parent / "forms"
X = np.load(FORMS / "c_order.npy")
STACK = X.reshape(300, 2, 8)
CHUNKS = (128, 10)
os.chdir(sys.argv[1])
os.mkdir("parts")


def new(name, expected="same", **options):
    if expected:
        print(name, expected, sep="\t")
    return h5py.File(name, "w", **options)


def save(name, data=X, expected="same", attrs=None, **options):
    with new(name, expected) as f:
        f.create_dataset("data", data=data, **options).attrs.update(attrs or {})


def save_items(name, expected="same", **items):
    with new(name, expected) as f:
        f.update(items)


def save_npy(name, data, expected="same", version=None):
    print(name, expected, sep="\t")
    with open(name, "wb") as f:
        np.lib.format.write_array(f, data, version)


def save_virtual(name, expected, *sources, shape=X.shape):
    layout = h5py.VirtualLayout(shape, X.dtype)
    for where, path, *rest in sources:
        source = h5py.VirtualSource(path, "data", rest[0] if rest else X[where].shape)
        layout[where] = source[where] if rest else source
    with new(name, expected) as f:
        f.create_virtual_dataset("data", layout)


def save_raw(name, expected, raw, size):
    with new(name, expected) as f:
        f.create_dataset("data", X.shape, X.dtype, external=[(raw, 24, X.nbytes)])
    if size:
        Path(raw).write_bytes((bytes(24) + X.tobytes())[:size])


def spoil(name):
    with h5py.File(name) as f:
        chunk = f["data"].id.get_chunk_info(2)
    raw = bytearray(Path(name).read_bytes())
    raw[chunk.byte_offset + chunk.size // 2] ^= 0x10
    Path(name).write_bytes(raw)


def with_cell(value, dtype):
    data = X.astype(dtype)
    data[250, 7] = value
    return data


def types():
    for dtype in ">u2", "<u4", ">u4", "<u8", ">u8", ">i4", ">i8", ">f2":
        name = dtype.replace(">", "be_").replace("<", "le_")
        save(f"{name}.h5", X.astype(dtype))
        save_npy(f"{name}.npy", X.astype(dtype))
    save("long_double.h5", X.astype(np.longdouble))
    save("long_double_gzip.h5", X.astype(np.longdouble), compression="gzip")
    save("bool.h5", X % 2 == 1, "bits")
    save("bool_gzip.h5", X % 2 == 1, "bits", compression="gzip")
    save("enum.h5", X.astype("u1"), dtype=h5py.enum_dtype({f"v{i}": i for i in range(256)}, "u1"))
    save("records.h5", np.zeros((300, 2), "f4,i4,i4"), "refuse: compound type")
    save("ragged.h5", None, "refuse: variable-length type", shape=(3,), dtype=h5py.vlen_dtype("f4"))
    save("vector.h5", X[0], "refuse: not a matrix")
    save("scalar.h5", 1.0, "refuse: not a matrix")
    save("null.h5", h5py.Empty("f4"), "refuse: no data written")
    save("no_columns.h5", X[:, :0], "refuse: no values")
    save("wide.h5", np.zeros((2, 70000), "u1"), "refuse: add --transpose", compression="gzip")
    with new("twelve_bits.h5") as f:
        kind = h5py.h5t.STD_U16LE.copy()
        kind.set_precision(12)
        kind.set_offset(3)
        h5py.h5d.create(f.id, b"data", kind, h5py.h5s.create_simple(X.shape))
        f["data"][:] = X


def chunks():
    save("row_chunks.h5", chunks=(1, 16), compression="gzip")
    save("column_chunks.h5", chunks=(300, 1), compression="lzf", shuffle=True)
    save("oversized_chunk.h5", chunks=(1000, 20), maxshape=(None, None), compression="gzip")
    save("stack_chunks.h5", STACK.astype(">i2"), chunks=(7, 1, 3), shuffle=True, fletcher32=True)
    save("odd_checksum.h5", X.astype("u1"), chunks=(7, 3), fletcher32=True)
    save("scaleoffset_lzf.h5", X.astype("i4"), scaleoffset=0, compression="lzf")
    save("transposed_gzip.h5", X.T, "transposed", chunks=(5, 77), compression="gzip")
    save("transposed_szip.h5", X.T, "transposed", chunks=(5, 77), compression="szip")
    save("transposed_stack.h5", np.moveaxis(STACK, 0, -1), "transposed")
    with new("one_chunk.h5", libver="latest") as f:
        f.create_dataset("data", data=X, chunks=X.shape, compression="gzip")
    with new("shrunk.h5") as f:
        f.create_dataset("data", data=np.r_[X, X], chunks=CHUNKS).resize(300, axis=0)
    with new("skipped_filters.h5") as f:
        data = f.create_dataset("data", data=X, chunks=(100, 16), compression="gzip", shuffle=True)
        data.id.write_direct_chunk((0, 0), X[:100].tobytes(), filter_mask=3)
        data.id.write_direct_chunk((100, 0), zlib.compress(X[100:200].tobytes()), filter_mask=1)
    with new("short_chunk.h5", "refuse: damaged") as f:
        data = f.create_dataset("data", data=X, chunks=(100, 16), compression="gzip")
        data.id.write_direct_chunk((100, 0), zlib.compress(X[100:199].tobytes()))
    for libver in "earliest", "latest":
        with new(f"partly_{libver}.h5", "refuse: 2 of its 6 chunks", libver=libver) as f:
            f.create_dataset("data", X.shape, X.dtype, chunks=CHUNKS)[:200] = X[:200]
    save("no_chunks.h5", None, "refuse: no data written", shape=X.shape, chunks=CHUNKS)
    with new("huge_chunk.h5", "refuse: exceed the limit") as f:
        data = f.create_dataset("data", (1 << 27, 16), "u1", chunks=(1 << 27, 16), compression=1)
        data.id.write_direct_chunk((0, 0), b"short")
    with new("unknown_filter.h5", "refuse: sz3 (32024) is missing; install") as f:
        data = f.create_dataset(
            "data", X.shape, chunks=X.shape, compression=32024, allow_unknown_filter=True
        )
        data.id.write_direct_chunk((0, 0), b"packed")
    save("bad_gzip.h5", X, "refuse: damaged", chunks=CHUNKS, compression="gzip")
    save("bad_checksum.h5", X, "refuse: wrong checksum", chunks=CHUNKS, fletcher32=True)
    spoil("bad_gzip.h5")
    spoil("bad_checksum.h5")


def meanings():
    missing = "refuse: 1 cells are missing"
    save("unsigned.nc", X.astype("u1").view("i1"), attrs={"_Unsigned": np.bytes_("true")})
    save("scaled.nc", X / 4, attrs={"scale_factor": 4})
    save("shifted.nc", (X - 128).astype("i1"), attrs={"add_offset": np.float32(128)})
    save("unused_fill.nc", attrs={"_FillValue": -1.0, "valid_range": [0, 255]}, fillvalue=-1)
    save("nan_fill.nc", attrs={"_FillValue": np.nan}, fillvalue=np.nan)
    save("common_fill.h5", fillvalue=X[0, 0])
    save("fill.nc", with_cell(-9, "i2"), missing, {"_FillValue": np.int16(-9)})
    save("default_fill.nc", with_cell(-32767, ">i2"), missing, fillvalue=-32767)
    big = 9.969209968386869e36
    save("default_float_fill.nc", with_cell(big, "f4"), missing, fillvalue=big)
    save("missing_value.nc", with_cell(1e20, "f4"), missing, {"missing_value": [-1, 1e20]})
    save("out_of_range.nc", with_cell(256, "i2"), missing, {"valid_max": 255})
    for name in "Data_Ignore_Value", "nodata", "_NoData", "fill_value", "MissingValue":
        save(f"{name}.h5", with_cell(-9, "i2"), missing, {name: -9.0})
    save("text_marker.h5", with_cell(-9999.9, "f4"), missing, {"CodeMissingValue": "-9999.9"})
    save("text_missing_value.nc", with_cell(-9, "i2"), missing, {"missing_value": "-9"})
    hdf4 = {"scale_factor": 0.5, "add_offset": -100, "calibrated_nt": 22}
    save("hdf4.h5", (2 * X - 100).astype("i2"), attrs=hdf4)
    save("hdf4_as_netcdf.h5", 2 * X + 200, attrs={**hdf4, "packing_convention": "netCDF"})
    save("text_scale.nc", X, "refuse: scale_factor", {"scale_factor": "0.5"})
    with new("unwritten_rows.h5", "refuse: 160 cells are missing") as f:
        f.create_dataset("data", X.shape, X.dtype, fillvalue=-999)[:290] = X[:290]


def links():
    save_items("labels_named_y.h5", X=X, Y=X[:, :1])
    save_items("y_wins.h5", A=X[::-1], Y=X)
    save_items("bystanders.h5", data=X, n=[[300]], names=X.astype("S3"), gone=h5py.SoftLink("/no"))
    save_items("soft_circle.h5", "refuse: circle", a=h5py.SoftLink("/b"), b=h5py.SoftLink("/a"))
    save_items("y_dangles.h5", "refuse: /Y links to /no", X=X, Y=h5py.SoftLink("/no"))
    save_items("complex_and_mask.h5", "refuse: /mask and /signal", mask=X, signal=X + 1j)
    save_items("nothing.h5", "refuse: no matrix found")
    save_items("many.h5", "refuse: /m7 and others", **{f"m{i}": X[:2] for i in range(10)})
    sparse = {"X/data": [1.0], "X/indices": [0], "X/indptr": [0, 1]}
    save_items("sparse.h5", "refuse: sparse matrix", **sparse)
    save_items("sparse_and_embedding.h5", "refuse: /X and /pca", pca=X, **sparse)
    with new("anndata.h5ad") as f:
        f.attrs["encoding-type"] = "anndata"
        f.update({"X": X, "obsm/X_pca": X[:, :2]})
    with new("aliases.h5") as f:
        f["group/data"] = X
        f["group/up"] = f["/"]
        f["hard"] = f["group/data"]
        f["soft"] = h5py.SoftLink("/group/data")
        f["outer"] = h5py.ExternalLink("aliases.h5", "/")
    save("parts/whole.h5", X, None)
    save_items("parts/hop.h5", None, data=h5py.ExternalLink("whole.h5", "data"))
    save_items("two_hops.h5", data=h5py.ExternalLink("parts/hop.h5", "data"))
    save_items("linked_group.h5", run=h5py.ExternalLink("parts/whole.h5", "/"))
    save_items(
        "wrong_target.h5", "refuse: there is no /no", d=h5py.ExternalLink("parts/whole.h5", "no")
    )
    save_items("outer_circle.h5", "refuse: circle", d=h5py.ExternalLink("outer_circle.h5", "d"))
    save_items("parts/bad_hop.h5", None, data=h5py.ExternalLink("gone.h5", "data"))
    save_items("bad_hop.h5", "refuse: gone.h5", data=h5py.ExternalLink("parts/bad_hop.h5", "data"))
    with new("matlab_cells.mat") as f:
        f["#refs#/a"] = X[::-1]
        f["X"] = X
        f.create_dataset("text", data=np.ones((5, 7), "u2")).attrs["MATLAB_class"] = np.bytes_(
            "char"
        )
    save_raw("raw.h5", "same", "parts/raw.bin", 24 + X.nbytes)
    save_raw("raw_short.h5", "refuse: truncated", "parts/short.bin", X.nbytes)
    save_raw("raw_missing.h5", "refuse: gone.bin is missing", "parts/gone.bin", 0)


def virtuals():
    top, bottom, left, right, whole = np.s_[:150], np.s_[150:], np.s_[:, :5], np.s_[:, 5:], np.s_[:]
    save("parts/top.h5", X[top].astype("u1"), None, compression="lzf")
    save("parts/blank.h5", None, None, shape=(150, 16))
    save("parts/short.h5", X[150:290], None)
    save("parts/packed.h5", X[bottom] / 2, None, {"scale_factor": 2})
    save_items("parts/other.h5", None, other=X[bottom])
    first = top, "parts/top.h5"
    save_virtual("v_filters.h5", "same", first, (bottom, str(FORMS / "zstd.h5"), X.shape))
    save("parts/padded.h5", np.r_[X[:7], X[top], X[:3]], None, compression="gzip")
    with new("v_stacked.h5") as f:
        layout = h5py.VirtualLayout(X.shape, X.dtype)
        layout[bottom] = h5py.VirtualSource("parts/whole.h5", "data", X.shape)[bottom]
        layout[top] = h5py.VirtualSource("parts/padded.h5", "data", (160, 16))[7:157]
        f.create_virtual_dataset("data", layout)
    save_virtual(
        "v_stacked_twice.h5", "same", *((s, "v_stacked.h5", X.shape) for s in (top, bottom))
    )
    save("parts/backwards.h5", X[::-1], None)
    save_virtual("v_overlaid.h5", "same", (whole, "parts/backwards.h5"), (whole, "parts/whole.h5"))
    save("parts/columns.h5", X.T, None)
    save_virtual(
        "v_transposed.h5", "transposed", (whole, "parts/columns.h5", (16, 300)), shape=(16, 300)
    )
    save_virtual("v_nested.h5", "same", (whole, "v_filters.h5"))
    save_virtual("v_moved.h5", "same", (whole, "/no/such/folder/v_filters.h5"))
    columns = (left, "parts/whole.h5", X.shape), (right, "parts/whole.h5", X.shape)
    save_virtual("v_columns.h5", "same", *columns)
    strided = [(np.s_[i::2], "parts/whole.h5", X.shape) for i in (0, 1)]
    save_virtual("v_strided.h5", "same", *strided)
    save_virtual("v_gap.h5", "refuse: 2400 of its 4800 cells", first, first)
    save_virtual("v_blank.h5", "refuse: no data written", first, (bottom, "parts/blank.h5"))
    save_virtual("v_short.h5", "refuse: 140 x 16", first, (bottom, "parts/short.h5"))
    save_virtual("v_short_slice.h5", "refuse: 140 x 16", (top, "parts/short.h5", X.shape), *strided)
    save_virtual("v_packed.h5", "refuse: is packed", first, (bottom, "parts/packed.h5"))
    save_virtual("v_renamed.h5", "refuse: there is no /data", first, (bottom, "parts/other.h5"))
    save_virtual("parts/v_gone.h5", None, (whole, "gone.h5"))
    save_virtual("v_nested_gone.h5", "refuse: gone.h5 is missing", (whole, "parts/v_gone.h5"))
    save_virtual("v_circle.h5", "refuse: circle", (whole, "v_circle.h5"))


def numpy_files():
    save_npy("version2.npy", X, version=(2, 0))
    save_npy("version3.npy", X, version=(3, 0))
    save_npy("stack.npy", STACK)
    save_npy("fortran_stack.npy", np.asfortranarray(STACK.astype("u1")))
    save_npy("transposed.npy", np.ascontiguousarray(X.T), "transposed")
    save_npy("transposed_view.npy", X.T, "transposed")
    save_npy("transposed_fortran.npy", np.asfortranarray(np.moveaxis(STACK, 0, -1)), "transposed")
    save_npy("bool.npy", X % 2 == 1, "bits")
    save_npy("complex.npy", X + 1j, "refuse: complex type")
    save_npy("text.npy", X.astype("U3"), "refuse: string type")
    save_npy("objects.npy", X.astype(object), "refuse: object type")
    save_npy("records.npy", np.zeros(3, "f4,i4"), "refuse: compound type")
    save_npy("empty.npy", X[:0], "refuse: no samples")
    save_npy("cut.npy", X, "refuse: truncated file")
    os.truncate("cut.npy", X.nbytes)
    save_npy("appended.npy", X, "refuse: several arrays")
    with open("appended.npy", "ab") as f:
        np.save(f, X)
    np.savez("archive.npz", X)
    print("archive.npz\tsame")


for write in types, chunks, meanings, links, virtuals, numpy_files:
    write()
