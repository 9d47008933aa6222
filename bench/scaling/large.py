"""Memory and throughput on a large shard, in and out of the page cache, and at a tenth the size."""

import dataclasses
import os
import pathlib
import re
import resource
import time

from runs import DIM, SHAPE, Model, Program, finish, parser, row, table


@dataclasses.dataclass
class Measure:
    seconds: float
    anonymous: int  # bytes, at most
    from_disk: int  # bytes


def anonymous_memory(pid: int) -> int:
    """Mapped files do not count: the kernel can take those pages back."""
    match = re.search(r"RssAnon:\s*(\d+) kB", pathlib.Path(f"/proc/{pid}/status").read_text())
    return 1024 * int(match[1]) if match else 0


def measure(program: Program, line: str) -> Measure:
    blocks = resource.getrusage(resource.RUSAGE_CHILDREN).ru_inblock
    start, most = time.monotonic(), 0
    process = program.start(line)
    while process.poll() is None:
        most = max(most, anonymous_memory(process.pid))
        time.sleep(0.005)
    seconds = time.monotonic() - start
    finish(process)
    return Measure(seconds, most, 512 * (resource.getrusage(resource.RUSAGE_CHILDREN).ru_inblock - blocks))


def evict(shard: pathlib.Path) -> None:
    with shard.open("rb") as file:
        os.fsync(file.fileno())
        os.posix_fadvise(file.fileno(), 0, 0, os.POSIX_FADV_DONTNEED)


def load(shard: pathlib.Path) -> None:
    with shard.open("rb") as file:
        while file.read(1 << 24):
            pass


def main() -> None:
    options = parser(__doc__)
    options.add_argument("folder", type=pathlib.Path, help="on a real disk; the shards stay for the next run")
    options.add_argument("--gigabytes", type=float, default=8)
    arguments = options.parse_args()
    arguments.folder.mkdir(parents=True, exist_ok=True)
    program = Program(arguments.program, arguments.folder)
    large = int(arguments.gigabytes * 1e9) // (4 * DIM)

    table("Command", "Shard, GB", "Cache", "Read from disk, GB", "Time, s", "Samples/s", "Own memory, MB")
    for name, line in (
        ("`train`", f"train {SHAPE} --out model.h5"),
        ("`train --batch all --iters 1`", f"train {SHAPE} --batch all --iters 1 --out pass.h5"),
        ("`encode`", "encode --dict model.h5 --out codes.h5"),
    ):
        for samples, cache in ((large // 10, "warm"), (large, "cold"), (large, "warm")):
            shard = program.folder / str(samples) / "shard-0000.h5"
            if not shard.exists():
                program.synth(str(samples), samples)
            (evict if cache == "cold" else load)(shard)
            result = measure(program, f"{line} {samples}")
            (program.folder / "codes.h5").unlink(missing_ok=True)
            coded = sum(Model.read(program.folder / "model.h5").samples) if name == "`train`" else samples
            row(
                (
                    name,
                    f"{shard.stat().st_size / 1e9:.2g}",
                    cache,
                    f"{result.from_disk / 1e9:.1f}",
                    f"{result.seconds:.1f}",
                    f"{coded / result.seconds:,.0f}",
                    f"{result.anonymous / 1e6:.0f}",
                )
            )


if __name__ == "__main__":
    main()
