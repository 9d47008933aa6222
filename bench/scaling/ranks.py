"""Whether a whole default run gives the same bits on other ranks, graphs, threads and shards."""

import pathlib
import tempfile

import h5py
from runs import Program, corpora_parser, flags, row, table

# Ranks, graph, threads and shards.
LAYOUTS = (
    (1, "auto", 2, 1),
    (1, "auto", 1, 5),
    (3, "auto", 1, 3),
    (4, "ring", 2, 7),
    (5, "star", 1, 1),
    (12, "torus", 1, 5),
    (12, "auto", 1, 1),
)


def split(corpus: pathlib.Path, folder: pathlib.Path, shards: int) -> pathlib.Path:
    """The shards are of unequal lengths."""
    if shards == 1:
        return corpus
    if not folder.exists():
        folder.mkdir()
        with h5py.File(corpus) as whole:
            ends = [len(whole["Y"]) * i**2 // shards**2 for i in range(shards + 1)]
            for i in range(shards):
                with h5py.File(folder / f"{i}.h5", "w") as shard:
                    shard["Y"] = whole["Y"][ends[i] : ends[i + 1]]
    return folder


def main() -> None:
    options = corpora_parser(__doc__)
    options.set_defaults(sizes=["patches8"])
    arguments = options.parse_args()
    table("Corpus", "Ranks", "Graph", "Threads", "Shards", "Rounds", "MB sent", "Same bits as one thread")
    for size in arguments.sizes:
        with tempfile.TemporaryDirectory() as folder:
            program, corpus = Program(arguments.program, pathlib.Path(folder)), arguments.corpora / f"{size}.h5"
            shape = flags(arguments, size)
            alone = program.train(f"{corpus} {shape} --threads 1")
            for ranks, graph, threads, shards in LAYOUTS:
                data = split(corpus, program.folder / f"in{shards}", shards)
                model = program.train(f"{data} {shape} --ranks {ranks} --topology {graph} --threads {threads}")
                cost = (f"{model.all_rounds:,}", f"{model.all_bytes / 1e6:.0f}")
                row((f"`{size}`", ranks, graph, threads, shards, *cost, "yes" if model.atoms == alone.atoms else "NO"))


if __name__ == "__main__":
    main()
