"""The sum of a 25 MB vector on 4 ranks, against Open MPI's MPI_Allreduce. Both use TCP on loopback."""

import pathlib
import statistics
import subprocess
import tempfile

from runs import row, table

HERE = pathlib.Path(__file__).resolve().parent
RANKS, VALUES, REPEATS, TURNS = 4, 25_000_000 // 8, 11, 5
# Ranks that outnumber the cores must yield while they wait, or MPI would lose by spinning.
MPIRUN = (
    f"mpirun -n {RANKS} --allow-run-as-root --oversubscribe --bind-to none --mca mpi_yield_when_idle 1"
    " --mca pml ob1 --mca btl self,tcp --mca btl_tcp_if_include lo --mca oob_tcp_if_include lo"
)


def seconds(program: pathlib.Path) -> float:
    command = [*MPIRUN.split(), str(program), str(VALUES), str(REPEATS), str(program.parent)]
    return float(subprocess.run(command, check=True, stdout=subprocess.PIPE).stdout)


def main() -> None:
    with tempfile.TemporaryDirectory() as folder:
        ours, theirs = pathlib.Path(folder, "sum"), pathlib.Path(folder, "allreduce")
        subprocess.run(["go", "build", "-o", ours, "./sum"], cwd=HERE, check=True)
        subprocess.run(["mpicc", "-O2", "-o", theirs, HERE / "allreduce.c"], check=True)
        turns = [(seconds(ours), seconds(theirs)) for _ in range(TURNS)]
    table("cksvd, ms", "Open MPI, ms", "Ratio")
    times = (f"{1e3 * statistics.median(column):.0f}" for column in zip(*turns, strict=True))
    row((*times, f"{statistics.median(a / b for a, b in turns):.2f}"))


if __name__ == "__main__":
    main()
