"""Fits a cost model to the runs that bound.py has saved, plots both, and predicts clusters."""

import argparse
import csv
import dataclasses
import pathlib

import numpy as np
from bound import Run
from matplotlib.figure import Figure
from runs import row, table
from scipy.optimize import nnls

# Seconds of a round and of a byte.
LINKS = {"50 µs, 10 Gbit/s": (50e-6, 8 / 10e9), "20 ms, 100 Mbit/s": (20e-3, 8 / 100e6)}
PREDICTED_RANKS = (16, 64, 256, 1024)


@dataclasses.dataclass
class Size:
    """The CPU seconds of a rank are shared/N + repeated + per_round·rounds + per_byte·bytes."""

    name: str
    runs: list[Run]  # by ranks, from 1
    shared: float = 0
    repeated: float = 0

    def traffic(self, ranks: float) -> tuple[float, float]:
        """Rounds grow as log N and bytes as 1 − 1/N, from those of the largest run."""
        known = self.runs[-1]
        return known.rounds * np.log(ranks) / np.log(known.ranks), known.sent * (1 - 1 / ranks) / (1 - 1 / known.ranks)

    def speed_up(self, ranks: float, per_round: float, per_byte: float) -> float:
        rounds, sent = self.traffic(ranks)
        return (self.shared + self.repeated) / (self.shared / ranks + self.repeated + per_round * rounds + per_byte * sent)


def read(path: pathlib.Path) -> list[Size]:
    """Of repeated runs, the quickest was the least disturbed."""
    with path.open(newline="") as file:
        runs = [Run(s, int(n), float(t), int(i), int(r), int(b), d) for s, n, t, i, r, b, d in csv.reader(file)]
    best = {(run.size, run.ranks): run for run in sorted(runs, key=lambda run: -run.seconds)}
    names = dict.fromkeys(run.size for run in runs)
    return [Size(name, [run for (size, _), run in sorted(best.items()) if size == name]) for name in names]


def fit(sizes: list[Size]) -> tuple[float, float]:
    """Least squares of the relative errors. Returns the costs of a round and a byte, which all sizes have in common."""
    rows = []
    for i, size in enumerate(sizes):
        for run in size.runs:
            terms = np.zeros(2 * len(sizes) + 2)
            terms[2 * i : 2 * i + 2], terms[-2:] = (1 / run.ranks, 1), (run.rounds / 1e3, run.sent / 1e9)
            rows.append(terms / run.seconds)
    solution, _ = nnls(np.array(rows), np.ones(len(rows)))
    for i, size in enumerate(sizes):
        size.shared, size.repeated = solution[2 * i : 2 * i + 2]
    worst = np.abs(np.array(rows) @ solution - 1).max()
    print(f"A round costs {1e3 * solution[-2]:.0f} µs and a byte {solution[-1]:.2f} ns; no run is off by over {worst:.0%}.")
    return solution[-2] / 1e3, solution[-1] / 1e9


def draw(sizes: list[Size], costs: tuple[float, float], path: pathlib.Path) -> None:
    figure = Figure(figsize=(7, 4), layout="constrained")
    axes = figure.subplots()
    ranks = np.geomspace(1, 256)
    axes.plot((1, 64), (1, 64), color="gray", linewidth=0.8, label="No loss")
    for size in sizes:
        bounds = [size.runs[0].seconds / run.seconds for run in size.runs]
        (dots,) = axes.plot([run.ranks for run in size.runs], bounds, "o", label=f"{size.name}, measured")
        axes.plot(ranks, [size.speed_up(n, *costs) for n in ranks], "--", color=dots.get_color(), linewidth=1)
    axes.plot([], [], "--", color="black", linewidth=1, label="Predicted by the model")
    axes.set_xscale("log", base=2)
    axes.set_yscale("log", base=2)
    axes.set(xlabel="Ranks of one thread", ylabel="Bound on the speed-up")
    for axis in axes.xaxis, axes.yaxis:
        axis.set_major_formatter("{x:g}")
    axes.grid(alpha=0.3)
    axes.legend()
    figure.savefig(path, dpi=120)


def main() -> None:
    options = argparse.ArgumentParser(description=__doc__)
    options.add_argument("runs", type=pathlib.Path, help="from bound.py --save")
    options.add_argument("--plot", type=pathlib.Path)
    arguments = options.parse_args()
    sizes = read(arguments.runs)
    per_round, per_byte = fit(sizes)
    table("Corpus", "Shared, s", "Repeated, s")
    for size in sizes:
        row((f"`{size.name}`", f"{size.shared:.3g}", f"{size.repeated:.2g}"))
    table("Links", "Corpus", *(f"{ranks:,} ranks" for ranks in PREDICTED_RANKS))
    for name, (latency, transfer) in LINKS.items():
        for size in sizes:
            gains = (size.speed_up(ranks, per_round + latency, per_byte + transfer) for ranks in PREDICTED_RANKS)
            row((name, f"`{size.name}`", *(f"{gain:.2g}×" for gain in gains)))
    if arguments.plot:
        draw(sizes, (per_round, per_byte), arguments.plot)


if __name__ == "__main__":
    main()
