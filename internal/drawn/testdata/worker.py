"""The drawn test's Python: it writes and reads files as a user would, and calls the package.

Each line of input is a function's name and its arguments, in JSON. Each line of output is its result.
"""

import base64
import itertools
import json
import pickle
import sys
import traceback
import warnings
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any

import cksvd
import h5py
import nibabel
import numcodecs
import numpy as np
import scipy.sparse
import tifffile
import zarr
from numpy.typing import NDArray
from pictures import (  # noqa: F401 - they are called by name
    check_cutting,
    check_restored,
    store_pictures,
)
from PIL import Image

Array = NDArray[Any]
Record = dict[str, Any]
FILL = -32768


class Refused(Exception):
    """The package raised a ValueError."""


def in_type(values: Array, dtype: np.dtype[Any], holes: bool) -> Array:
    """The nearest that the type can hold. Integers span their range, and have no holes unless asked."""
    if dtype.kind == "f":
        return np.clip(values, np.finfo(dtype).min, np.finfo(dtype).max).astype(dtype)
    known = np.nan_to_num(values)
    low, high = np.iinfo(dtype).min + 1, np.iinfo(dtype).max
    levels = np.round(low + (known - known.min()) / (np.ptp(known) or 1) * (high - low))
    return np.where(holes & np.isnan(values), FILL, levels).astype(dtype)


def hdf5(path: Path, values: Array, name: str = "Y", attrs: Record | None = None, **options: Any) -> None:
    with h5py.File(path, "w") as f:
        f.create_dataset(name, data=values, **(options if values.size else {})).attrs.update(attrs or {})


def chunked(**options: Any) -> Callable[[Path, Array], None]:
    return lambda path, Y: hdf5(path, Y, chunks=(min(len(Y), 7), Y.shape[1] - 1), **options)


def virtual(path: Path, values: Array) -> None:
    if len(values) < 2:
        return hdf5(path, values)
    layout, half = h5py.VirtualLayout(values.shape, values.dtype), len(values) // 2
    for rows in slice(0, half), slice(half, len(values)):
        source = path.parent.with_name(f"{path.stem}-from-{rows.start}.h5")
        hdf5(source, values[rows])
        layout[rows] = h5py.VirtualSource(str(source), "Y", values[rows].shape)
    with h5py.File(path, "w") as f:
        f.create_virtual_dataset("Y", layout)


def write_shards(path: Path, values: Array) -> None:
    if not len(values):
        return hdf5(path, values)
    folder = path.with_suffix("")
    cksvd.write_shards(values, folder)
    next(folder.glob("*.h5")).rename(path)
    folder.rmdir()


def chunked_zarr(**options: Any) -> Callable[[Path, Array], None]:
    return lambda path, Y: zarr.save_array(str(path), Y, chunks=(7, Y.shape[1] - 1), **options)


def nifti(path: Path, values: Array) -> None:
    wide = values.astype("f4") if values.dtype == "f2" else values  # which NIfTI lacks
    nibabel.save(nibabel.Nifti2Image(wide, np.eye(4)), path)


def safetensors(path: Path, values: Array) -> None:
    little = values.astype(values.dtype.newbyteorder("<"))
    kind = f"{little.dtype.kind.upper()}{8 * little.itemsize}"
    header = json.dumps({"Y": {"dtype": kind, "shape": little.shape, "data_offsets": [0, little.nbytes]}}).encode()
    path.write_bytes(len(header).to_bytes(8, "little") + header + little.tobytes())


# Each form's extension, writer, and the flags that it needs.
PACKING = {"scale_factor": 0.25, "add_offset": 1000.0, "_FillValue": np.int16(FILL)}
FORMS: dict[str, tuple[str, Callable[[Path, Array], None], list[str]]] = {
    "npy": (".npy", np.save, []),
    "fortran": (".npy", lambda path, Y: np.save(path, np.asfortranarray(Y)), []),
    "cube": (".npy", lambda path, Y: np.save(path, Y[:, None]), ["--last-axis"]),
    "h5": (".h5", hdf5, []),
    "gzip": (".h5", chunked(compression="gzip", shuffle=True), []),
    "lzf": (".h5", chunked(compression="lzf", fletcher32=True), []),
    "transposed": (".h5", lambda path, Y: hdf5(path, Y.T), ["--transpose"]),
    "named": (".h5", lambda path, Y: hdf5(path, Y, "run/values"), ["--dataset=/run/values"]),
    "packed": (".nc", lambda path, Y: hdf5(path, Y, attrs=PACKING), []),
    "virtual": (".h5", virtual, []),
    "write_shards": (".h5", write_shards, []),
    "zarr": (".zarr", chunked_zarr(), []),
    "zarr_columns": (".zarr", chunked_zarr(order="F", compressor=numcodecs.Zstd(), dimension_separator="/"), []),
    "nifti": (".nii.gz", nifti, []),
    "safetensors": (".safetensors", safetensors, []),
    "npz": (".npz", np.savez_compressed, []),
}
IMAGES: dict[str, tuple[Callable[[Path, Array], Any], Callable[[Path], Array]]] = {
    ".npy": (np.save, np.load),
    ".tif": (lambda path, A: tifffile.imwrite(path, A, photometric="minisblack", compression="zlib"), tifffile.imread),
    ".zarr": (chunked_zarr(), lambda path: zarr.load(str(path))),
    ".nii": (lambda path, A: nifti(path, A.T), lambda path: np.asarray(nibabel.load(path).dataobj).T),
    ".png": (lambda path, A: Image.fromarray(A).save(path), lambda path: np.asarray(Image.open(path))),
}


def store(folder: str, values: Array, storage: Record, seed: int) -> Record:
    """Write the samples. Return them as the manual says that they are read, and the arguments that name them."""
    packed, files = storage["Form"] == "packed", storage["Files"]
    stored = in_type(values, np.dtype("<i2" if packed else storage["Type"]), holes=packed)
    into = Path(folder, "in", "images" if "Patches" in storage else "shards")
    into.mkdir(parents=True)
    if "Patches" in storage:
        for i, image in enumerate(np.array_split(stored, files)):
            path = into / f"{i}.{storage['Form']}"
            IMAGES[path.suffix][0](path, image)
        return {}
    extension, write, flags = FORMS[storage["Form"]]
    cuts = np.sort(np.random.default_rng(seed).integers(0, len(stored) + 1, files - 1))
    # In the order of the alphabet, 10 would come before 5.
    numbers = range(files) if storage.get("Naming") == "rank" else range(0, 5 * files, 5)
    for number, part in zip(numbers, np.split(stored, cuts), strict=True):
        write(into / f"part-{number}{extension}", part)
    names = {"folder": [""], "glob": ["part-*"], "rank": ["part-{rank}" + extension]}
    listed = names.get(storage.get("Naming", ""), [f"part-{number}{extension}" for number in numbers])
    read = stored.astype(float)
    if packed:
        read = np.where(stored == FILL, np.nan, read * PACKING["scale_factor"] + PACKING["add_offset"])
    return {"Values": read, "Arguments": [f"in/shards/{name}" for name in listed] + flags}


def store_plain(folder: str, values: Array, atoms: Array) -> None:
    np.save(Path(folder, "in", "plain.npy"), values)
    np.save(Path(folder, "in", "atoms.npy"), atoms)


def save(folder: str, name: str, values: Array) -> None:
    np.save(Path(folder, name), values)


def read_image(path: Path) -> tuple[Array, float]:
    """An image with white at 1, and the step between its levels."""
    image = IMAGES[path.suffix][1](path)
    step = 1 / np.iinfo(image.dtype).max if image.dtype.kind == "u" else 0
    return image.astype(float) * (step or 1), step


def places(folder: str, size: int) -> Iterator[tuple[str, tuple[slice, slice], Array, float]]:
    """Each ordered patch's image, box, values and mean."""
    for path in sorted(Path(folder, "in", "shards").glob("*.h5")):
        with h5py.File(path) as f:
            names = f["patch/names"].asstr()[:]
            columns = (f[name][:] for name in ("patch/image", "patch/place", "Y", "patch/mean"))
            for image, (*_, row, column), y, mean in zip(*columns, strict=True):
                yield names[image], np.s_[row : row + size, column : column + size], y, float(np.nan_to_num(mean))


def check_held(image: Array, rows: list[Array], patches: Record) -> None:
    """The package must cut the same patches from the image in memory, and put them together again."""
    size = patches["Size"]
    stride = min(patches.get("Stride") or 1, size)
    held = cksvd.extract_patches(image, size, stride)
    np.testing.assert_array_equal(held, rows, "extract_patches")
    np.testing.assert_allclose(cksvd.assemble_patches(held, image.shape, size, stride), image, 1e-13, 0, True, "assemble_patches")


def read_patches(folder: str, patches: Record) -> Record:
    """Return the shards of `patches`, if they hold the pixels of the places that they name."""
    images = {path.name: read_image(path)[0] for path in Path(folder, "in", "images").iterdir()}
    found = list(places(folder, patches["Size"]))
    for name, box, y, mean in found:
        pixels = images[name][box].ravel()
        within = 4e-7 * np.abs(np.nan_to_num(pixels)).max()
        np.testing.assert_allclose(y.astype(float) + mean, pixels, 0, within, err_msg=f"the patch {box} of {name}")
        wanted = 0 if patches.get("KeepMean") else np.nan_to_num(np.nanmean(pixels))
        np.testing.assert_allclose(mean, wanted, 0, within, err_msg=f"the mean of the patch {box} of {name}")
    for name, image in images.items():
        if rows := [image[box].ravel() for other, box, _, _ in found if other == name]:
            check_held(image, rows, patches)
    values = np.array([y for _, _, y, _ in found])
    return {"Values": values, "PatchMeans": [mean for *_, mean in found], "Arguments": ["in/shards"]}


def check_images(folder: str, rebuilt: Array, patches: Record, skips: bool) -> None:
    """Each pixel that decode wrote must be the mean of the rebuilt patches over it, of those that were coded."""
    size, found = patches["Size"], list(places(folder, patches["Size"]))
    for path in Path(folder, "in", "images").iterdir():
        image, step = read_image(Path(folder, "images", path.name))
        sums, counts, covered, largest = np.zeros((4, *read_image(path)[0].shape))
        for (name, box, y, _), patch in zip(found, rebuilt, strict=True):
            if name == path.name:
                covered[box] = 1
                if not (np.isnan(y).any() if skips else np.isnan(y).all()):
                    sums[box] += patch.reshape(size, size)
                    counts[box] += 1
                    largest[box] = np.maximum(largest[box], np.abs(patch).max())
        assert covered.all(), f"no patch covers a pixel of {path.name}"
        wanted = np.clip(sums / counts, 0, 1) if step else sums / counts
        wrong = (counts > 0) & ~(np.abs(image - wanted) <= step / 2 + 2e-6 * largest)
        assert not wrong.any(), f"decode's {path.name} has {image[wrong][:4]} for {wanted[wrong][:4]}"


def read_model(folder: str, name: str) -> Record:
    with h5py.File(Path(folder, name)) as f:
        mean = f["feature_mean"][:] if "feature_mean" in f else None
        return {"D": f["D"][:], "FeatureMean": mean, "Usage": f["usage"][:]}


def parts_of(folder: str, name: str) -> Iterator[h5py.File]:
    paths = (Path(folder, name.format(rank=rank)) for rank in range(10 if "{rank}" in name else 1))
    for path in itertools.takewhile(Path.exists, paths):
        with h5py.File(path) as f:
            yield f


def read_codes(folder: str, name: str) -> Record:
    parts, means, errors = [], [], []
    for f in parts_of(folder, name):
        g = f["X"]
        X = scipy.sparse.csr_matrix((g["data"][:], g["indices"][:], g["indptr"][:]), shape=g.attrs["shape"])
        assert X.has_canonical_format, f"the indices of {f.filename} do not ascend"
        np.testing.assert_array_equal(f["usage"], X.getnnz(axis=0), "/usage")
        parts.append(X)
        means += f["mean"][:].tolist() if "mean" in f else []
        errors += f["error"][:].tolist()
    dense = np.vstack([X.toarray() for X in parts])
    return {"X": dense, "Means": means or None, "Errors": np.array([errors]), "Entries": sum(X.nnz for X in parts)}


def check_places(folder: str, name: str, like: str) -> None:
    for dataset in "patch/place", "patch/mean":
        got, wanted = (np.concatenate([f[dataset][:] for f in parts_of(folder, n) if "patch" in f]) for n in (name, like))
        np.testing.assert_array_equal(got, wanted, dataset)


def check_maps(folder: str, errors: Array, patches: Record) -> None:
    found = list(places(folder, patches["Size"]))
    for path in Path(folder, "in", "images").iterdir():
        sums, counts = np.zeros((2, *read_image(path)[0].shape))
        for (name, box, y, _), error in zip(found, errors[0], strict=True):
            if name == path.name and not np.isnan(error):
                sums[box] += error / np.sqrt(np.count_nonzero(~np.isnan(y)))
                counts[box] += 1
        got = Path(folder, "maps", path.name.replace(".png", ".tif"))
        picture = IMAGES[got.suffix][1](got)
        assert picture.dtype == np.float32, picture.dtype
        np.testing.assert_allclose(picture, sums / counts, 1e-6, 1e-37, err_msg=f"the map of {path.name}")


def check_features(folder: str, name: str, codes: Array, errors: Array, patches: Record) -> None:
    size, grid = patches["Size"], np.array(patches["Grid"])
    shapes = {path.name: read_image(path)[0].shape for path in sorted(Path(folder, "in", "images").iterdir())}
    cells: dict[tuple[Any, ...], list[Array]] = {(image, *cell): [] for image in shapes for cell in np.ndindex(*grid)}
    for (image, box, _, _), x, error in zip(places(folder, size), codes, errors[0], strict=True):
        if not np.isnan(error):
            centre = np.array([side.start + size / 2 for side in box])
            cells[(image, *(centre * grid // shapes[image]))].append(np.abs(x))
    pool = getattr(np, patches["Pool"])
    wanted = np.array([pool(rows or [np.zeros(codes.shape[1])], axis=0) for rows in cells.values()]).reshape(len(shapes), -1)
    np.testing.assert_allclose(np.vstack([f["F"][:] for f in parts_of(folder, name)]), wanted, 1e-6)
    assert [image for f in parts_of(folder, name) for image in f["names"].asstr()[:]] == list(shapes)


def read_rebuilt(folder: str, name: str) -> Record:
    if name.endswith(".npy"):
        return {"Rebuilt": np.load(Path(folder, name))}
    with h5py.File(Path(folder, name)) as f:
        return {"Rebuilt": f["Y"][:]}


def fitted_cells(estimator: Any, Y: Array) -> Array:
    """Where there are none, there is no error to report."""
    return ~np.isnan(Y) & ~(np.isnan(Y).any(axis=1, keepdims=True) & (estimator.missing == "skip"))


def outcome(values: Array, dtype: str, make: Callable[[Array], Any]) -> Record:
    """What the estimator that `make` returns does with the samples."""
    Y = values.astype(dtype)
    try:
        estimator = make(Y)
        X, rebuilt = estimator.transform(Y), estimator.reconstruct(Y)
        rmse = -estimator.score(Y) if fitted_cells(estimator, Y).any() else 0
    except ValueError as error:
        raise Refused(error) from error
    np.testing.assert_array_equal(estimator.transform(Y, sparse_output=True).toarray(), X, "the sparse codes")
    np.testing.assert_array_equal(Y, values, "the samples after Python had them")
    D = estimator.dictionary if isinstance(estimator, cksvd.SparseCoder) else estimator.components_
    found = {"D": D, "FeatureMean": getattr(estimator, "mean_", None), "X": X, "Rebuilt": rebuilt, "RMSE": rmse}
    return found | {"Float32": dtype.endswith("f4")}


def code(values: Array, dtype: str, atoms: Array, parameters: Record) -> Record:
    return outcome(values, dtype, lambda Y: cksvd.SparseCoder(atoms, **parameters).fit(Y))


def fit(values: Array, dtype: str, parameters: Record) -> Record:
    return outcome(values, dtype, lambda Y: pickle.loads(pickle.dumps(cksvd.DictionaryLearning(**parameters).fit(Y))))


def load(values: Array, dtype: str, path: str, precision: str) -> Record:
    return outcome(values, dtype, lambda Y: cksvd.load(path).set_params(precision=precision))


def on_paths(folder: str, arguments: list[str], values: Array, atoms: Array | None, parameters: Record) -> Record:
    """Fit, transform and score the files that the command's arguments name. They hold the values."""
    paths = [Path(folder, argument) for argument in arguments if not argument.startswith("--")]
    flags = (argument[2:].partition("=") for argument in arguments if argument.startswith("--"))
    reading = {name.replace("-", "_"): value or True for name, _, value in flags}
    estimator = cksvd.DictionaryLearning(**parameters) if atoms is None else cksvd.SparseCoder(atoms, **parameters)
    try:
        X = estimator.fit(paths, **reading).transform(paths, **reading)
        rmse = -estimator.score(paths, **reading) if fitted_cells(estimator, values).any() else 0
    except ValueError as error:
        raise Refused(error) from error
    D = estimator.components_ if atoms is None else atoms
    return {"D": D, "FeatureMean": getattr(estimator, "mean_", None), "X": X, "RMSE": rmse}


def hidden_score(values: Array, model: str | Array, parameters: Record) -> float:
    """The error in hidden cells. Of up to 11 cells each is hidden in turn, so `reconstruct` must give it too."""
    estimator = cksvd.load(model).set_params(**parameters) if isinstance(model, str) else cksvd.SparseCoder(model, **parameters)
    try:
        rmse = -cksvd.hidden_score(estimator, values)
    except ValueError as error:
        raise Refused(error) from error
    if values.shape[1] <= 11 and not estimator.mean_sparsity:  # a budget depends on the other samples
        rows, cells = np.nonzero(fitted_cells(estimator, values))
        holed = values[rows]
        holed[np.arange(len(rows)), cells] = np.nan
        predicted = estimator.set_params(missing="mask").reconstruct(holed)[np.arange(len(rows)), cells]
        rounding = 1e-14 * np.abs(values[rows, cells]).max()
        np.testing.assert_allclose(rmse, np.sqrt(np.mean((values[rows, cells] - predicted) ** 2)), 1e-9, rounding)
    return rmse


def compare(first: Array, paths: list[str], n_jobs: int) -> Array:
    return cksvd.compare(first, *paths, n_jobs=n_jobs)


def packed(array: Array) -> Any:
    if array.ndim == 1:
        return array.tolist()
    return {"rows": [base64.b64encode(row.tobytes()).decode() for row in array.astype("<f8")]}


def unpacked(record: Record) -> Any:
    return np.array([np.frombuffer(base64.b64decode(row), "<f8") for row in record["rows"]]) if "rows" in record else record


if __name__ == "__main__":
    warnings.simplefilter("ignore")
    for line in sys.stdin:
        function, *arguments = json.loads(line, object_hook=unpacked)
        try:
            answer = json.dumps({"Result": globals()[function](*arguments)}, default=packed, allow_nan=False)
        except Refused as error:
            answer = json.dumps({"Refused": str(error)})
        except Exception:  # noqa: BLE001 - the test reports it, and goes on to the next job
            answer = json.dumps({"Crashed": traceback.format_exc(limit=-2)})
        print(answer, flush=True)
