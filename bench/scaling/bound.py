"""The most that N ranks can gain: the CPU time of a default run on one rank, over that of the busiest of N."""

import csv
import dataclasses
import hashlib
import pathlib
import statistics
import tempfile

from runs import Model, Program, row, table, timed_parser, training

RANKS = {"patches8": (2, 4, 8, 16, 32, 64), "patches16": (4, 16, 64), "colour16": (4, 8, 16), "wall16": (16,)}


@dataclasses.dataclass
class Run:
    size: str
    ranks: int
    seconds: float  # of CPU, on the busiest rank
    iterations: int
    rounds: int
    sent: int  # bytes, by rank 0
    digest: str  # of the atoms


def measure(program: Program, line: str, size: str, ranks: int) -> Run:
    seconds = program.cpu_seconds(f"{line} --threads 1", ranks)
    model = Model.read(program.folder / "model.h5")
    digest = hashlib.sha256(repr(model.atoms).encode()).hexdigest()[:12]
    return Run(size, ranks, round(max(seconds), 3), len(model.seconds) + 1, model.all_rounds, model.all_bytes, digest)


def main() -> None:
    options = timed_parser(__doc__)
    options.add_argument("--ranks", nargs="+", type=int, help="instead of each size's usual numbers")
    options.add_argument("--save", type=pathlib.Path, help="a CSV file to add the runs to, for cost.py")
    arguments = options.parse_args()
    table("Corpus", "Ranks", "Iterations", "CPU s", "Bound", "Its range", "Rounds", "MB sent", "Same bits")
    with tempfile.TemporaryDirectory() as folder:
        program = Program(arguments.program, pathlib.Path(folder))
        for size in arguments.sizes:
            line, counts = training(arguments, size), (1, *(arguments.ranks or RANKS[size]))
            turns = [[measure(program, line, size, ranks) for ranks in counts] for _ in range(arguments.rounds)]
            for runs in zip(*turns, strict=True):
                run = dataclasses.replace(runs[0], seconds=statistics.median(each.seconds for each in runs))
                bounds = [turn[0].seconds / each.seconds for turn, each in zip(turns, runs, strict=True)]
                bound = (f"{statistics.median(bounds):.1f}×", f"{min(bounds):.1f} to {max(bounds):.1f}")
                same = "yes" if all(each.digest == turns[0][0].digest for each in runs) else "NO"
                traffic = (f"{run.rounds:,}", f"{run.sent / 1e6:.0f}")
                row((f"`{size}`", run.ranks, run.iterations, f"{run.seconds:.3g}", *bound, *traffic, same))
                if arguments.save:
                    with arguments.save.open("a", newline="") as file:
                        csv.writer(file).writerow(dataclasses.astuple(run))


if __name__ == "__main__":
    main()
