"""Jobs on images where they lie, against the same on their shards, and at scale."""

import argparse
import contextlib
import dataclasses
import json
import os
import pathlib
import random
import re
import shutil
import statistics
import subprocess
import tempfile
import time
from collections.abc import Iterator

import h5py
import numpy as np
import skimage.data
import zarr
from numcodecs import Blosc
from PIL import Image

ROOT = pathlib.Path(__file__).resolve().parents[1]
PHOTOS = "astronaut", "brick", "chelsea", "coffee", "coins"
UNSEEN = "camera", "grass", "motorcycle_left"
MODEL = "--atoms 256 --sparsity 8"


@dataclasses.dataclass
class Run:
    cpu: float
    megabytes: float
    result: dict[str, float]


def run(line: str) -> Run:
    """One thread, and a temporary folder that does not exist, so that a job which needs scratch fails."""
    command = ["/usr/bin/time", "-f", "%U %S %M", "cksvd-run", *line.split(), "--threads=1", "--json"]
    done = subprocess.run(command, capture_output=True, text=True, check=False, env=os.environ | {"TMPDIR": "/nowhere"})
    assert done.returncode == 0, done.stderr
    user, system, kilobytes = map(float, done.stderr.splitlines()[-1].split())
    return Run(user + system, kilobytes / 1000, json.loads(done.stdout))


def copy_photos(folder: str, names: tuple[str, ...]) -> None:
    os.mkdir(folder)
    for name in names:
        shutil.copy(pathlib.Path(skimage.data.data_dir, f"{name}.png"), folder)


def assert_same(a: str, b: str, *datasets: str) -> None:
    with h5py.File(a) as f, h5py.File(b) as g:
        for dataset in datasets:
            assert np.array_equal(f[dataset], g[dataset]), f"{dataset} differs"


def encode(rounds: int) -> None:
    copy_photos("photos", PHOTOS)
    run(f"train photos --size 8 {MODEL} --iters 5 --out model.h5")
    run("patches photos --ordered --out shards")
    for coding in "", "--coder omp --sparsity 4":
        flags = f"--dict model.h5 {coding}"
        ratios = [
            run(f"encode photos --stride 1 {flags} --out a.h5").cpu / run(f"encode shards {flags} --out b.h5").cpu
            for _ in range(rounds)
        ]
        assert_same("a.h5", "b.h5", "X/data", "X/indices", "X/indptr", "error", "patch/place", "patch/mean")
        print(f"encode {flags}: the same codes, in {statistics.median(ratios):.2f} times the CPU")


def train(rounds: int) -> None:
    copy_photos("photos", PHOTOS)
    copy_photos("unseen", UNSEEN)
    for count in "--count 200000", "":
        cpu: list[float] = []
        seen: list[float] = []
        unseen: list[float] = []
        for seed in range(1, rounds + 1):
            shards = run(f"patches photos {count} --seed {seed} --out shards").cpu
            shards += run(f"train shards {MODEL} --seed {seed} --out b.h5").cpu
            cpu.append(run(f"train photos --size 8 {count} {MODEL} --seed {seed} --out a.h5").cpu / shards)
            for folder, ratios in ("photos", seen), ("unseen", unseen):
                a, b = (run(f"score {folder} --stride 4 --dict {name}.h5").result["rmse"] for name in "ab")
                ratios.append(a / b)
        figures = (f"{statistics.median(ratios):.3f}" for ratios in (cpu, seen, unseen))
        print("train {}: {} times the CPU, {} times the error, and {} on other photographs".format(count, *figures))


def pool(_: int) -> None:
    photo, pick = skimage.data.astronaut(), random.Random(1)
    for folder in range(100):
        os.makedirs(f"images/{folder:02}")
        for i in range(1000):
            row, column = pick.randrange(480), pick.randrange(480)
            Image.fromarray(photo[row : row + 32, column : column + 32]).save(f"images/{folder:02}/{i}.png", compress_level=1)
    run("train images/00 --size 6 --color --atoms 64 --sparsity 4 --iters 5 --out model.h5")
    for images in "images/0?", "images":
        r = run(f"encode {images} --dict model.h5 --stride 4 --pool max --grid 2,2 --out features.h5")
        print(f"--pool of {r.result['images']} images: {r.cpu:.1f} s of CPU, {r.megabytes:.0f} MB")
        os.remove("features.h5")


def write_volume(path: str) -> None:
    """512 x 1024 x 1024 of uint16, in chunks of 64 x 128 x 128."""
    group = zarr.open_group(path, mode="w")
    axes = [{"name": name, "type": "space", "unit": "micrometer"} for name in "zyx"]
    scale = [{"type": "scale", "scale": [2.0, 0.5, 0.5]}]
    group.attrs["multiscales"] = [{"version": "0.4", "axes": axes, "datasets": [{"path": "0", "coordinateTransformations": scale}]}]
    volume = group.zeros("0", shape=(512, 1024, 1024), chunks=(64, 128, 128), dtype="u2", compressor=Blosc("zstd", 1))
    page = np.tile(skimage.data.camera(), (2, 2)).astype("u2") * 200
    for z in range(0, 512, 64):
        volume[z : z + 64] = np.stack([np.roll(page, (z + i, 2 * i), (0, 1)) for i in range(64)])


@contextlib.contextmanager
def cluster() -> Iterator[None]:
    with tempfile.TemporaryDirectory() as folder:
        os.chmod(folder, 0o755)
        os.environ.update(SLURM_SANDBOX_PORT=str(random.randrange(10000, 30000)), SLURM_CONF=f"{folder}/slurm.conf")
        subprocess.run([ROOT / "slurm/testdata/sandbox", "up", folder, "4"], check=True, stdout=subprocess.DEVNULL)
        try:
            yield
        finally:
            subprocess.run([ROOT / "slurm/testdata/sandbox", "down", folder], check=True)


def peak_of_ranks() -> float:
    """In MB, over the processes of the program that work in this folder."""
    peaks = [0.0]
    for process in pathlib.Path("/proc").glob("[0-9]*"):
        with contextlib.suppress(OSError):
            if (process / "cwd").samefile(".") and (process / "comm").read_text() == "cksvd-run\n":
                peaks += [float(size) / 1000 for size in re.findall(r"VmHWM:\s*(\d+)", (process / "status").read_text())]
    return max(peaks)


def volume(_: int) -> None:
    write_volume("v.zarr")
    run("train v.zarr --size 8,8,8 --count 2000 --atoms 16 --sparsity 2 --iters 3 --out model.h5")
    job = "encode v.zarr --dict model.h5 --stride 8 --out {0}.h5 --error-maps {0}"
    alone, peak, paused = run(job.format("alone")), 0.0, False
    with cluster():
        submit = f"cksvd-run sbatch --nodes 4 --cpus-per-task 1 --time 1:00:00 --submit -- {job.format('four')} --checkpoint-every 1s"
        subprocess.run(submit.split(), check=True)
        while state := subprocess.check_output(["squeue", "-h", "-o", "%i %T"], text=True).split():
            if not paused and len(list(pathlib.Path("four.h5.checkpoint").glob("codes-*.h5"))) >= 4:
                paused = subprocess.run(["scancel", "--signal=USR1", state[0]], check=True).returncode == 0
            if state[1] == "PENDING":  # Slurm holds a requeued job back for two minutes
                subprocess.run(["scontrol", "update", f"JobId={state[0]}", "StartTime=now"], check=False)
            peak = max(peak, peak_of_ranks())
            time.sleep(0.2)
    log = "".join(path.read_text() for path in pathlib.Path().glob("*.out"))
    assert "resuming with" in log, log
    assert_same("four.h5", "alone.h5", "X/data", "X/indices", "X/indptr", "error", "patch/place", "patch/mean")
    maps = [zarr.open(f"{name}/v.zarr", mode="r")["0"] for name in ("four", "alone")]
    assert all(np.array_equal(maps[0][z : z + 64], maps[1][z : z + 64]) for z in range(0, 512, 64)), "the maps differ"
    print(f"the volume: {alone.cpu:.0f} s of CPU and {alone.megabytes:.0f} MB alone; the same on 4 ranks, in {peak:.0f} MB a rank")


def main() -> None:
    checks = {check.__name__: check for check in (encode, train, pool, volume)}
    options = argparse.ArgumentParser(description=__doc__)
    options.add_argument("--checks", nargs="+", choices=checks, default=list(checks))
    options.add_argument("--rounds", type=int, default=3, help="turns that each run takes; the median counts")
    arguments = options.parse_args()
    os.environ["PATH"] = f"{ROOT / 'bin'}:{os.environ['PATH']}"
    for name in arguments.checks:
        with tempfile.TemporaryDirectory() as folder, contextlib.chdir(folder):
            checks[name](arguments.rounds)


if __name__ == "__main__":
    main()
