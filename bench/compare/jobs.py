"""Whole processes, on shards that are in the page cache."""

import statistics
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from pathlib import Path

from coding import PRECISIONS
from measure import by_turns, print_table, ratio, seconds
from product import cksvd, coder_alone, load, set_problem
from workload import SPARSITY, Workload

LAYOUTS = {"one thread": ("--threads", 1), "two threads": ("--threads", 2), "two ranks": ("--threads", 1, "--ranks", 2)}


def two_against_one(work: Workload) -> None:
    start, shard = work.model, work.long_shard

    def full_pass(*flags: object, name: str = "pass") -> float:
        model = work.folder / f"{name}.h5"
        return seconds(lambda: work.train(shard, model, "--init", start, "--batch", "all", "--iters", 1, *flags))

    def two_jobs(*flags: object) -> float:
        """The time per job of two that share nothing but the machine: the most that two cores give."""
        with ThreadPoolExecutor() as pool:
            return statistics.mean(pool.map(lambda name: full_pass(*flags, "--threads", 1, name=name), "ab")) / 2

    rows = []
    for precision in PRECISIONS:
        contenders = {name: partial(full_pass, "--precision", precision, *flags) for name, flags in LAYOUTS.items()}
        times = by_turns(contenders | {"two jobs": partial(two_jobs, "--precision", precision)}, work.rounds)
        speedups = [ratio(times, "one thread", name) for name in ("two threads", "two ranks", "two jobs")]
        rows.append([precision, f"{statistics.median(times['one thread']):.2f}", *speedups])
    header = ["Precision", "One thread, seconds", "Two threads", "Two ranks", "Two separate jobs"]
    print_table("One full pass of train over 512 MB, whole process", header, rows)


def file_to_file(work: Workload) -> None:
    Y, codes = work.split[0], work.folder / "long-codes.h5"
    set_problem(work.folder, Y, load(work.model, "D"))

    def whole(precision: str, shard: Path) -> float:
        codes.unlink(missing_ok=True)
        flags = ("--coder", "omp", "--sparsity", SPARSITY, "--precision", precision, "--threads", 1)
        return seconds(lambda: cksvd("encode", shard, "--dict", work.model, "--out", codes, *flags))

    def alone(precision: str, copies: int) -> float:
        return copies * len(Y) / coder_alone(f"{precision}/omp", work.folder, f"-test.benchtime={copies}x")["samples/s"]

    rows = []
    for shard, copies in ((work.shard, 1), (work.long_shard, work.long_copies)):
        for precision in PRECISIONS:
            contenders = {"whole": partial(whole, precision, shard), "alone": partial(alone, precision, copies)}
            times = by_turns(contenders, work.rounds)
            medians = [f"{statistics.median(t):.2f}" for t in times.values()]
            rows.append([str(copies * len(Y)), precision, *medians, ratio(times, "whole", "alone")])
    header = ["Samples", "Precision", "encode, seconds", "The coder alone", "Time over the coder's"]
    print_table("Encoding by omp on one thread, file to file", header, rows)
