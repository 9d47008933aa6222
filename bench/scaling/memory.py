"""The memory that `plan` foretells, against the peak of a rank's own memory."""

import json
import pathlib
import subprocess
import tempfile

from large import measure
from runs import Program, parser, row, table

# Samples, dim, atoms and sparsity.
SHAPES = ((50_000, 64, 256, 8), (100_000, 256, 1024, 16), (3000, 6400, 1024, 8), (12_000, 768, 4096, 32), (20_000, 32, 8192, 4))
CHECKPOINT = "--checkpoint saved --checkpoint-every 1ms"


def main() -> None:
    options = parser(__doc__)
    options.add_argument("--threads", type=int, default=2)
    arguments = options.parse_args()
    table("Dim", "Atoms", "`plan`, MiB", "Peak, MiB", "`plan` with `--checkpoint`", "Peak")
    for samples, dim, atoms, sparsity in SHAPES:
        with tempfile.TemporaryDirectory() as folder:
            program, shape = Program(arguments.program, pathlib.Path(folder)), f"--atoms {atoms} --sparsity {sparsity}"
            program.run(f"synth --out corpus --dim {dim} {shape} --snr 20 --samples {samples}")
            job = f"corpus {shape} --threads {arguments.threads}"
            plan = json.loads(subprocess.check_output([program.path, "plan", "--json", *job.split()], cwd=folder))
            sizes = []
            for key, flags in ("memory_bytes", ""), ("memory_bytes_with_checkpoint", CHECKPOINT):
                sizes += [plan[key], measure(program, f"train {job} --iters 6 --out model.h5 {flags}").anonymous]
            row((f"{dim:,}", f"{atoms:,}", *(f"{size / 2**20:.0f}" for size in sizes)))


if __name__ == "__main__":
    main()
