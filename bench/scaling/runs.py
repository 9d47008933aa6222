"""What the scaling measurements share: running the program and reading its models."""

import argparse
import dataclasses
import os
import pathlib
import subprocess
from collections.abc import Iterable, Sequence

import h5py

DIM, ATOMS, SPARSITY = 64, 256, 8
SHAPE = f"--atoms {ATOMS} --sparsity {SPARSITY}"
# The sizes of dictionary. The two largest would take half an hour or more to finish.
SIZES = {
    "patches8": "--atoms 256 --sparsity 8",
    "patches16": "--atoms 1024 --sparsity 16",
    "colour16": "--atoms 4096 --sparsity 32 --coder ormp",
    "wall16": "--atoms 16384 --sparsity 32",
}
ITERATIONS = {"wall16": 6, "colour16": 6}


def parser(description: str | None) -> argparse.ArgumentParser:
    arguments = argparse.ArgumentParser(description=description)
    arguments.add_argument(
        "--program",
        type=lambda path: pathlib.Path(path).resolve(),
        default=pathlib.Path(__file__).resolve().parents[2] / "bin" / "cksvd-run",
    )
    return arguments


def corpora_parser(description: str | None) -> argparse.ArgumentParser:
    arguments = parser(description)
    arguments.add_argument("corpora", type=lambda path: pathlib.Path(path).resolve(), help="holds NAME.h5 of each size")
    arguments.add_argument("--sizes", nargs="+", choices=SIZES, default=list(SIZES))
    arguments.add_argument("--iters", type=int, help="of every run, instead of each size's usual length")
    return arguments


def timed_parser(description: str | None) -> argparse.ArgumentParser:
    arguments = corpora_parser(description)
    arguments.add_argument("--rounds", type=int, default=3, help="turns that each run takes; the median counts")
    return arguments


def flags(arguments: argparse.Namespace, size: str) -> str:
    """Those of a size, given the arguments of corpora_parser."""
    iters = arguments.iters or ITERATIONS.get(size)
    return f"{SIZES[size]} --iters {iters}" if iters else SIZES[size]


def training(arguments: argparse.Namespace, size: str) -> str:
    return f"train {arguments.corpora / size}.h5 {flags(arguments, size)} --out model.h5"


@dataclasses.dataclass
class Model:
    """A model file. The history has one number for each iteration, and is not cumulative."""

    atoms: list[float]
    seconds: list[float]
    samples: list[float]
    rounds: list[float]
    bytes_sent: list[float]
    all_rounds: int  # of the whole run
    all_bytes: int
    waiting: float  # seconds of the whole run, the mean over the ranks

    @classmethod
    def read(cls, path: pathlib.Path) -> "Model":
        """Leaves out the first iteration, whose figures include the start."""
        with h5py.File(path) as file:
            history = {}
            for name in ("seconds", "samples", "rounds", "bytes_sent"):
                total = file["history"][name][:]
                history[name] = (total[1:] - total[:-1]).tolist()
            return cls(
                atoms=file["D"][:].ravel().tolist(),
                all_rounds=int(file["history/rounds"][:].max(initial=0)),
                all_bytes=int(file["history/bytes_sent"][:].max(initial=0)),
                waiting=float(file["phases/waiting"][:].mean()),
                **history,
            )


@dataclasses.dataclass
class Program:
    """cksvd-run, working in one folder. Command lines are split at spaces."""

    path: pathlib.Path
    folder: pathlib.Path

    def start(self, line: str, prefix: Sequence[str] = ()) -> subprocess.Popen[str]:
        command = [*prefix, str(self.path), *line.split()]
        return subprocess.Popen(command, cwd=self.folder, stderr=subprocess.PIPE, text=True)

    def run(self, line: str) -> None:
        finish(self.start(line))

    def synth(self, name: str, samples: int, dim: int = DIM) -> None:
        self.run(f"synth --out {name} --dim {dim} {SHAPE} --snr 20 --samples {samples}")

    def train(self, line: str) -> Model:
        self.run(f"train {line} --out model.h5")
        return Model.read(self.folder / "model.h5")

    def cpu_seconds(self, line: str, ranks: int) -> list[float]:
        """Runs so many ranks, and returns the user and system time of each whole process."""
        with (self.folder / "log").open("w+") as log:
            processes = [
                subprocess.Popen(
                    [self.path, *line.split(), "--interface", "lo"],
                    cwd=self.folder,
                    env=os.environ | {"CKSVD_RANK": str(rank), "CKSVD_SIZE": str(ranks)},
                    stderr=log,
                )
                for rank in range(ranks)
            ]
            endings = [os.wait4(process.pid, 0) for process in processes]
            if any(status for _, status, _ in endings):
                log.seek(0)
                raise SystemExit(f"{line!r} failed on {ranks} ranks:\n{log.read()}")
        return [usage.ru_utime + usage.ru_stime for _, _, usage in endings]


def finish(process: subprocess.Popen[str]) -> None:
    _, log = process.communicate()
    if process.returncode != 0:
        raise SystemExit(f"{process.args!r} exited {process.returncode}:\n{log}")


def table(*header: str) -> None:
    print()
    row(header)
    print("|" + "---|" * len(header))


def row(cells: Iterable[object]) -> None:
    print("| " + " | ".join(str(cell) for cell in cells) + " |", flush=True)
