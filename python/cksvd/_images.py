"""Images, stacks, volumes and signals in memory, through the jobs of the command."""

import os
import warnings
from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from . import _calls, _inputs, _recycling
from . import _checks as check
from ._base import BaseCoder
from ._errors import EngineWarning, text_of
from ._inputs import Matrix

Size = int | Sequence[int]
Dictionary = BaseCoder | ArrayLike | str | os.PathLike[str]

# So many bytes of patches are cut long before Ctrl-C is due, so the engine runs on the caller's thread.
_FEW_BYTES = 1 << 27


def denoise(
    array: ArrayLike,
    sigma: float | None = None,
    size: Size | None = None,
    dictionary: Dictionary | None = None,
    *,
    n_jobs: int | None = None,
    **settings: object,
) -> Matrix:
    """Return the array without its noise, as `cksvd-run denoise` finds it, but never rounded.

    The result is float32 if that holds every value of the array's type, and otherwise float64. NaN stays NaN.

    Parameters
    ----------
    array : array
        A signal, image, stack or volume, with or without channels. Its axes are guessed as those of a .npy file.
    sigma : float, default=None
        The standard deviation of Gaussian noise, in the array's units. By default the noise is estimated.
    size : int or sequence of ints, default=None
        The patch: 8 is a square, and (6, 6, 6) takes a stack as a volume. The default is the dictionary's, or else
        the command's: 8, but 64 for a signal.
    dictionary : fitted estimator, array of atoms or path of a model, default=None
        By default the atoms are learned from the array.
    n_jobs : int, default=None
        Threads, as for the estimators. They do not change the result.
    **settings
        The command's other flags, such as `noise="poisson"`, `axes="ZYXC"`, `plain=True` or `seed=2`.
    """
    return _restore("denoise", array, None, dictionary, n_jobs, settings | {"sigma": sigma, "size": size})


def inpaint(
    array: ArrayLike,
    mask: ArrayLike | None = None,
    size: Size | None = None,
    dictionary: Dictionary | None = None,
    *,
    n_jobs: int | None = None,
    **settings: object,
) -> Matrix:
    """Return the array with its missing pixels filled, as `cksvd-run inpaint` does. The others stay as they are.

    Pixels are missing where `mask` is true or not 0, and where the array is NaN or masked. A mask of one page or one
    channel serves all. The other parameters, and the result's type, are those of `denoise`.
    """
    return _restore("inpaint", array, mask, dictionary, n_jobs, settings | {"size": size})


def extract_patches(
    array: ArrayLike,
    size: Size = 8,
    stride: Size = 1,
    *,
    color: bool = True,
    axes: str | None = None,
    n_jobs: int | None = None,
) -> Matrix:
    """Return the array's patches as rows, in the order of `cksvd-run patches --ordered --keep-mean`.

    They are in the array's own units, and cover every pixel: where the stride leaves some over, a last patch lies
    flush with the edge. A patch has all channels. With `color=False` it has the luma of red, green and blue, or one
    of any other channels. The other parameters, and the result's type, are those of `denoise`.
    """
    image = _image("array", array)
    settings = _inputs.settings({"size": size, "stride": stride, "color": color, "axes": axes}, image.ndim)
    rows = _recycling.empty(*_calls.call("patches", image=image, parameters=settings))
    cut = _calls.call if rows.nbytes <= _FEW_BYTES else _calls.run
    cut("patches", image=image, rows=rows, parameters=settings, threads=check.threads(n_jobs))
    return rows


def assemble_patches(
    patches: ArrayLike,
    shape: Sequence[int],
    size: Size = 8,
    stride: Size = 1,
    *,
    color: bool = True,
    axes: str | None = None,
    n_jobs: int | None = None,
) -> Matrix:
    """Return an array of that shape in which each pixel is the mean of the patches over it.

    The patches and the parameters are those of `extract_patches`. Patches that are all NaN are left out, and
    patches of luma give a gray image.
    """
    if np.ndim(shape) != 1 or not len(shape) or not all(map(check.is_count, shape)):
        raise ValueError(f"shape must be whole numbers above 0, as that of an array, but is {shape!r}")
    settings = _inputs.settings({"size": size, "stride": stride, "color": color, "axes": axes}, len(shape))
    rows, threads = _image("patches", patches), check.threads(n_jobs)
    return np.asarray(_calls.run("patches", rows=rows, shape=list(shape), parameters=settings, threads=threads))


def _image(name: str, array: ArrayLike) -> NDArray[Any]:
    """The array in a type that the engine reads, which is its own if possible."""
    image = np.asarray(_inputs.holes_as_nan(array))
    if image.dtype.kind not in "biuf":
        hint = "; give the modulus, or the real and imaginary parts in turn" if image.dtype.kind == "c" else ""
        raise ValueError(f"{name} must hold real numbers, but has the type {image.dtype}{hint}")
    if not image.ndim or not image.size:
        raise ValueError(f"{name} has the shape {image.shape}, which is no image or signal")
    dtype = np.dtype("u1" if image.dtype.kind == "b" else f"{image.dtype.kind}{min(image.itemsize, 8)}")
    return np.require(image, dtype, ["C", "A"])


def _restore(
    name: str,
    array: ArrayLike,
    mask: ArrayLike | None,
    dictionary: Dictionary | None,
    n_jobs: int | None,
    settings: dict[str, object],
) -> Matrix:
    image = _image("array", array)
    arguments: dict[str, Any] = {"image": image, "mask": None if mask is None else _image("mask", mask)}
    if isinstance(dictionary, (str, os.PathLike)):
        settings["dict"] = text_of(dictionary)
    elif isinstance(dictionary, BaseCoder):
        dictionary._check_fitted()
        arguments |= dictionary._trained() | {"atoms": dictionary._dictionary(0)}
    elif dictionary is not None:
        arguments["atoms"] = _inputs.atoms("dictionary", getattr(dictionary, "components_", dictionary))
    news: list[dict[str, str]] = []
    parameters, threads = _inputs.settings(settings, image.ndim), check.threads(n_jobs)
    restored = _calls.run("command", news.append, name=name, parameters=parameters, threads=threads, **arguments)
    for item in news:
        warnings.warn(item["warning"], EngineWarning, stacklevel=3)
    return np.asarray(restored)
