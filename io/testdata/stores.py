"""Draw arrays, and store them with the zarr, nibabel, h5py, safetensors and NumPy that this Python has.

Usage: stores.py FOLDER COUNT. Prints a line of JSON for each file. Beside it lies FILE.f8, which has
the values that its library reads back, as float64 in row-major order.

With - for COUNT it checks that each FOLDER/copy-NAME has the values and the geometry of NAME.
"""

import base64
import importlib.util
import json
import os
import sys
import warnings
from typing import Any

import h5py
import nibabel
import numcodecs
import numpy as np
import zarr

Array = np.ndarray[Any, Any]
Record = dict[str, Any]
TYPES = ["u1", "i1", "<u2", ">i2", "<i4", ">u4", "<i8", "<f2", "<f4", ">f4", "<f8", ">f8", "?"]
THIRD = not zarr.__version__.startswith("2")
rng = np.random.default_rng(0)


def pick(*choices: Any) -> Any:
    return choices[rng.integers(len(choices))]


def draw(axes: int, types: list[str] = TYPES) -> Array:
    shape = [pick(17, 40, 61), *rng.integers(2, 10, axes - 1)]
    values = rng.integers(1, 120, shape) / 4
    kind = pick(*types)
    return (values > 15 if kind == "?" else values).astype(kind)


def create(path: str, values: Array, version: int, attributes: Record, fill: Any = 0, names: Any = None) -> Array:
    """Write all but a corner, in some way, and read it back."""
    chunks = tuple(int(rng.integers(1 + side // 4, side + 3)) for side in values.shape)
    blosc = {"cname": pick("lz4", "zstd", "blosclz", "zlib", "lz4hc"), "shuffle": pick(0, 1, 2)}
    common: Record = {"shape": values.shape, "dtype": values.dtype, "chunks": chunks, "fill_value": fill}
    if version == 2:
        compressor = pick(None, numcodecs.Zlib(), numcodecs.GZip(), numcodecs.Zstd(), numcodecs.Blosc(**blosc))
        common.update(order=pick("C", "F"), filters=pick(None, [numcodecs.Shuffle(values.itemsize)]))
        if THIRD:
            keys = {"name": "v2", "separator": pick(".", "/")}
            z = zarr.create_array(path, zarr_format=2, compressors=compressor, chunk_key_encoding=keys, **common)
        else:
            z = zarr.create(store=path, compressor=compressor, dimension_separator=pick(".", "/"), **common)
        attributes = attributes | ({"_ARRAY_DIMENSIONS": names} if names else {})
    else:
        c = zarr.codecs
        blosc["shuffle"] = ["noshuffle", "shuffle", "bitshuffle"][blosc["shuffle"]]
        after = pick([], [c.GzipCodec()], [c.ZstdCodec(checksum=True)], [c.BloscCodec(**blosc)]) + pick([], [c.Crc32cCodec()])
        before = [c.TransposeCodec(order=rng.permutation(values.ndim).tolist()) for _ in range(pick(0, 1, 2))]
        if pick(False, True):
            common["shards"] = {"shape": [side * pick(1, 2, 3) for side in chunks], "index_location": pick("start", "end")}
        z = zarr.create_array(
            path, filters=before, compressors=after, serializer=c.BytesCodec(endian=pick("little", "big")), dimension_names=names,
            chunk_key_encoding={"name": pick("default", "v2"), "separator": pick(".", "/")}, **common,
        )
    z.attrs.update(attributes)
    z[: len(values) // 2], z[-3:, 1:] = values[: len(values) // 2], values[-3:, 1:]
    return zarr.open_array(path, mode="r")[...]


def group(path: str, version: int, attributes: Record) -> None:
    options = {"zarr_format": version} if THIRD else {}
    zarr.open_group(path, mode="w", **options).attrs.update(attributes)


def plain(path: str, version: int) -> tuple[Array, Record]:
    values = draw(pick(2, 3, 4))
    fill = {"f": pick(0, 2.5, np.nan), "i": pick(0, -7), "u": pick(0, 7), "b": pick(False, True)}[values.dtype.kind]
    return create(path, values, version, {"note": float("nan")}, fill), {}


def xarray(path: str, version: int) -> tuple[Array, Record]:
    values = draw(3, ["<i2", "<f4"])
    group(path, version, {"title": "drawn"})
    attributes: Record = {"scale_factor": 0.5, "add_offset": 3.0, "coordinates": "height", "units": "K"}
    if version == 3:
        attributes["_FillValue"] = base64.b64encode(np.float64(9).tobytes()).decode() if values.dtype.kind == "f" else 9
    stored = create(f"{path}/heat", values, version, attributes, 9, ["time", "lat", "lon"])
    create(f"{path}/height", values[0], version, {}, names=["lat", "lon"])
    return np.where(stored == 9, np.nan, stored * 0.5 + 3), {"axes": "TYX"}


def ome(path: str, version: int) -> tuple[Array, Record]:
    names = pick("yx", "zyx", "cyx", "tyx", "czyx", "tczyx")
    values = draw(len(names), ["u1", "<u2", "<f4"])
    kinds = {"t": {"type": "time", "unit": "second"}, "c": {"type": "channel"}, "z": {"type": "space", "unit": "nanometer"}}
    axes = [{"name": name} | kinds.get(name, {"type": "space", "unit": "micrometer"}) for name in names]
    scale = [{"z": 500, "y": 0.125, "x": 0.25}.get(name, 1) for name in names]
    moves = [{"type": "scale", "scale": scale}, {"type": "translation", "translation": list(range(len(names)))}]
    image = {"axes": axes, "datasets": [{"path": p, "coordinateTransformations": moves} for p in ("s0", "s1")]}
    image["coordinateTransformations"] = [{"type": "scale", "scale": [2] * len(names)}]
    root, within = path, pick("", "/0")
    if within:
        group(root, version, {"bioformats2raw.layout": 3})
    group(root + within, version, {"ome": {"version": "0.5", "multiscales": [image]}} if version == 3 else {"multiscales": [image | {"version": "0.4"}]})
    create(f"{root}{within}/s1", values, version, {}, names=list(names))
    stored = create(f"{root}{within}/s0", values + 1, version, {}, names=list(names))
    return stored, {"axes": names.upper(), "spacing": [1 if "z" in names else 0, 0.25, 0.5], "within": pick("", f"{within}/s0")}


def nifti(path: str, version: int) -> tuple[Array, Record]:
    values = draw(pick(2, 3, 4), ["u1", "i2", "u2", "i4", "f4", "f8"])
    kind = nibabel.Nifti1Image if version == 1 else nibabel.Nifti2Image
    affine = np.array([[0, -2, 0, 10], [1.5, 0, 0, -20], [0, 0, 3, 5], [0, 0, 0, 1]])
    image = kind(values, affine, kind.header_class(endianness=pick("<", ">")))
    image.set_data_dtype(values.dtype)
    image.header.set_xyzt_units("mm", "sec")
    image.header.set_slope_inter(*pick((None, None), (0.5, -3)))
    if pick(False, True):
        image.header.extensions.append(nibabel.nifti1.Nifti1Extension("comment", b"drawn"))
    nibabel.save(image, path)
    return nibabel.load(path).get_fdata(), {"axes": "XYZT"[: values.ndim], "spacing": [3 if values.ndim > 2 else 0, 2, 1.5]}


def hdf5(path: str, _: int) -> tuple[Array, Record]:
    values = draw(pick(2, 3))
    with h5py.File(path, "w") as f:
        chunks = tuple(int(rng.integers(1, side + 1)) for side in values.shape)
        f.create_dataset("Y", data=values, chunks=chunks, compression=pick(None, "gzip", "lzf"), shuffle=pick(False, True))
    return values, {}


def npz(path: str, _: int) -> tuple[Array, Record]:
    values = np.asarray(draw(pick(2, 3)), order=pick("C", "F"))
    pick(np.savez, np.savez_compressed)(path, labels=np.array(["a", "b"]), values=values, scale=2.0)
    return values, {}


def tensors(path: str, _: int) -> tuple[Array, Record]:
    from safetensors.numpy import load_file, save_file

    values, brain = draw(pick(2, 3), [t for t in TYPES if t[0] != ">"]), pick(False, True)
    stored = (values.astype("<f4").view("<u4") >> 16).astype("<u2").view("<f2") if brain else values
    save_file({"bias": np.ones(3, "u1"), "w": stored}, path, {"format": "np"})
    if not brain:
        return load_file(path)["w"], {}
    with open(path, "r+b") as f:  # NumPy has no bfloat16, so the header is told afterwards
        header = f.read(int.from_bytes(f.read(8), "little"))
        f.seek(8)
        f.write(header.replace(b'"F16"', b'"BF16"').replace(b'"np"', b'"n"'))
    return values, {}


def main(folder: str, count: int) -> None:
    ways: list[Any] = [(w, ".zarr", v) for w in (plain, plain, plain, xarray, ome) for v in ((2, 3, 3) if THIRD else (2,))]
    ways += [(nifti, extension, v) for extension in (".nii", ".nii.gz") for v in (1, 2)] + [(hdf5, ".h5", 0), (npz, ".npz", 0)]
    if importlib.util.find_spec("safetensors"):
        ways += [(tensors, ".safetensors", 0)] * 2
    for i in range(count):
        way, extension, version = ways[i % len(ways)]
        path = os.path.join(folder, f"{i}-{way.__name__}{version}{extension}")
        values, facts = way(path, version)
        values.astype("<f8").tofile(path + ".f8")
        print(json.dumps({"path": path, "shape": values.shape} | facts))


def read_back(path: str) -> tuple[Array, Any]:
    if ".nii" in path:
        image = nibabel.load(path)
        h = image.header
        return image.get_fdata(), [type(image), h.endianness, image.affine.tolist(), h.get_zooms(), h.get_xyzt_units(), len(h.extensions)]
    node, facts = zarr.open(path, mode="r"), [os.path.exists(f"{path}/zarr.json")]
    if "bioformats2raw.layout" in node.attrs:
        node = node["0"]
    if images := dict(node.attrs).get("ome", dict(node.attrs)).get("multiscales"):
        full = images[0]["datasets"][0]
        facts += [images[0]["axes"], images[0]["coordinateTransformations"], full["coordinateTransformations"]]
        return node[full["path"]][...], facts
    if "title" not in node.attrs:
        return node[...], facts
    heat, attributes = node["heat"][...], dict(node["heat"].attrs)
    names = attributes.get("_ARRAY_DIMENSIONS") or node["heat"].metadata.dimension_names
    if "scale_factor" in attributes:
        heat = np.where(heat == 9, np.nan, heat * attributes["scale_factor"] + attributes["add_offset"])
    return heat, [*facts, names, attributes["units"], node["height"][...].tolist()]


def check_copies(folder: str) -> None:
    for name in os.listdir(folder):
        if name.startswith("copy-"):
            (copy, kept), (values, facts) = read_back(f"{folder}/{name}"), read_back(f"{folder}/{name[5:]}")
            np.testing.assert_array_equal(copy, values, name)
            assert kept == facts, (name, kept, facts)
            print(name)


if __name__ == "__main__":
    warnings.simplefilter("ignore")
    if sys.argv[2] == "-":
        check_copies(sys.argv[1])
    else:
        main(sys.argv[1], int(sys.argv[2]))
