"""The figures of select and compare. Run `make build` first.

    python3 bench/choosing.py [select] [ranks] [compare] [photographs]

Costs are CPU seconds on one thread, as ratios within one run.
"""

import json
import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path
from typing import Any

os.environ["OPENBLAS_NUM_THREADS"] = "1"

import numpy as np

PROGRAM = os.environ.get("CKSVD_RUN", str(Path(__file__).resolve().parents[1] / "bin" / "cksvd-run"))

# Dim, atoms, sparsity, signal-to-noise ratio in dB, and samples. None had a part in setting how select chooses.
# They did in when it reports a minimum, and the last in the order of finishing trials.
PROBLEMS = [
    (16, 20, 2, 15, 3000),
    (20, 50, 3, 20, 6000),
    (24, 32, 4, 25, 5000),
    (32, 48, 3, None, 6000),
    (32, 64, 5, 30, 10000),
    (48, 40, 6, 20, 6000),
    (64, 56, 4, 10, 8000),
    (28, 24, 1, 12, 3000),
    (40, 60, 2, 40, 5000),
    (64, 48, 8, 25, 8000),
]


def run(*arguments: object) -> tuple[Any, float, int]:
    """A command's result, its CPU seconds and its peak memory in bytes."""
    command = [PROGRAM, *map(str, arguments), "--threads=1", "--json"]
    with subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.DEVNULL) as process:
        assert process.stdout
        text = process.stdout.read()
        _, status, usage = os.wait4(process.pid, 0)
    if status:
        sys.exit(f"failed: {' '.join(command)}")
    return json.loads(text), usage.ru_utime + usage.ru_stime, usage.ru_maxrss << 10


def plant(number: int) -> tuple[str, list[int], list[int]]:
    """A problem's shards and its grid. The truth is not always in the middle of that."""
    dim, atoms, sparsity, snr, samples = PROBLEMS[number]
    folder, noise = f"planted-{number}", [] if snr is None else ["--snr", snr]
    size = ["--dim", dim, "--atoms", atoms, "--sparsity", sparsity, "--samples", samples]
    run("synth", "--out", folder, *size, *noise, "--seed", 1 + number)
    shares = [(0.5, 0.75, 1, 1.5, 2), (0.75, 1, 1.25, 1.5, 2), (0.5, 0.7, 0.85, 1, 1.25)][number % 3]
    first = max(1, sparsity - 1 - (number + 1) % 3)
    return folder, [round(share * atoms) for share in shares], list(range(first, first + 5))


def grid(atoms: list[int], sparsities: list[int]) -> list[str]:
    return ["--atoms", ",".join(map(str, atoms)), "--sparsity", ",".join(map(str, sparsities))]


def select() -> None:
    right, costs = 0, []
    for number, problem in enumerate(PROBLEMS):
        shards, atoms, sparsities = plant(number)
        found, seconds, _ = run("select", shards, *grid(atoms, sparsities))
        alone = sum(run("train", shards, *grid([k], [t]), "--out", "alone.h5")[1] for k in atoms for t in sparsities)
        choice = found["atoms"], found["sparsity"]
        right += choice == problem[1:3]
        costs.append((seconds, alone))
        print(f"{problem}: {choice}, minimum {found['minimum']}, in {seconds:.1f} s, {seconds / alone:.2f} of training each alone", flush=True)
    print(f"the true pair in {right} of {len(PROBLEMS)}, at {np.divide(*np.sum(costs, axis=0)):.2f} of the cost")


def ranks() -> None:
    shards, atoms, sparsities = plant(0)
    one, four = (run("select", shards, *grid(atoms, sparsities), "--ranks", n)[0]["trials"] for n in (1, 4))
    print("the tables of 1 and 4 ranks", "are the same" if one == four else "DIFFER")


def compare() -> None:
    atoms, dim, block = 65536, 64, 2048
    A, B = np.random.default_rng(0).standard_normal((2, atoms, dim), np.float32)
    np.save("a.npy", A)
    np.save("b.npy", B)
    part, start = np.empty((block, block), np.float32), time.process_time()
    for first in range(0, atoms, block):
        np.matmul(A[:block], B[first : first + block].T, out=part)
    product = (time.process_time() - start) * atoms / block
    _, seconds, memory = run("compare", "a.npy", "b.npy")
    print(f"{atoms} unrelated atoms of dim {dim}: {seconds:.0f} s, {seconds / product:.1f} products, {memory >> 20} MiB")


def photographs() -> None:
    from skimage import data

    files = [Path(data.data_dir) / f"{name}.png" for name in ("astronaut", "camera", "chelsea", "coffee")]
    run("patches", *files, "--out", "patches", "--size", 8, "--count", 40000)
    found, _, _ = run("select", "patches", *grid([32, 64, 128, 256], [2, 4, 8]))
    print(f"photographs: {found['atoms']} atoms at sparsity {found['sparsity']}, edges {found['edges']}, minimum {found['minimum']}")
    for seed in 1, 2:
        run("train", "patches", *grid([256], [8]), "--seed", seed, "--out", f"{seed}.h5")
    found, _, _ = run("compare", "1.h5", "2.h5")
    print(f"two seeds: {found['matched']:.0%} of 256 atoms recur, and {found['chance_matched']:.0%} by chance")


if __name__ == "__main__":
    parts = {part.__name__: part for part in (select, ranks, compare, photographs)}
    with tempfile.TemporaryDirectory() as scratch:
        os.chdir(scratch)
        for name in sys.argv[1:] or parts:
            parts[name]()
