"""Running cksvd: the program, and the Go benchmarks of its parts."""

import json
import re
import subprocess
from functools import cache
from pathlib import Path

import h5py
import numpy as np
from measure import Matrix
from numpy.typing import DTypeLike
from scipy.sparse import csr_matrix

ROOT = Path(__file__).resolve().parents[2]
BINARY = ROOT / "bin" / "cksvd-run"


def output_of(*command: object) -> str:
    words = [str(word) for word in command]
    done = subprocess.run(words, cwd=ROOT, capture_output=True, text=True, check=False)
    if done.returncode != 0:
        raise SystemExit(f"{' '.join(words)} failed:\n{done.stdout}{done.stderr}")
    return done.stdout


def cksvd(*arguments: object) -> str:
    return output_of(BINARY, *arguments)


def machine() -> str:
    models = re.findall(r"model name\s*: (.*)", Path("/proc/cpuinfo").read_text())
    return "; ".join([*(f"{m}, {models.count(m)} CPUs" for m in set(models)), *cksvd("--version").splitlines()])


def save(path: Path, name: str, data: object) -> Path:
    with h5py.File(path, "w") as f:
        f[name] = data
    return path


def load(path: Path, name: str, dtype: DTypeLike = np.float64) -> Matrix:
    with h5py.File(path) as f:
        if name not in f:
            raise SystemExit(f"{path} has no dataset {name}; it holds {', '.join(f)}")
        return np.asarray(f[name], dtype=dtype)


def encode(Y: Matrix, D: Matrix, folder: Path, *flags: object) -> csr_matrix:
    """The codes that `cksvd-run encode` writes."""
    shard, atoms, codes = save(folder / "some.h5", "Y", Y), save(folder / "atoms.h5", "D", D), folder / "codes.h5"
    cksvd("encode", shard, "--dict", atoms, "--out", codes, *flags)
    with h5py.File(codes) as f:
        return csr_matrix((f["X/data"][:], f["X/indices"][:], f["X/indptr"][:]), shape=(len(Y), len(D)))


def score(shard: Path, D: Matrix, folder: Path, *flags: object) -> float:
    """The RMSE of a shard's codes in float64. A peer's zero atoms are left out."""
    atoms = save(folder / "atoms.h5", "D", D[np.linalg.norm(D, axis=1) > 0])
    return float(json.loads(cksvd("score", shard, "--dict", atoms, "--precision", "f64", "--json", *flags))["rmse"])


@cache
def benchmark_binary(package: str, folder: Path, tags: str) -> Path:
    binary = folder / f"{Path(package).name}{tags}.test"
    output_of("go", "test", "-c", f"-tags={tags}", "-o", binary, package)
    return binary


def go_benchmark(package: str, name: str, folder: Path, *flags: object, tags: str = "") -> dict[str, float]:
    """Run one benchmark for a moment, and return its figures by their units."""
    pattern = "/".join(f"^{level}$" for level in name.split("/"))
    binary = benchmark_binary(package, folder, tags)
    text = output_of(binary, "-test.run=^$", f"-test.bench={pattern}", "-test.benchtime=0.2s", *flags)
    return {unit: float(value) for value, unit in re.findall(r"([\d.]+) (\w+/\w+)", text)}


def coder_alone(name: str, problem: Path, *flags: object, tags: str = "") -> dict[str, float]:
    """Benchmark a coder, such as f32/omp, on the Y.npy and D.npy in a folder."""
    return go_benchmark("./engine/internal/coder", f"BenchmarkCode/{name}", problem, "-problem", problem, *flags, tags=tags)


def set_problem(folder: Path, Y: Matrix, D: Matrix) -> None:
    np.save(folder / "Y.npy", np.ascontiguousarray(Y))
    np.save(folder / "D.npy", np.ascontiguousarray(D))
