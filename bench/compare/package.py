"""The Python package: calls from NumPy arrays to results, as the peers are called. It needs `make python`."""

import importlib
import itertools
import os
import signal
import statistics
import sys
import threading
import time
from collections.abc import Callable
from functools import cache, partial
from typing import Any

import numpy as np
import peers
from coding import PRECISIONS, SKLEARN_SHARE
from measure import by_turns, cpu_seconds, print_table, ratio, seconds, steady_seconds
from product import ROOT, coder_alone, load, set_problem
from workload import ATOMS, SPARSITY, Workload

turns = itertools.count(1)


@cache
def package() -> Any:
    sys.path.insert(0, str(ROOT / "python"))
    return importlib.import_module("cksvd")


def our_codes(coder: str, Y: peers.Array, D: peers.Array, sparsity: int, penalty: float) -> Any:
    """In atoms of a new order, so that the Gram matrix is made again, as the peers' is."""
    limit = {"alpha": penalty} if coder == "lasso" else {"sparsity": sparsity}
    coding = package().SparseCoder(np.roll(D, next(turns), axis=0), coder=coder, n_jobs=1, **limit)
    return coding.transform(Y, sparse_output=True)


def calls(work: Workload) -> None:
    one_row(work)
    many_rows(work)
    against_peers(work)
    interruptions(work)


def one_row(work: Workload) -> None:
    def milliseconds(code: Callable[[peers.Array], object], Y: peers.Array) -> float:
        return 1e3 * statistics.median(seconds(partial(code, y[None])) for y in Y[:200])

    rows = []
    for precision, dtype in PRECISIONS.items():
        Y, D = work.split[1].astype(dtype), load(work.model, "D").astype(dtype)
        learner, coder = package().load(work.model), package().SparseCoder(D, sparsity=SPARSITY)
        codes = {
            "DictionaryLearning": learner.transform,
            "SparseCoder": coder.transform,
            "SparseCoder, into CSR": partial(coder.transform, sparse_output=True),
            "scikit-learn": partial(peers.sklearn_codes, "omp", D=D, sparsity=SPARSITY, penalty=0),
        }
        if peers.HAVE_SPAMS:
            codes["SPAMS"] = partial(peers.spams_codes, "omp", D=D, sparsity=SPARSITY, penalty=0)
        times = by_turns({name: partial(milliseconds, code, Y) for name, code in codes.items()}, work.rounds)
        rows += [[precision, name, f"{statistics.median(t):.3f}"] for name, t in times.items()]
    print_table("Coding one row from Python", ["Precision", "By", "Milliseconds"], rows)


def many_rows(work: Workload) -> None:
    Y, D = work.split[0], load(work.model, "D")
    set_problem(work.folder, Y, D)

    def alone(precision: str) -> float:
        return len(Y) / coder_alone(f"{precision}/omp", work.folder, "-test.benchtime=1x")["samples/s"]

    rows = []
    for precision, dtype in PRECISIONS.items():
        whole = partial(steady_seconds, partial(our_codes, "omp", Y.astype(dtype), D, SPARSITY, 0))
        times = by_turns({"whole": whole, "alone": partial(alone, precision)}, work.rounds)
        medians = [f"{statistics.median(t):.3f}" for t in times.values()]
        rows.append([precision, *medians, ratio(times, "whole", "alone")])
    header = ["Precision", "transform, seconds", "The coder alone", "Time over the coder's"]
    print_table(f"Coding {len(Y)} rows into CSR by omp, on one thread", header, rows)


def against_peers(work: Workload) -> None:
    def rate(code: Callable[..., object], coder: str, Y: peers.Array, D: peers.Array) -> float:
        return len(Y) / steady_seconds(lambda: code(coder, Y, D, SPARSITY, work.penalty))

    def alone(name: str) -> float:
        return coder_alone(name, work.folder, "-lambda", work.penalty)["samples/s"]

    rows, samples, atoms = [], work.split[1][:20_480], load(work.model, "D")
    set_problem(work.folder, samples, atoms)
    for (precision, dtype), coder in itertools.product(PRECISIONS.items(), ("omp", "ormp", "lasso")):
        Y, D = samples.astype(dtype), atoms.astype(dtype)
        contenders = {"alone": partial(alone, f"{precision}/{coder}"), "ours": partial(rate, our_codes, coder, Y, D)}
        # SPAMS's OMP is our ormp, and scikit-learn's is our omp.
        if coder != "omp" and peers.HAVE_SPAMS:
            contenders["SPAMS"] = partial(rate, peers.spams_codes, coder, Y, D)
        if coder != "ormp":
            contenders["scikit-learn"] = partial(rate, peers.sklearn_codes, coder, Y[::SKLEARN_SHARE].copy(), D)
        rates = by_turns(contenders, work.rounds)
        ours = f"{statistics.median(rates['ours']) / 1e3:.4g}"
        against = (ratio(rates, "ours", peer) for peer in ("SPAMS", "scikit-learn"))
        rows.append([precision, coder, ours, *against, ratio(rates, "alone", "ours")])
    header = ["Precision", "Coder", "1,000 samples/s", "Against SPAMS", "Against scikit-learn", "Time over the coder's"]
    print_table("SparseCoder beside the same coder of each peer", header, rows)


def interruptions(work: Workload) -> None:
    def delay(job: Callable[[], object], after: float) -> float:
        timer = threading.Timer(after, os.kill, [os.getpid(), signal.SIGINT])
        start = time.perf_counter()
        try:
            timer.start()
            while True:
                job()
        except KeyboardInterrupt:
            return time.perf_counter() - start - after

    signal.signal(signal.SIGINT, signal.default_int_handler)  # a shell's background job ignores it
    Y, wide = work.split[0], np.random.default_rng(0).standard_normal((12_000, 1024), np.float32)
    learner, coder = package().DictionaryLearning, package().SparseCoder
    jobs = {
        "fit": lambda: learner(ATOMS, sparsity=SPARSITY, max_iter=10**9).fit(Y),
        "fit, preset ksvd": lambda: learner(ATOMS, sparsity=SPARSITY, preset="ksvd").fit(Y),
        "transform by the lasso": lambda: coder(load(work.model, "D"), alpha=work.penalty / 100).transform(Y),
        "transform in 12,000 atoms of dim 1,024": lambda: coder(wide, sparsity=SPARSITY).transform(wide),
    }
    rows = [[name, f"{max(delay(job, after) for after in (0.1, 0.4)):.2f}"] for name, job in jobs.items()]
    print_table("From Ctrl-C to KeyboardInterrupt", ["During", "Seconds, at worst"], rows)


def time_to_quality(work: Workload) -> None:
    Y, held_out = work.split[0].astype(np.float32), work.split[1]

    def rmse(D: peers.Array) -> float:
        coder = package().SparseCoder(D[np.linalg.norm(D, axis=1) > 0], coder="ormp", sparsity=SPARSITY)
        return -float(coder.score(held_out))

    def fit(iterations: int | None) -> tuple[float, float, int]:
        learner = package().DictionaryLearning(ATOMS, sparsity=SPARSITY, max_iter=iterations, n_jobs=1, random_state=1)
        spent = statistics.median(cpu_seconds(lambda: learner.fit(Y)) for _ in range(min(work.rounds, 3)))
        return spent, rmse(learner.components_), learner.n_iter_

    whole, best, iterations = fit(None)
    lengths = np.unique(np.geomspace(1, iterations, 25).astype(int))
    short_fit = cache(fit)
    rows = [["DictionaryLearning, stopping by itself", f"{whole:.2f}", f"{best:.5g}", "", ""]]
    trainers = {"scikit-learn": peers.sklearn_training} | ({"SPAMS": peers.spams_training} if peers.HAVE_SPAMS else {})
    for name, train in trainers.items():
        ((spent, D),) = train(Y, ATOMS, work.penalty, [work.peer_seconds])
        target = rmse(D)
        reached = next((t for t, error, _ in map(short_fit, lengths) if error <= target), None)
        verdict = ["not reached", ""] if reached is None else [f"{reached:.2f}", f"{spent / reached:.0f}×"]
        rows.append([name, f"{spent:.2f}", f"{target:.5g}", *verdict])
    title = f"Training {ATOMS} atoms from Python on {len(Y)} samples of dim {Y.shape[1]}"
    print_table(title, ["Trainer", "Seconds", "Held-out RMSE", "Our seconds to that RMSE", "Sooner by"], rows)
