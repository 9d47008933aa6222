"""Measure denoise on one thread, beside Elad and Aharon's method on SPAMS, and print Markdown tables.

Run `make build` first. SPAMS takes part if Python can import it.
"""

import argparse
import functools
import importlib
import importlib.util
import json
import os
import re
import resource
import statistics
import subprocess
import tempfile
import time
from pathlib import Path
from typing import Any

# SPAMS gets one thread, as we do. Its libraries read this when they are loaded.
os.environ.update(OPENBLAS_NUM_THREADS="1", OMP_NUM_THREADS="1", MKL_NUM_THREADS="1")

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

Array = np.ndarray[Any, np.dtype[Any]]
skimage_data: Any = importlib.import_module("skimage.data")
pillow: Any = importlib.import_module("PIL.Image")
spams: Any = importlib.import_module("spams") if importlib.util.find_spec("spams") else None

BINARY = Path(__file__).resolve().parent.parent / "bin" / "cksvd-run"


def psnr(image: Array, truth: Array) -> float:
    return float(10 * np.log10(255**2 / np.mean((image - truth) ** 2)))


def children_seconds() -> float:
    usage = resource.getrusage(resource.RUSAGE_CHILDREN)
    return usage.ru_utime + usage.ru_stime


def cksvd(noisy: Path, *flags: object) -> tuple[Array, float, float]:
    """Return the result, the sigma used, and the CPU seconds of the whole process."""
    out = noisy.with_name("clean.png")
    command = [BINARY, "denoise", noisy, "--out", out, "--threads", 1, "--json", *flags]
    before = children_seconds()
    process = subprocess.run([str(word) for word in command], check=True, capture_output=True)
    seconds = children_seconds() - before
    return np.asarray(pillow.open(out), dtype=float), json.loads(process.stdout)["sigma"], seconds


def on_spams(
    noisy: Array, sigma: float, side: int = 8, waves: int = 16, passes: int = 10, stride: int = 1
) -> tuple[Array, float]:
    """Learn from the DCT on 40,000 patches, code the patches to the noise, and average. Also return the CPU seconds."""
    start, dim = time.process_time(), side**noisy.ndim
    every = (slice(None, None, stride),) * noisy.ndim
    windows = sliding_window_view(noisy.astype(np.float32), (side,) * noisy.ndim)[every]
    patches = windows.reshape(-1, dim)
    means = patches.mean(axis=1, keepdims=True)
    patches -= means
    cosines = np.cos(np.outer(np.arange(waves), np.arange(side)) * np.pi / waves)
    cosines[1:] -= cosines[1:].mean(axis=1, keepdims=True)
    dct = functools.reduce(np.kron, [cosines] * noisy.ndim).astype(np.float32)
    dct /= np.linalg.norm(dct, axis=1, keepdims=True)
    bound = (1.15 if noisy.ndim == 2 else 1.05) ** 2 * sigma**2 * dim  # the noise of a larger patch varies less
    sample = np.random.default_rng(0).permutation(len(patches))[:40_000]
    D = spams.trainDL(
        patches[sample].T, D=dct.T, mode=4, lambda1=bound, batchsize=500, iter=80 * passes, numThreads=1, verbose=False
    )
    codes = spams.omp(patches.T, D, L=dim // 2, eps=bound, lambda1=0.0, numThreads=1)
    estimates = (codes.T @ D.T + means).reshape(windows.shape)
    weight = 30 / sigma / stride**noisy.ndim
    total, count = weight * noisy, np.full(noisy.shape, weight)
    for pixel in np.ndindex(*windows.shape[noisy.ndim :]):
        place = tuple(slice(at, at + n * stride, stride) for at, n in zip(pixel, windows.shape, strict=False))
        total[place] += estimates[(..., *pixel)]
        count[place] += 1
    return np.clip(total / count, 0, 255), time.process_time() - start


def add_noise(truth: Array, sigma: float) -> Array:
    noisy: Array = truth + sigma * np.random.default_rng(round(sigma)).standard_normal(truth.shape)
    return noisy


def print_row(*cells: object) -> None:
    print("|", " | ".join(f"{cell:.2f}" if isinstance(cell, float) else str(cell) for cell in cells), "|", flush=True)


def print_head(title: str, names: list[str]) -> None:
    print(f"\n{title}\n")
    print_row(*names)
    print("|---" * len(names) + "|")


def quality(photographs: dict[str, Array], sigmas: list[int], folder: Path) -> None:
    print_head(
        "PSNR in dB of the 8-bit result. The last three columns are for noise that was clipped and rounded to 8 bits.",
        ["Image", "σ", "`--plain`", "Default", "Clipped, told σ", "Estimate of σ", "Gain from estimating"],
    )
    array, picture = folder / "noisy.npy", folder / "noisy.png"
    for name, truth in photographs.items():
        for sigma in sigmas:
            noisy = add_noise(truth, sigma)
            np.save(array, noisy)
            pillow.fromarray(np.clip(noisy, 0, 255).round().astype(np.uint8)).save(picture)
            plain = psnr(cksvd(array, "--sigma", sigma, "--plain")[0], truth)
            refined = psnr(cksvd(array, "--sigma", sigma)[0], truth)
            told = psnr(cksvd(picture, "--sigma", sigma)[0], truth)
            blind, estimate, _ = cksvd(picture)
            print_row(name, sigma, plain, refined, told, estimate, psnr(blind, truth) - told)


def speed(name: str, truth: Array, rounds: int, folder: Path) -> None:
    sigma, array = 25, folder / "noisy.npy"
    noisy = add_noise(truth, sigma)
    np.save(array, noisy)
    results: dict[str, list[tuple[Array, float]]] = {}
    ours: dict[str, list[str]] = {"cksvd": [], "cksvd `--plain`": ["--plain"]}
    for _ in range(rounds):
        for label, flags in ours.items():
            image, _, seconds = cksvd(array, "--sigma", sigma, *flags)
            results.setdefault(label, []).append((image, seconds))
        if spams:
            results.setdefault("SPAMS", []).append(on_spams(noisy, sigma))
    medians = {label: statistics.median(seconds for _, seconds in runs) for label, runs in results.items()}
    print_head(
        f"{name}, {truth.shape[1]} × {truth.shape[0]}, σ = {sigma}, one thread, median of {rounds}. "
        "Ours is the whole process; SPAMS's leaves out its start and files.",
        ["", "CPU s", "Times as fast as SPAMS", "PSNR, dB"],
    )
    for label, median in medians.items():
        print_row(label, median, medians["SPAMS"] / median if spams else "", psnr(results[label][0][0], truth))


def peak_memory(*arguments: object) -> float:
    """Return a command's most resident megabytes. The kernel's own account of a child would include ours."""
    kilobytes = 0
    with subprocess.Popen([str(word) for word in (BINARY, *arguments)], stderr=subprocess.DEVNULL) as process:
        while process.poll() is None:
            if found := re.search(r"VmHWM:\s*(\d+)", Path(f"/proc/{process.pid}/status").read_text()):
                kilobytes = int(found[1])
            time.sleep(0.01)
    if process.returncode != 0:
        raise SystemExit(f"{arguments[0]} ended with exit code {process.returncode}")
    return kilobytes * 1024 / 1e6


def memory(truth: Array, folder: Path) -> None:
    picture = folder / "large.png"
    large = np.pad(truth, (0, 2000), mode="symmetric")[:2000, :2000]
    pillow.fromarray(np.clip(add_noise(large, 25), 0, 255).astype(np.uint8)).save(picture)
    print_head("2000 × 2000 gray, stride 1, two threads.", ["Command", "Peak memory, MB"])
    for command, out in (("patches", "shards"), ("denoise", "clean.png")):
        print_row(f"`{command}`", round(peak_memory(command, picture, "--out", folder / out, "--threads", 2)))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("images", nargs="*", type=Path, help="clean 8-bit images; the first is timed. Default: camera")
    parser.add_argument("--sigmas", nargs="*", type=int, default=[10, 25, 50], help="for the table of PSNR")
    parser.add_argument("--rounds", type=int, default=3, help="turns that each contender is timed for")
    parser.add_argument("--memory", action="store_true", help="also measure patches and denoise on a large image")
    args = parser.parse_args()
    if not BINARY.exists():
        parser.error(f"{BINARY} is missing; run make build")
    photographs = {path.name: np.asarray(pillow.open(path).convert("L"), dtype=float) for path in args.images}
    photographs = photographs or {"camera": skimage_data.camera().astype(float)}
    name, first = next(iter(photographs.items()))
    with tempfile.TemporaryDirectory() as folder:
        if args.rounds > 0:
            speed(name, first, args.rounds, Path(folder))
        if args.sigmas:
            quality(photographs, args.sigmas, Path(folder))
        if args.memory:
            memory(first, Path(folder))


if __name__ == "__main__":
    main()
