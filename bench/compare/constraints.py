"""Positive codes, the elastic net and masks: their speed, and whether training finds the truth."""

import statistics
from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np
import peers
from coding import PRECISIONS
from corpora import planted, unit_rows
from measure import Matrix, by_turns, cpu_seconds, print_table, ratio
from product import cksvd, coder_alone, encode, load, save, set_problem
from scipy.optimize import linear_sum_assignment
from workload import SPARSITY, Workload

LAMBDA2 = 0.1


def with_holes(Y: Matrix, share: float) -> Matrix:
    """Every sample loses the same number of cells."""
    places = np.random.default_rng(0).random(Y.shape).argsort(axis=1)
    return np.where(places < round(share * Y.shape[1]), np.nan, Y)


def speed(work: Workload) -> None:
    whole, D, penalty = work.split[1][:20_480], load(work.model, "D"), work.penalty
    holed = with_holes(whole, 0.5)

    def row(name: str, precision: str, Y: Matrix, coder: str, positive: bool, lambda2: float) -> list[str]:
        def objective(X: Any) -> str:
            X = X.astype(np.float64)
            value = np.nansum((Y - X @ D) ** 2) / 2
            if coder == "lasso":
                value += penalty * abs(X).sum() + lambda2 / 2 * X.power(2).sum()
            return f"{value / len(Y):.7g}"

        def ours() -> float:
            flags = ["-sparsity", SPARSITY, "-lambda", penalty, "-lambda2", lambda2, f"-positive={positive}"]
            return coder_alone(f"{precision}/{coder}", work.folder, *flags)["samples/s"]

        set_problem(work.folder, Y, D)
        contenders: dict[str, Callable[[], float]] = {"ours": ours}
        theirs = ""
        # SPAMS has no positive pursuit.
        if peers.HAVE_SPAMS and (coder == "lasso" or not positive):
            samples, atoms = (A.astype(PRECISIONS[precision]) for A in (Y, D))
            code = peers.spams_constrained(coder, samples, atoms, SPARSITY, penalty, positive, lambda2)
            contenders["SPAMS"], theirs = (lambda: len(Y) / cpu_seconds(code)), objective(code())
        rates = by_turns(contenders, work.rounds)
        flags: list[object] = ["--lambda", penalty] if coder == "lasso" else ["--coder", coder, "--sparsity", SPARSITY]
        flags += ["--positive", "codes"] * positive + ["--lambda2", lambda2] * (lambda2 > 0)
        X = encode(Y, D, work.folder, *flags, "--missing", "mask", "--precision", precision)
        medians = [f"{statistics.median(rates[who]) / 1e3:.0f}" if who in rates else "" for who in ("ours", "SPAMS")]
        return [name, precision, *medians, ratio(rates, "ours", "SPAMS"), objective(X), theirs]

    cases = {
        "Positive lasso": (whole, "lasso", True, 0.0),
        "Elastic net": (whole, "lasso", False, LAMBDA2),
        "Positive ORMP": (whole, "ormp", True, 0.0),
        "ORMP, half the cells masked": (holed, "ormp", False, 0.0),
        "Lasso, half the cells masked": (holed, "lasso", False, 0.0),
    }
    print_table(
        f"{len(whole)} samples of dim {D.shape[1]}, {len(D)} atoms, sparsity {SPARSITY} or lambda {penalty}",
        ["Coder", "Precision", "1,000 samples/s", "SPAMS's", "Against SPAMS", "Objective", "SPAMS's objective"],
        (row(name, precision, *case) for name, case in cases.items() for precision in PRECISIONS),
    )


def angles(truth: Matrix, D: Matrix) -> Matrix:
    """Degrees from each true atom to the learned one that it is paired with, or 90 if none is left."""
    cosines = np.minimum(abs(unit_rows(truth) @ unit_rows(D).T), 1)
    rows, columns = linear_sum_assignment(cosines, maximize=True)
    degrees = np.full(len(truth), 90.0)
    degrees[rows] = np.degrees(np.arccos(cosines[rows, columns]))
    return degrees


def recovery(work: Workload) -> None:
    """Each round is another seed. An atom is found if its cosine with the truth is at least 0.99."""

    def ours(Y: Matrix, atoms: int, seed: int, flags: str) -> Matrix:
        shard, model = save(work.folder / "mixed.h5", "Y", Y.astype(np.float32)), work.folder / "unmixed.h5"
        cksvd("train", shard, "--out", model, "--atoms", atoms, "--seed", seed + 1, "--threads", 1, *flags.split())
        return load(model, "D")

    def theirs(Y: Matrix, atoms: int, seed: int) -> Matrix:
        shuffled = np.random.default_rng(seed).permutation(Y).astype(np.float32)
        return peers.spams_for(work.peer_seconds / 6, shuffled, atoms, True, {"lambda1": work.penalty})[1]

    def rows(name: str, make: Callable[[int], tuple[Matrix, Matrix]], *ways: str) -> list[list[str]]:
        trainers: dict[str, Callable[[Matrix, int, int], Matrix]] = {f"`{w}`": partial(ours, flags=w) for w in ways}
        if peers.HAVE_SPAMS and "--positive" in ways[0]:
            trainers["SPAMS"] = theirs
        problems, table = [make(seed) for seed in range(work.rounds)], []
        for who, train in trainers.items():
            off = np.array([angles(truth, train(Y, len(truth), seed)) for seed, (Y, truth) in enumerate(problems)])
            found = np.mean(np.cos(np.radians(off)) >= 0.99)
            table.append([name, who, f"{found:.1%}", f"{off.mean():.2f}", f"{off.max(axis=1).mean():.2f}"])
        return table

    def holed(seed: int) -> tuple[Matrix, Matrix]:
        Y, D = planted(seed, 32, 64, 3, 20_000)
        return with_holes(Y, 0.3), D

    lasso, pursuit = f"--lambda {work.penalty} --positive both", "--sparsity 3 --positive both"
    table = rows("Planted, 30% missing", holed, "--sparsity 3 --missing mask")
    table += rows("Planted, positive", lambda seed: planted(seed, 32, 64, 3, 20_000, positive=True), lasso, pursuit)
    if scene := work.scene:
        spectra = load(scene, "Y"), load(scene, "D")
        table += rows(scene.name, lambda _: spectra, lasso)
    header = ["Samples", "Trainer", "Atoms found", "Mean angle to the truth", "Worst angle"]
    print_table(f"Recovery of known atoms, the mean of {work.rounds} seeds", header, table)
