"""Measure cksvd beside SPAMS, scikit-learn and the bare product, and print Markdown tables.

Run `make build` first. SPAMS takes part if Python can import it.
"""

import argparse
import os
import tempfile
from pathlib import Path

# The peers get one thread, as we do. Their libraries read this when they are loaded.
os.environ.update(OPENBLAS_NUM_THREADS="1", OMP_NUM_THREADS="1", MKL_NUM_THREADS="1")

import coding
import jobs
import package
import peers
import quality
from product import BINARY, machine
from workload import Workload

PARTS = {
    "coders": coding.on_patches,
    "large": coding.on_large_dictionary,
    "power": coding.power_step,
    "quality": quality.time_to_quality,
    "parallel": jobs.two_against_one,
    "encode": jobs.file_to_file,
    "python": package.calls,
    "python-quality": package.time_to_quality,
}


def main() -> None:
    parser = argparse.ArgumentParser(prog="python3 bench/compare", description=__doc__)
    parser.add_argument("parts", nargs="*", metavar="PART", help=f"of {', '.join(PARTS)}; default: all")
    parser.add_argument("--corpus", type=Path, help="an HDF5 file to use in place of the photographs")
    parser.add_argument("--dataset", default="Y", help="its samples; without /Ytest, a fifth is held out")
    parser.add_argument(
        "--lambda", dest="penalty", type=float, default=0.1, help="of the lasso and the peers' training"
    )
    parser.add_argument("--rounds", type=int, default=5, help="turns that each contender takes")
    parser.add_argument("--peer-seconds", type=int, default=30, help="for which the peers train")
    parser.add_argument("--plot", type=Path, help="where quality draws held-out error against time")
    args = parser.parse_args()
    if unknown := set(args.parts) - set(PARTS):
        parser.error(f"no part is called {min(unknown)}; choose from {', '.join(PARTS)}")
    if args.rounds < 1 or args.peer_seconds < 1:
        parser.error("--rounds and --peer-seconds must be at least 1")
    if args.corpus and not args.corpus.is_file():
        parser.error(f"--corpus {args.corpus} is not a file")
    if not BINARY.exists():
        parser.error(f"{BINARY} is missing; run make build")

    print(machine(), peers.versions(), sep="\n", flush=True)
    with tempfile.TemporaryDirectory(prefix="cksvd-bench-") as folder:
        work = Workload(
            Path(folder), args.corpus, args.dataset, args.penalty, args.rounds, args.peer_seconds, args.plot
        )
        for part in args.parts or PARTS:
            PARTS[part](work)


if __name__ == "__main__":
    main()
