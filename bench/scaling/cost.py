"""A cost model of `fast`: calibrated, checked against runs, and carried to 1,024 ranks."""

import dataclasses
import math
import os
import pathlib
import statistics
import tempfile

from runs import SHAPE, Program, parser, row, table

RANKS = (1, 2, 4, 8, 16, 32, 64)
SAMPLES, BATCH = 200_000, 32_768


@dataclasses.dataclass
class Costs:
    """Seconds on one thread."""

    sample: float  # to draw and code a sample, and add up its part of the update
    fixed: float  # for what every rank does in each iteration, such as the Gram matrix
    latency: float  # for a round
    byte: float

    def iteration(self, batch: float, ranks: int, rounds: float, sent: float) -> float:
        """Where every rank has a core of its own."""
        return self.sample * batch / ranks + self.fixed + self.latency * rounds + self.byte * sent


def iteration_time(program: Program, line: str) -> float:
    return statistics.median(program.train(f"{line} --threads 1").seconds)


def round_time(program: Program, dim: int, rounds: int) -> float:
    """Times `paper` on two ranks that have next to nothing to compute."""
    program.synth(f"dim{dim}", 2, dim)
    return (
        iteration_time(
            program,
            f"dim{dim} --ranks 2 --preset paper --atoms 1 --sparsity 1 --iters 6"
            f" --power-iters 1 --consensus-iters {rounds}",
        )
        / rounds
    )


def calibrate(program: Program) -> Costs:
    """Takes nothing from the runs that the model is checked against."""
    small, large = 256, 2 * BATCH
    quick, slow = (
        iteration_time(program, f"corpus {SHAPE} --batch {batch} --iters {iters}")
        for batch, iters in ((small, 100), (large, 8))
    )
    short, long = 16, 8192
    brief, lengthy = round_time(program, short, 4000), round_time(program, long, 1000)
    sample, byte = (slow - quick) / (large - small), (lengthy - brief) / (8 * (long - short))
    return Costs(sample, quick - small * sample, brief - 8 * short * byte, byte)


def check_model(program: Program, costs: Costs) -> tuple[float, float]:
    """Returns the rounds and bytes of an iteration for each doubling of the ranks."""
    cores = len(os.sched_getaffinity(0))
    table("Ranks", "Measured, ms", "Model, ms")
    rounds = sent = 0.0
    for ranks in RANKS:
        model = program.train(f"corpus {SHAPE} --batch {BATCH} --iters 12 --threads 1 --ranks {ranks}")
        rounds, sent = statistics.median(model.rounds), statistics.median(model.bytes_sent)
        taking_turns = max(1, ranks / cores)
        predicted = taking_turns * costs.iteration(BATCH, ranks, rounds, sent)
        row((ranks, f"{1e3 * statistics.median(model.seconds):.0f}", f"{1e3 * predicted:.0f}"))
    return rounds / math.log2(RANKS[-1]), sent / math.log2(RANKS[-1])


def predict(costs: Costs, rounds: float, sent: float) -> None:
    ranks, corpus = 1024, 1e10
    rounds, sent = rounds * math.log2(ranks), sent * math.log2(ranks)
    print(f"\nPrediction for {ranks} ranks and {corpus:.0e} patches: {rounds:.0f} rounds, {sent / 1e6:.1f} MB")
    table("Links", "Batch of 10⁶, s", "All 10¹⁰, s")
    for name, latency, bits in (("50 µs, 10 Gbit/s", 50e-6, 10e9), ("20 ms, 100 Mbit/s", 20e-3, 100e6)):
        network = dataclasses.replace(costs, latency=latency, byte=8 / bits)
        row((name, *(f"{network.iteration(batch, ranks, rounds, sent):.3g}" for batch in (1e6, corpus))))


def main() -> None:
    arguments = parser(__doc__).parse_args()
    with tempfile.TemporaryDirectory() as folder:
        program = Program(arguments.program, pathlib.Path(folder))
        program.synth("corpus", SAMPLES)
        costs = calibrate(program)
        print(
            f"\nsample {1e6 * costs.sample:.2f} µs, fixed {1e3 * costs.fixed:.2f} ms,"
            f" latency {1e6 * costs.latency:.0f} µs, bandwidth {1e-9 / costs.byte:.2f} GB/s"
        )
        predict(costs, *check_model(program, costs))


if __name__ == "__main__":
    main()
