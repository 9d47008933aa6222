"""What the scaling measurements share: running the program and reading its models."""

import argparse
import dataclasses
import pathlib
import subprocess
from collections.abc import Iterable, Sequence

import h5py

DIM, ATOMS, SPARSITY = 64, 256, 8
SHAPE = f"--atoms {ATOMS} --sparsity {SPARSITY}"


def parser(description: str | None) -> argparse.ArgumentParser:
    arguments = argparse.ArgumentParser(description=description)
    arguments.add_argument(
        "--program",
        type=lambda path: pathlib.Path(path).resolve(),
        default=pathlib.Path(__file__).resolve().parents[2] / "bin" / "cksvd-run",
    )
    return arguments


@dataclasses.dataclass
class Model:
    """A model file. The history has one number for each iteration, and is not cumulative."""

    atoms: list[float]
    seconds: list[float]
    samples: list[float]
    rounds: list[float]
    bytes_sent: list[float]
    all_rounds: int  # of the whole run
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
