"""The worker's part in jobs on small pictures. It holds results to each other and to what is true of any good one."""

from collections.abc import Iterator
from pathlib import Path
from typing import Any

import cksvd
import h5py
import numpy as np
from numpy.typing import NDArray

Array = NDArray[Any]
Record = dict[str, Any]


def holes_of(picture: Record) -> Array:
    return np.asarray(np.random.default_rng(picture["Seed"]).random(picture["Shape"]) < (0.2 if picture.get("Holes") else 0))


def pictures_of(picture: Record) -> Iterator[tuple[str, Array, Array]]:
    """Each file's name, its truth, and what it holds: a slow wave and a step, with noise or with wrong values in holes."""
    holes = holes_of(picture)
    for number in range(picture["Files"]):
        random = np.random.default_rng([picture["Seed"], number])
        phase = np.tensordot(random.uniform(0.05, 0.15, holes.ndim), np.indices(holes.shape), 1)
        truth = 2 + np.sin(phase) + 0.3 * (phase > phase.mean())
        wrong = {"mask": 50, "nan": np.nan}.get(picture.get("Holes", ""))
        held = np.where(holes, wrong, truth) if wrong else random.normal(truth, 0.1)
        if not wrong and not picture.get("Sigma") and picture["Seed"] % 3 == 2 and picture["Axes"] != "X":
            stuck = {"Z": 1, "Y": (2, 6, 11), "X": (9, 3, 7), "C": 0}
            held[tuple(stuck[axis] for axis in picture["Axes"])] = 20
        yield f"{number}.npy", truth * picture["Scale"], (held * picture["Scale"]).astype(picture["Type"])


def store_pictures(folder: str, picture: Record) -> None:
    Path(folder, "in", "pictures").mkdir(parents=True)
    np.save(Path(folder, "in", "mask.npy"), holes_of(picture))
    for name, _, held in pictures_of(picture):
        np.save(Path(folder, "in", "pictures", name), held)


def check_restored(folder: str, picture: Record, parameters: Record) -> None:
    holes, parameters = holes_of(picture), parameters | {"size": picture["Size"], "axes": picture["Axes"]}
    for name, truth, held in pictures_of(picture):
        plain = np.load(Path(folder, "plain", name))
        np.testing.assert_array_equal(np.load(Path(folder, "layout", name)), plain, "the command in its layout")
        if holes.any():
            np.testing.assert_array_equal(plain[~holes], held[~holes], "the known pixels")
            # What lies in a hole must not count, so Python gets something else there.
            found = cksvd.inpaint(np.where(holes, -held.dtype.type(picture["Scale"]), held), holes, **parameters)
            naive = np.where(holes, held[~holes].mean(), held)
        else:
            found, naive = cksvd.denoise(held, **parameters), held
        assert found.itemsize == plain.itemsize == held.itemsize, f"{held.dtype} became {plain.dtype}, and in Python {found.dtype}"
        np.testing.assert_array_equal(found, plain, "Python")
        share = np.linalg.norm(plain - truth) / np.linalg.norm(naive - truth)
        assert share < 0.8, f"{name} is left with {share} of its error"


def check_cutting(folder: str, picture: Record, n_jobs: int) -> None:
    """Python must cut the command's patches, and give each pixel the mean of any patches over it."""
    shape = picture["Shape"]
    cut = {"size": picture["Size"], "stride": picture["Stride"], "axes": picture["Axes"], "n_jobs": n_jobs}
    written = []
    for path in sorted(Path(folder, "patches").glob("*.h5")):
        with h5py.File(path) as f:
            written.append(f["Y"][:])
    pixels = cksvd.extract_patches(np.arange(np.prod(shape), dtype=float).reshape(shape), **cut).astype(int)
    rows = []
    for _, _, held in pictures_of(picture):
        rows.append(cksvd.extract_patches(held, **cut))
        np.testing.assert_array_equal(rows[-1], held.ravel()[pixels], "extract_patches")
    np.testing.assert_allclose(np.vstack(written), np.vstack(rows), 2**-24, err_msg="the command's patches")
    others = np.random.default_rng(picture["Seed"]).random(pixels.shape)
    means = np.bincount(pixels.ravel(), others.ravel()) / np.bincount(pixels.ravel())
    np.testing.assert_allclose(cksvd.assemble_patches(others, shape, **cut), means.reshape(shape), 1e-13, equal_nan=False)
