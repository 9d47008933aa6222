"""Rounds and bytes of `fast` against the number of ranks, and its agreement with one rank."""

import pathlib
import statistics
import tempfile

from runs import SHAPE, Program, parser, row, table

RANKS = (2, 3, 4, 8, 12, 16, 32, 64)
SAMPLES = 200_000


def check_agreement(program: Program) -> None:
    table("Ranks", "Rounds, least", "Rounds, most", "kB sent", "kB at 10× the samples", "Off one rank by")
    line = f"{SHAPE} --precision f64 --iters 5 --threads 1"
    alone = program.train(f"corpus {line}")
    for ranks in RANKS:
        model = program.train(f"corpus {line} --ranks {ranks}")
        tenfold = program.train(f"tenfold {line} --ranks {ranks}")
        error = max(abs(a - b) for a, b in zip(model.atoms, alone.atoms, strict=True))
        sent = (f"{statistics.median(m.bytes_sent) / 1e3:.0f}" for m in (model, tenfold))
        rounds = model.rounds + tenfold.rounds
        row((ranks, min(rounds), max(rounds), *sent, f"{error:.0e}"))


def main() -> None:
    arguments = parser(__doc__).parse_args()
    with tempfile.TemporaryDirectory() as folder:
        program = Program(arguments.program, pathlib.Path(folder))
        program.synth("corpus", SAMPLES)
        program.synth("tenfold", 10 * SAMPLES)
        check_agreement(program)


if __name__ == "__main__":
    main()
