"""Write the panel of corpora that default training is judged on: NAME.h5 and NAME-test.h5, each with /Y."""

import argparse
import os
import re
import subprocess
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from pathlib import Path

import numpy as np
import scipy
from measure import Matrix
from numpy.lib.stride_tricks import sliding_window_view
from PIL import Image
from product import load, save
from skimage import color, data, img_as_float32, img_as_float64
from sklearn.feature_extraction.text import TfidfVectorizer
from sklearn.utils.extmath import randomized_svd

HELD_OUT = 4096
PHOTOGRAPHS = ("camera", "astronaut", "coffee", "chelsea", "rocket", "coins", "moon", "brick", "grass", "gravel")
# Where Debian's plasma-workspace-wallpapers puts them.
WALLPAPERS = Path(os.environ.get("WALLPAPERS", "/usr/share/wallpapers"))


def unit_rows(A: Matrix) -> Matrix:
    norms = np.linalg.norm(A, axis=1)
    return np.asarray(A[norms > 0] / norms[norms > 0, None])


def gray_patches(side: int, count: int) -> Matrix:
    """Mean-removed patches at distinct corners, drawn evenly from all the photographs' corners."""
    images = [img_as_float64(getattr(data, name)()) for name in PHOTOGRAPHS]
    windows = [sliding_window_view(color.rgb2gray(a) if a.ndim == 3 else a, (side, side)) for a in images]
    starts = np.cumsum([0] + [w.shape[0] * w.shape[1] for w in windows])
    picks = np.random.default_rng(0).choice(starts[-1], count, replace=False)
    Y = np.empty((count, side * side))
    for w, start, end in zip(windows, starts, starts[1:], strict=False):
        mine = (start <= picks) & (picks < end)
        Y[mine] = w[np.divmod(picks[mine] - start, w.shape[1])].reshape(-1, side * side)
    Y -= Y.mean(axis=1, keepdims=True)
    return Y


def colour_patches(images: list[Matrix], side: int, count: int) -> Matrix:
    rng = np.random.default_rng(0)
    owner = rng.integers(len(images), size=count)
    Y = np.empty((count, side * side * 3), "f4")
    for i, image in enumerate(images):
        w, mine = sliding_window_view(image, (side, side, 3))[:, :, 0], np.flatnonzero(owner == i)
        rows, columns = np.divmod(rng.choice(w.shape[0] * w.shape[1], len(mine), replace=False), w.shape[1])
        Y[mine] = w[rows, columns].reshape(len(mine), -1)
    Y -= Y.mean(axis=1, keepdims=True)
    return Y


def colour_photographs(side: int, count: int) -> Matrix:
    names = ("astronaut", "coffee", "chelsea", "rocket")
    return colour_patches([img_as_float32(getattr(data, name)()) for name in names], side, count)


def wallpapers(side: int, count: int) -> Matrix:
    """Those patches of twelve large photographs that are not flat. Each is halved, to be rid of JPEG's blocks."""
    names = "FallenLeaf Path Autumn EveningGlow Grey Kite ColorfulCups OneStandsOut ColdRipple BytheWater summer_1am"
    files = [WALLPAPERS / name / "contents/images/2560x1600.jpg" for name in [*names.split(), "DarkestHour"]]
    images = [img_as_float32(np.asarray(Image.open(file).convert("RGB").reduce(2))) for file in files]
    Y = colour_patches(images, side, count)
    return np.asarray(Y[Y.std(axis=1) > 0.02])


def text_vectors(dim: int, count: int) -> Matrix:
    """Unit latent-semantic vectors of passages of 50 words from Go's own source."""
    root = subprocess.run(["go", "env", "GOROOT"], capture_output=True, text=True, check=True).stdout.strip()
    passages = set()
    for file in filter(Path.is_file, Path(root, "src").rglob("*.go")):
        words = re.findall("[a-z]{3,}", file.read_text(errors="ignore").lower())
        passages |= {" ".join(words[i : i + 50]) for i in range(0, len(words) - 50, 50)}
    chosen = np.random.default_rng(0).permutation(np.array(sorted(passages), object))[:count]
    T = TfidfVectorizer(max_features=15000, sublinear_tf=True, dtype=np.float32).fit_transform(chosen)
    return unit_rows(T @ randomized_svd(T[:30000], dim, n_iter=2, random_state=0)[2].T)


def heartbeats() -> Matrix:
    """Windows of an electrocardiogram that keep their means; the held-out ones come last in time."""
    trace = np.load(Path(scipy.__file__).parent / "misc/ecg.dat")["ecg"] / 200 - 5.12
    return sliding_window_view(trace, 128)


def planted(
    seed: int, dim: int, atoms: int, sparsity: int, count: int, positive: bool = False
) -> tuple[Matrix, Matrix]:
    """Noisy mixtures of a few atoms each, and those atoms."""
    rng = np.random.default_rng(seed)
    D = rng.standard_normal((atoms, dim))
    D = unit_rows(np.maximum(D, 0) if positive else D)
    used = np.argsort(rng.random((count, atoms)), axis=1)[:, :sparsity]
    weights = rng.standard_normal((count, sparsity))
    Y = np.einsum("nt,ntd->nd", abs(weights) if positive else weights, D[used])
    return Y + 0.02 * rng.standard_normal((count, dim)), D


def one_outlier() -> Matrix:
    Y, _ = planted(0, 32, 64, 4, 20000 + HELD_OUT)
    Y[777] = 1000 * Y.std() * np.random.default_rng(5).standard_normal(32)
    return Y


def digits(mnist: Path) -> Matrix:
    return np.random.default_rng(0).permutation(load(mnist, "X")) / 255


@dataclass
class Corpus:
    make: Callable[[], Matrix] | None  # None for the digits, which no package here carries
    atoms: int
    sparsity: int


PANEL = {
    "patches8": Corpus(partial(gray_patches, 8, 1_000_000 + HELD_OUT), 256, 8),
    "patches16": Corpus(partial(gray_patches, 16, 600_000 + HELD_OUT), 1024, 16),
    "colour16": Corpus(partial(colour_photographs, 16, 400_000 + HELD_OUT), 4096, 32),
    "wall16": Corpus(partial(wallpapers, 16, 500_000 + HELD_OUT), 16384, 32),
    "text128": Corpus(partial(text_vectors, 128, 30_000 + HELD_OUT), 512, 16),
    "text384": Corpus(partial(text_vectors, 384, 100_000 + HELD_OUT), 2048, 32),
    "digits": Corpus(None, 256, 8),
    "heartbeats": Corpus(heartbeats, 256, 6),
    "outlier": Corpus(one_outlier, 64, 4),
}
MNIST_HELP = "an HDF5 file whose /X is 4,000 MNIST digits, as rows in 0 to 255"


def provide(name: str, folder: Path, mnist: Path | None) -> Path | None:
    """The corpus's shard in folder, written unless it is there. The digits need mnist."""
    shard = folder / f"{name}.h5"
    if shard.exists():
        return shard
    make = PANEL[name].make or (partial(digits, mnist) if mnist else None)
    if make is None:
        print(f"{name} is left out: give --mnist, {MNIST_HELP}", flush=True)
        return None
    if name == "wall16" and not (WALLPAPERS / "FallenLeaf").is_dir():
        print(f"{name} is left out: install plasma-workspace-wallpapers, or set WALLPAPERS to its folder", flush=True)
        return None
    Y = make().astype("f4", copy=False)
    held = min(HELD_OUT, len(Y) // 5)
    folder.mkdir(parents=True, exist_ok=True)
    save(folder / f"{name}-test.h5", "Y", Y[-held:])
    return save(folder / f"{name}.partial", "Y", Y[:-held]).rename(shard)


def corpus_name(name: str) -> str:
    if name not in PANEL:
        raise argparse.ArgumentTypeError(f"no corpus is called {name}; choose from {', '.join(PANEL)}")
    return name


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    parser.add_argument("names", nargs="*", type=corpus_name, metavar="NAME", help="default: all")
    parser.add_argument("--mnist", type=Path, help=MNIST_HELP)
    args = parser.parse_args()
    for chosen in args.names or PANEL:
        if path := provide(chosen, args.folder, args.mnist):
            print(f"{path} --atoms {PANEL[chosen].atoms} --sparsity {PANEL[chosen].sparsity}")
