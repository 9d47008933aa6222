"""The wait in an iteration of `fast` and of `paper`, on sites 20 ms apart. Needs root."""

import pathlib
import secrets
import tempfile

from network import address, namespace, network
from runs import SHAPE, Model, Program, finish, parser, row, table

SITES, DELAY = 4, 0.020
FEW_ATOMS = "--atoms 16 --sparsity 4"


def train(program: Program, line: str) -> Model:
    command = f"train corpus --out model.h5 --threads 1 --peers peers --secret-file secret {line}"
    sites = [
        program.start(f"{command} --rank {site}", ("ip", "netns", "exec", namespace(site)))
        for site in range(SITES)
    ]
    for site in sites:
        finish(site)
    return Model.read(program.folder / "model.h5")


def measure(program: Program, topology: str, preset: str, shape: str, iters: int) -> float:
    """Prints and returns an iteration's wait, without that of a run that only starts and ends."""
    line = f"--topology {topology} --preset {preset} {shape}"
    idle, busy = (train(program, f"{line} --iters {n}") for n in (0, iters))
    wait, rounds = (busy.waiting - idle.waiting) / iters, busy.all_rounds / iters
    row((topology, f"`{preset}`", shape.split()[1], f"{rounds:.1f}", f"{rounds * DELAY:.3g}", f"{wait:.3g}"))
    return wait


def compare(program: Program, topology: str) -> float:
    slow = measure(program, topology, "paper", f"{FEW_ATOMS} --power-iters 10 --consensus-iters 10", 1)
    fast = measure(program, topology, "fast", FEW_ATOMS, 80)
    measure(program, topology, "fast", SHAPE, 40)
    return slow / fast


def main() -> None:
    arguments = parser(__doc__).parse_args()
    with tempfile.TemporaryDirectory() as folder:
        program = Program(arguments.program, pathlib.Path(folder))
        program.synth("corpus", 20_000)
        (program.folder / "peers").write_text("".join(f"{address(i)}:7000\n" for i in range(SITES)))
        (program.folder / "secret").write_text(secrets.token_hex())
        table("Graph", "Preset", "Atoms", "Rounds", "Rounds × 20 ms, s", "Waiting, s")
        ratios = {}
        ring = [(site, (site + 1) % SITES) for site in range(SITES)]
        for topology, edges in (("line", ring[:-1]), ("ring", ring)):
            with network(SITES, edges, DELAY):
                ratios[topology] = compare(program, topology)
        for topology, ratio in ratios.items():
            print(f"On the {topology}, `paper` waits {ratio:.0f} times as long as `fast`.")


if __name__ == "__main__":
    main()
