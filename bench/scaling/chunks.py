"""Chunks in zstd against the plain file: the CPU of encode, and the time and memory of train at 2 and at 20 GB.

No run has a folder for scratch. The large stores are hard links to the chunks of the small one, and take no space.
"""

import dataclasses
import json
import os
import pathlib
import statistics
import time

import h5py
import numcodecs
import numpy as np
from runs import DIM, SHAPE, Model, Program, parser, row, table

SAMPLES = 1 << 20


@dataclasses.dataclass
class Cost:
    seconds: float
    cpu: float
    memory: int  # bytes, at most


def measure(program: Program, line: str) -> Cost:
    start, process = time.monotonic(), program.start(f"{line} --scratch none")
    _, status, usage = os.wait4(process.pid, 0)
    if status:
        raise SystemExit(f"{line} failed: {process.communicate()}")
    return Cost(time.monotonic() - start, usage.ru_utime + usage.ru_stime, 1024 * usage.ru_maxrss)


def begin_zarr(path: pathlib.Path, samples: int, rows: int) -> None:
    path.mkdir()
    fields = {"zarr_format": 2, "shape": [samples, DIM], "chunks": [rows, DIM], "dtype": "<f4", "order": "C"}
    (path / ".zarray").write_text(json.dumps(fields | {"compressor": {"id": "zstd"}, "fill_value": 0, "filters": None}))


def store(folder: pathlib.Path, rows: int) -> None:
    """Write the plain shard again as y.zarr and y.h5, and repeat it in 2.zarr and 20.zarr."""
    begin_zarr(folder / "y.zarr", SAMPLES, rows)
    with h5py.File(folder / "plain/shard-0000.h5") as plain, h5py.File(folder / "y.h5", "w") as f:
        Y = f.create_dataset("Y", (SAMPLES, DIM), "<f4", chunks=(rows, DIM), compression=32015, allow_unknown_filter=True)
        for first in range(0, SAMPLES, rows):
            chunk = numcodecs.Zstd(3).encode(plain["Y"][first : first + rows].astype("<f4"))
            (folder / f"y.zarr/{first // rows}.0").write_bytes(chunk)
            Y.id.write_direct_chunk((first, 0), chunk)
    for gigabytes in 2, 20:
        chunks = gigabytes * 10**9 // (4 * DIM * rows)
        begin_zarr(folder / f"{gigabytes}.zarr", chunks * rows, rows)
        for i in range(chunks):
            os.link(folder / f"y.zarr/{i % (SAMPLES // rows)}.0", folder / f"{gigabytes}.zarr/{i}.0")


def codes(path: pathlib.Path) -> list[bytes]:
    with h5py.File(path) as f:
        return [np.asarray(part).tobytes() for part in f["X"].values()]


def main() -> None:
    options = parser(__doc__)
    options.add_argument("folder", type=pathlib.Path, help="a new one, with room for 1 GB")
    options.add_argument("--rows", type=int, default=4096, help="of a chunk; a power of two")
    options.add_argument("--rounds", type=int, default=3, help="turns that each encode takes; the median counts")
    arguments = options.parse_args()
    arguments.folder.mkdir(parents=True)
    program = Program(arguments.program, arguments.folder)
    program.synth("plain", SAMPLES)
    store(program.folder, arguments.rows)

    table("`train` on", "Iterations", "Time, s", "CPU, s", "Memory, MB")
    for name in "2.zarr", "20.zarr":
        cost = measure(program, f"train {name} {SHAPE} --out model.h5")
        iterations = len(Model.read(program.folder / "model.h5").seconds)
        row((name, str(iterations), f"{cost.seconds:.1f}", f"{cost.cpu:.1f}", f"{cost.memory / 1e6:.0f}"))

    names = "plain", "y.zarr", "y.h5"
    turns = [
        [measure(program, f"encode {name} --dict model.h5 --out codes{i}.h5") for i, name in enumerate(names)]
        for _ in range(arguments.rounds)
    ]
    table("`encode` of", "CPU, s", "Against plain", "Memory, MB", "The same codes")
    for i, name in enumerate(names):
        cpu = statistics.median(turn[i].cpu for turn in turns)
        ratio = statistics.median(turn[i].cpu / turn[0].cpu for turn in turns)
        same = codes(program.folder / f"codes{i}.h5") == codes(program.folder / "codes0.h5")
        row((name, f"{cpu:.2f}", f"{ratio:.2f}", f"{turns[0][i].memory / 1e6:.0f}", "yes" if same else "NO"))


if __name__ == "__main__":
    main()
