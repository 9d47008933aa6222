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
import constraints
import drop_in
import jobs
import package
import panel
import peers
import quality
from corpora import MNIST_HELP, corpus_name
from product import BINARY, machine
from workload import Workload

PARTS = {
    "coders": coding.on_patches,
    "large": coding.on_large_dictionary,
    "portable": coding.portable,
    "lasso": coding.lasso_in_many_atoms,
    "product": coding.over_product,
    "constraints": constraints.speed,
    "power": coding.power_step,
    "quality": quality.time_to_quality,
    "panel": panel.every_corpus,
    "positive": panel.positive_digits,
    "recovery": constraints.recovery,
    "parallel": jobs.two_against_one,
    "encode": jobs.file_to_file,
    "python": package.calls,
    "python-quality": package.time_to_quality,
    "examples": drop_in.examples,
    "patches": drop_in.patches,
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
    parser.add_argument("--corpora", type=Path, help="a folder that keeps the panel's corpora between runs")
    parser.add_argument("--only", nargs="+", type=corpus_name, default=[], metavar="NAME", help="of the panel")
    parser.add_argument("--most-seconds", type=int, help="cuts our runs on the panel short")
    parser.add_argument("--mnist", type=Path, help=MNIST_HELP)
    parser.add_argument("--scene", type=Path, help="for recovery: an HDF5 file with spectra /Y and the true ones /D")
    args = parser.parse_args()
    if unknown := set(args.parts) - set(PARTS):
        parser.error(f"no part is called {min(unknown)}; choose from {', '.join(PARTS)}")
    if args.rounds < 1 or args.peer_seconds < 1:
        parser.error("--rounds and --peer-seconds must be at least 1")
    for option in ("corpus", "mnist", "scene"):
        if (path := getattr(args, option)) and not path.is_file():
            parser.error(f"--{option} {path} is not a file")
    args.corpora = args.corpora and args.corpora.resolve()  # the program runs in the project's root
    if not BINARY.exists():
        parser.error(f"{BINARY} is missing; run make build")

    print(machine(), peers.versions(), sep="\n", flush=True)
    with tempfile.TemporaryDirectory(prefix="cksvd-bench-") as folder:
        work = Workload(Path(folder), **{name: value for name, value in vars(args).items() if name != "parts"})
        for part in args.parts or PARTS:
            PARTS[part](work)


if __name__ == "__main__":
    main()
