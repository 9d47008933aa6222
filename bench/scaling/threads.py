"""What a rank's threads can share: the part of a profile that is on one thread alone, and two threads against one."""

import pathlib
import re
import statistics
import subprocess
import tempfile
import time

from runs import Program, finish, row, table, timed_parser, training


def serial_share(program: Program) -> float:
    """Threads work only through the package parallel, so a stack without it is serial."""
    command = "go tool pprof -top -nodefraction=0 -ignore=engine/parallel cpu.prof"
    top = subprocess.run(command.split(), cwd=program.folder, check=True, capture_output=True, text=True).stdout
    if not (match := re.search(r"accounting for \S+ (\S+)% of", top)):
        raise SystemExit(f"no share in:\n{top}")
    return float(match[1])


def wall_seconds(program: Program, *lines: str) -> float:
    start = time.monotonic()
    for process in [program.start(line) for line in lines]:
        finish(process)
    return time.monotonic() - start


def main() -> None:
    arguments = timed_parser(__doc__).parse_args()
    table("Corpus", "Serial share", "One thread, s", "Two threads, s", "Faster by", "Its range", "Two separate jobs")
    with tempfile.TemporaryDirectory() as folder:
        program = Program(arguments.program, pathlib.Path(folder))
        for size in arguments.sizes:
            line, turns = training(arguments, size), []
            program.run(f"{line} --threads 1 --cpuprofile cpu.prof")  # not timed: writing the profile is serial
            for _ in range(arguments.rounds):
                two, one = (wall_seconds(program, f"{line} --threads {threads}") for threads in (2, 1))
                apart = wall_seconds(program, f"{line} --threads 1", f"{line.replace('model.h5', 'other.h5')} --threads 1")
                turns.append((one, two, 2 * one / apart, one / two))
            one, two, most, gain = (statistics.median(figures) for figures in zip(*turns, strict=True))
            gains = [turn[-1] for turn in turns]
            spread = f"{min(gains):.2f} to {max(gains):.2f}"
            row((f"`{size}`", f"{serial_share(program):.2f}%", f"{one:.1f}", f"{two:.1f}", f"{gain:.2f}×", spread, f"{most:.2f}×"))


if __name__ == "__main__":
    main()
