"""Default training beside SPAMS's, on corpora of several kinds."""

from collections.abc import Iterator
from functools import partial
from pathlib import Path

import numpy as np
import peers
from corpora import PANEL, provide
from measure import Matrix, cpu_seconds, print_table
from product import cksvd, load, score
from workload import Workload

HEADER = (
    "Corpus",
    "SPAMS, seconds",
    "Its RMSE × 1000, by the lasso",
    "By OMP",
    "Our seconds to the lower",
    "Sooner by",
    "We stop after, seconds",
    "Our RMSE × 1000",
)


def lengths(most: int) -> Iterator[int]:
    """Numbers of iterations, each about a quarter more than the last."""
    n = 1
    while n < most:
        yield n
        n += 1 + n // 4


def race(work: Workload, name: str, shard: Path, positive: bool) -> list[str]:
    corpus, model, held_out = PANEL[name], work.folder / "panel.h5", shard.with_stem(f"{name}-test")

    def rmse(D: Matrix) -> float:
        """Every trainer is scored by one coder."""
        flags = ["--coder", "ormp", "--sparsity", corpus.sparsity, *(["--positive", "codes"] if positive else [])]
        return 1000 * score(held_out, D, work.folder, *flags)

    def ours(*flags: object) -> tuple[float, float]:
        shape = ["--atoms", corpus.atoms, "--sparsity", corpus.sparsity, *(["--positive", "both"] if positive else [])]
        train = partial(cksvd, "train", shard, "--out", model, "--threads", 1, *shape, *flags)
        return cpu_seconds(train), rmse(load(model, "D"))

    whole, final = ours(*(["--max-time", f"{work.most_seconds}s"] if work.most_seconds else []))
    iterations, theirs = len(load(model, "history/samples")), ["", "", "", "", ""]
    if peers.HAVE_SPAMS:
        Y = load(shard, "Y", np.float32)
        # Its OMP cannot keep codes positive.
        goals = [{"lambda1": work.penalty}] + ([] if positive else [{"lambda1": corpus.sparsity, "mode": 3}])
        runs = [peers.spams_for(work.peer_seconds, Y, corpus.atoms, positive, goal) for goal in goals]
        errors = [rmse(D) for _, D in runs]
        spent, target = runs[int(np.argmin(errors))][0], min(errors)
        theirs[: 1 + len(errors)] = [f"{spent:.0f}", *(f"{e:.4g}" for e in errors)]
        theirs[3] = "not reached"
        if final <= target:
            reached = next((t for t, e in (ours("--iters", n) for n in lengths(iterations)) if e <= target), whole)
            theirs[3:] = [f"{reached:.2g}", f"{spent / reached:.3g}×"]
    return [name, *theirs, f"{whole:.3g}", f"{final:.4g}"]


def races(work: Workload, names: list[str], positive: bool) -> Iterator[list[str]]:
    for name in names:
        if shard := provide(name, work.corpora or work.folder, work.mnist):
            yield race(work, name, shard, positive)


def every_corpus(work: Workload) -> None:
    print_table("Default training, in CPU time on one thread", HEADER, races(work, work.only or list(PANEL), False))


def positive_digits(work: Workload) -> None:
    print_table("Training with --positive both, in CPU time on one thread", HEADER, races(work, ["digits"], True))
