"""The wait in an iteration of `fast` and of `paper`, on sites 20 ms apart. Needs root."""

import pathlib
import secrets
import statistics
import tempfile

from network import address, namespace, network
from runs import SHAPE, Model, Program, finish, parser, row, table

SITES, DELAY = 4, 0.020
FEW_ATOMS = "--atoms 16 --sparsity 4"
POWER_ITERS = CONSENSUS_ITERS = 10


def train(program: Program, line: str) -> Model:
    command = f"train corpus --out model.h5 --threads 1 --peers peers --secret-file secret {line}"
    sites = [
        program.start(f"{command} --rank {site}", ("ip", "netns", "exec", namespace(site)))
        for site in range(SITES)
    ]
    for site in sites:
        finish(site)
    return Model.read(program.folder / "model.h5")


def wait_per_iteration(program: Program, line: str, iters: int) -> tuple[float, Model]:
    """Takes off the wait of a run that only starts and ends."""
    idle, busy = (train(program, f"{line} --iters {n}") for n in (0, iters))
    return (busy.waiting - idle.waiting) / iters, busy


def compare(program: Program, topology: str) -> None:
    paper = f"--preset paper --power-iters {POWER_ITERS} --consensus-iters {CONSENSUS_ITERS}"
    slowest, _ = wait_per_iteration(program, f"--topology {topology} {FEW_ATOMS} {paper}", 1)
    least_rounds = 16 * POWER_ITERS * CONSENSUS_ITERS
    row((topology, "`paper`", 16, least_rounds, f"{least_rounds * DELAY:.3f}", f"{slowest:.3f}", ""))
    for atoms, shape in ((16, FEW_ATOMS), (256, SHAPE)):
        wait, model = wait_per_iteration(program, f"--topology {topology} {shape}", 30)
        rounds = statistics.mean(model.rounds)
        ratio = f"{slowest / wait:.0f}×" if shape == FEW_ATOMS else ""
        row((topology, "`fast`", atoms, f"{rounds:.1f}", f"{rounds * DELAY:.3f}", f"{wait:.3f}", ratio))


def main() -> None:
    arguments = parser(__doc__).parse_args()
    with tempfile.TemporaryDirectory() as folder:
        program = Program(arguments.program, pathlib.Path(folder))
        program.synth("corpus", 20_000)
        (program.folder / "peers").write_text("".join(f"{address(i)}:7000\n" for i in range(SITES)))
        (program.folder / "secret").write_text(secrets.token_hex())
        table("Graph", "Preset", "Atoms", "Rounds", "Rounds × 20 ms, s", "Waiting, s", "Less than `paper`")
        ring = [(site, (site + 1) % SITES) for site in range(SITES)]
        for topology, edges in (("line", ring[:-1]), ("ring", ring)):
            with network(SITES, edges, DELAY):
                compare(program, topology)


if __name__ == "__main__":
    main()
