"""Held-out error against training time."""

import statistics
from functools import partial
from pathlib import Path

import numpy as np
import peers
from matplotlib.figure import Figure
from matplotlib.ticker import LogLocator
from measure import Matrix, cpu_seconds, print_table
from product import encode, load
from workload import ATOMS, SPARSITY, Workload

Points = list[tuple[float, float]]  # seconds and RMSE


def held_out_rmse(work: Workload, D: Matrix) -> float:
    """Every trainer is scored by one coder: ORMP in float64."""
    Y, D = work.split[1], D[np.linalg.norm(D, axis=1) > 0]
    X = encode(Y, D, work.folder, "--coder", "ormp", "--sparsity", SPARSITY, "--precision", "f64")
    return float(np.sqrt(np.mean((Y - X @ D) ** 2)))


def our_points(work: Workload) -> Points:
    """Whole processes with default settings, cut short by --iters. The last stops by itself."""
    model = work.folder / "quality.h5"

    def point(*flags: object) -> tuple[float, float]:
        train = partial(work.train, work.shard, model, "--threads", 1, *flags)
        spent = statistics.median(cpu_seconds(train) for _ in range(min(work.rounds, 3)))
        return spent, held_out_rmse(work, load(model, "D"))

    last = point()
    coded = load(model, "history/samples")
    lengths = np.unique(np.searchsorted(coded, coded[-1] / 1.3 ** np.arange(1, 19)) + 1)
    return [*(point("--iters", n) for n in lengths), last]


def draw(curves: dict[str, Points], target: float, path: Path) -> None:
    figure = Figure(figsize=(7, 4), layout="constrained")
    axes = figure.subplots()
    for name, points in curves.items():
        axes.plot(*zip(*points, strict=True), marker="o", markersize=4, label=name)
    axes.axhline(target, color="gray", linewidth=0.8, linestyle="--")
    axes.set(xscale="log", xlabel="CPU seconds on one thread", ylabel=f"Held-out RMSE (ORMP, {SPARSITY} non-zeros)")
    axes.xaxis.set_major_locator(LogLocator(subs=(1, 3)))
    axes.xaxis.set_major_formatter("{x:g}")
    axes.xaxis.set_minor_formatter("")
    axes.grid(alpha=0.3)
    axes.legend()
    figure.savefig(path, dpi=120)


def time_to_quality(work: Workload) -> None:
    Y = work.split[0].astype(np.float32)
    marks = [*(m for m in (1, 3, 10) if m < work.peer_seconds), work.peer_seconds]
    trainers = {"scikit-learn": peers.sklearn_training} | ({"SPAMS": peers.spams_training} if peers.HAVE_SPAMS else {})
    ours = our_points(work)
    curves, rows = {"cksvd": ours}, [["cksvd, stopping by itself", f"{ours[-1][0]:.2f}", f"{ours[-1][1]:.5g}", "", ""]]
    for name, train in trainers.items():
        curves[name] = [(spent, held_out_rmse(work, D)) for spent, D in train(Y, ATOMS, work.penalty, marks)]
        spent, target = curves[name][-1]
        reached = next((t for t, rmse in ours if rmse <= target), None)
        verdict = ["not reached", ""] if reached is None else [f"{reached:.2f}", f"{spent / reached:.0f}×"]
        rows.append([name, f"{spent:.2f}", f"{target:.5g}", *verdict])
    title = f"Training {ATOMS} atoms on {len(Y)} samples of dim {Y.shape[1]}"
    print_table(title, ["Trainer", "Seconds", "Held-out RMSE", "Our seconds to that RMSE", "Sooner by"], rows)
    if work.plot:
        draw(curves, target, work.plot)
