"""Timing by turns, and tables of the results."""

import itertools
import resource
import statistics
import time
from collections.abc import Callable, Iterable, Mapping, Sequence

import numpy as np
from numpy.typing import NDArray

Matrix = NDArray[np.float64]
Timings = dict[str, list[float]]


def seconds(action: Callable[[], object]) -> float:
    start = time.perf_counter()
    action()
    return time.perf_counter() - start


def cpu_seconds(action: Callable[[], object]) -> float:
    """Of this process and those that it waits for. Other work on the machine adds little to it."""

    def so_far() -> float:
        children = resource.getrusage(resource.RUSAGE_CHILDREN)
        return time.process_time() + children.ru_utime + children.ru_stime

    start = so_far()
    action()
    return so_far() - start


def steady_seconds(action: Callable[[], object]) -> float:
    """The CPU seconds of a short action, taken as the Go benchmarks take theirs: once to warm up, then for 0.2 s."""
    action()
    spent = [cpu_seconds(action)]
    while sum(spent) < 0.2:
        spent.append(cpu_seconds(action))
    return statistics.mean(spent)


def by_turns(contenders: Mapping[str, Callable[[], float]], rounds: int) -> Timings:
    """Take each one's measurement in turn, so that a slow spell of the machine hits them all."""
    timings: Timings = {name: [] for name in contenders}
    for _ in range(rounds):
        for name, measurement in contenders.items():
            timings[name].append(measurement())
    return timings


def ratio(timings: Timings, above: str, below: str) -> str:
    """The median over the rounds of one figure divided by another, and its range."""
    if above not in timings or below not in timings:
        return ""
    ratios = [a / b for a, b in zip(timings[above], timings[below], strict=True)]
    digits = 2 if min(ratios) < 10 else 0
    return f"{statistics.median(ratios):.{digits}f}× ({min(ratios):.{digits}f} to {max(ratios):.{digits}f})"


def print_table(title: str, header: Sequence[str], rows: Iterable[Sequence[str]]) -> None:
    print(f"\n{title}\n")
    for row in itertools.chain([header, ["---"] * len(header)], rows):
        print("|", " | ".join(row), "|", flush=True)
