"""Measure denoise with no flags on noise that is not white, and print Markdown tables.

Run `make build` first. The bm3d package takes part if Python can import it, and is told the true spectrum.
"""

import argparse
import gzip
import importlib
import importlib.util
import json
import subprocess
import tempfile
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any, NamedTuple

# This comes first, as it holds the BLAS to one thread before NumPy loads it.
from denoise import BINARY, Array, children_seconds, pillow, print_head, print_row, psnr

# isort: split
import numpy as np
from scipy.ndimage import gaussian_filter, median_filter
from skimage.transform import iradon, radon

bm3d: Any = importlib.import_module("bm3d") if importlib.util.find_spec("bm3d") else None


class Case(NamedTuple):
    name: str
    truth: Array
    noisy: Array
    spectrum: Array | None = None  # as bm3d takes it
    by_hand: Callable[["Denoiser"], Array] | None = None
    flags: tuple[str, ...] = ()


class Denoiser(NamedTuple):
    binary: Path
    folder: Path

    def run(self, noisy: Array, *flags: object) -> tuple[Array, dict[str, Any], float]:
        """Return the result, the summary, and the CPU seconds of the whole process on one thread."""
        given, out = self.folder / "noisy.npy", self.folder / "clean.npy"
        np.save(given, noisy)
        command = [self.binary, "denoise", given, "--out", out, "--threads", 1, "--json", *flags]
        before = children_seconds()
        process = subprocess.run([str(word) for word in command], check=True, capture_output=True)
        return np.load(out), json.loads(process.stdout), children_seconds() - before

    def best_sigma(self, case: Case, sigmas: Array) -> Array:
        return max((self.run(case.noisy, "--sigma", sigma)[0] for sigma in sigmas), key=lambda x: psnr(x, case.truth))


def white(shape: tuple[int, ...], seed: int = 0) -> Array:
    return np.random.default_rng(seed).standard_normal(shape)


def correlated(name: str, truth: Array, draw: Callable[[int], Array], sigma: float) -> Case:
    """Scale a draw of the noise to sigma. The true spectrum is the smoothed mean of other draws'."""
    noise = draw(0)
    scale = sigma / noise.std()
    power = np.mean([np.abs(np.fft.fft2(scale * draw(seed))) ** 2 for seed in range(1, 5)], axis=0)
    case = Case(name, truth, truth + scale * noise, gaussian_filter(power, 3, mode="wrap"))
    return case._replace(by_hand=lambda d: d.best_sigma(case, sigma * np.array([1.1, 1.35, 1.6, 1.9])))


def blurred(name: str, truth: Array, sigma: float, blur: float | tuple[float, float]) -> Case:
    def draw(seed: int) -> Array:
        noise: Array = gaussian_filter(white(truth.shape, seed), blur)
        return noise

    return correlated(f"{name}, σ = {sigma} blurred by {blur}", truth, draw, sigma)


def tomography(name: str, picture: Array, sigma: float, window: str = "ramp") -> Case:
    """The truth is what projections without noise give."""
    angles = np.linspace(0, 180, max(picture.shape), endpoint=False)
    projections = radon(picture, angles, circle=False)

    def rebuilt(sinogram: Array) -> Array:
        slice_: Array = iradon(sinogram, angles, filter_name=window, circle=False)
        return slice_

    return correlated(
        f"{name}, CT with a {window} filter", rebuilt(projections), lambda seed: rebuilt(white(projections.shape, seed)), sigma
    )


def hot(name: str, truth: Array, sigma: float, share: float, level: float) -> Case:
    noisy = truth + sigma * white(truth.shape)
    noisy[np.random.default_rng(1).random(truth.shape) < share] = level
    median = median_filter(noisy, 3)
    mended = np.where(np.abs(noisy - median) > 8 * sigma, median, noisy)
    return Case(f"{name}, σ = {sigma} and {share:.1%} hot", truth, noisy, None, lambda d: d.run(mended, "--sigma", sigma)[0])


def rician(name: str, truth: Array, sigma: float) -> Case:
    noisy = np.hypot(truth + sigma * white(truth.shape), sigma * white(truth.shape, 1))

    def unbiased(d: Denoiser) -> Array:
        level: Array = np.sqrt(np.maximum(d.run(noisy, "--sigma", sigma)[0] ** 2 - 2 * sigma**2, 0))
        return level

    return Case(f"{name}, Rician σ = {sigma}", truth, noisy, None, unbiased)


def ramp(name: str, truth: Array, low: float, high: float) -> Case:
    """The noise grows along the first axis. By hand, the picture is divided by the true sigma."""
    sigma = np.linspace(low, high, len(truth)).reshape(-1, *[1] * (truth.ndim - 1))
    noisy, flags = truth + sigma * white(truth.shape), ("--size", "6,6,6") * (truth.ndim == 3)
    return Case(
        f"{name}, σ from {low} to {high}", truth, noisy, None, lambda d: sigma * d.run(noisy / sigma, "--sigma", 1, *flags)[0], flags
    )


def pattern(name: str, truth: Array, sigma: float) -> Case:
    noisy = truth + sigma * white(truth.shape)
    return Case(f"{name}, σ = {sigma}", truth, noisy, None, lambda d: d.run(noisy, "--sigma", sigma)[0])


def lattice(side: int, period: float) -> Array:
    wave = np.cos(2 * np.pi * np.arange(side) / period)
    levels: Array = 128 + 60 * np.outer(wave, wave)
    return levels


def stars(side: int, width: float) -> Array:
    y, x = np.mgrid[:side, :side]
    levels = np.full((side, side), 20.0)
    for row, column, height in np.random.default_rng(2).random((side, 3)) * [side, side, 230]:
        levels += height * np.exp(-((y - row) ** 2 + (x - column) ** 2) / (2 * width**2))
    return levels


def read_head(path: Path) -> Array:
    return np.frombuffer(gzip.decompress(path.read_bytes()), np.uint8)[-181 * 217 * 181 :].reshape(181, 217, 181).astype(float)


def cases(photographs: dict[str, Array], head: Array) -> Iterator[Case]:
    yield tomography("Head", np.pad(head[90], ((0, 0), (18, 18))), 8.5)
    yield tomography("Head", np.pad(head[60], ((0, 0), (18, 18))), 8.5, "hann")
    for name, truth in photographs.items():
        yield blurred(name, truth, 15, 0.7)
        yield blurred(name, truth, 15, (0, 1.5))
        yield hot(name, truth, 10, 0.003, 1100)
        yield ramp(name, truth, 2, 30)
    yield rician("Head", head[90], 20)
    yield ramp("Head, a volume", head[60:124, 76:140, 60:124], 2, 30)
    yield pattern("A lattice of period 2.3", lattice(128, 2.3), 10)
    yield pattern("A tone of period 2.2", 128 + 60 * np.sin(2 * np.pi * np.arange(20_000) / 2.2), 10)
    yield pattern("A stipple on 1% of the pixels", np.where(np.random.default_rng(2).random((192, 192)) < 0.01, 20.0, 230.0), 8)
    yield pattern("Stars of width 0.45", stars(192, 0.45), 5)
    yield pattern("A texture of 0.6 pixels", 128 + 80 * gaussian_filter(white((192, 192), 2), 0.6), 5)


def simulated(ours: Denoiser, other: Denoiser | None, all_cases: Iterator[Case]) -> None:
    print_head("PSNR in dB.", ["Input", "Noisy", "No flags", "Found", "CPU s", "Other", "By hand", "bm3d, told"])
    for case in all_cases:
        clean, summary, seconds = ours.run(case.noisy, *case.flags)
        peers = [
            other.run(case.noisy, *case.flags)[0] if other else None,
            case.by_hand(other or ours) if case.by_hand else None,
            bm3d.bm3d(case.noisy / 255, case.spectrum / 255**2) * 255 if bm3d and case.spectrum is not None else None,
        ]
        scores = ["" if peer is None else psnr(peer, case.truth) for peer in peers]
        print_row(case.name, psnr(case.noisy, case.truth), psnr(clean, case.truth), summary["noise"], seconds, *scores)


def cameras(ours: Denoiser, other: Denoiser | None, folder: Path) -> None:
    print_head("Real cameras.", ["Run", "Mean PSNR, dB", "CPU s"])
    runs = [("No flags", ours, ""), ("By hand: --sigma 12", other or ours, "--sigma 12")] + [("Other", other, "")] * bool(other)
    for i, (name, denoiser, flags) in enumerate(runs):
        assert denoiser
        command = [denoiser.binary, "denoise", folder / "noisy", "--out", denoiser.folder / str(i), "--reference", folder / "true"]
        before = children_seconds()
        done = subprocess.run([*map(str, command), "--threads=1", "--json", *flags.split()], check=True, capture_output=True)
        print_row(name, json.loads(done.stdout)["psnr"], children_seconds() - before)


def white_noise(ours: Denoiser, other: Denoiser, photographs: dict[str, Array], rounds: int = 3) -> None:
    print_head("White noise, with no flags, beside the other build.", ["Input", "dB", "Gain", "Times its least CPU time"])
    for name, truth in photographs.items():
        draws = [(f"σ = {sigma}", truth + sigma * white(truth.shape)) for sigma in (5, 25, 50)]
        draws += [(f"{peak} photons", np.random.default_rng(0).poisson(truth * peak / 255) * 255 / peak) for peak in (5, 30)]
        for noise, noisy in draws:
            mine, theirs = zip(*[(ours.run(noisy), other.run(noisy)) for _ in range(rounds)], strict=True)
            score, ratio = psnr(mine[0][0], truth), min(run[2] for run in mine) / min(run[2] for run in theirs)
            print_row(f"{name}, {noise}", score, score - psnr(theirs[0][0], truth), ratio)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("check", choices=["simulated", "cameras", "white"])
    parser.add_argument("images", nargs="+", type=Path, help="clean 8-bit images; for cameras, a folder with noisy/ and true/")
    parser.add_argument("--mri", type=Path, default=Path("/usr/share/mricron/templates/ch2.nii.gz"), help="of mricron-data")
    parser.add_argument("--other", type=Path, help="another build of cksvd-run to compare with, which also does the work by hand")
    args = parser.parse_args()
    if not BINARY.exists():
        parser.error(f"{BINARY} is missing; run make build")
    with tempfile.TemporaryDirectory() as folder:
        ours, other = Denoiser(BINARY, Path(folder)), Denoiser(args.other, Path(folder)) if args.other else None
        if args.check == "cameras":
            cameras(ours, other, args.images[0])
            return
        photographs = {path.name: np.asarray(pillow.open(path).convert("L"), dtype=float) for path in args.images}
        if args.check == "simulated":
            simulated(ours, other, cases(photographs, read_head(args.mri)))
        elif other:
            white_noise(ours, other, photographs)
        else:
            parser.error("white needs --other")


if __name__ == "__main__":
    main()
