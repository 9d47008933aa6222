"""What a rank's threads can share: the part of a profile that is on one thread alone, and two threads against one."""

import pathlib
import re
import statistics
import subprocess
import tempfile
import time

from runs import Program, row, table, timed_parser, training


def serial_share(program: Program) -> float:
    """Threads work only through the package parallel, so a stack without it is serial."""
    command = "go tool pprof -top -nodefraction=0 -ignore=engine/parallel cpu.prof"
    top = subprocess.run(command.split(), cwd=program.folder, check=True, capture_output=True, text=True).stdout
    if not (match := re.search(r"accounting for \S+ (\S+)% of", top)):
        raise SystemExit(f"no share in:\n{top}")
    return float(match[1])


def wall_seconds(program: Program, line: str) -> float:
    start = time.monotonic()
    program.run(line)
    return time.monotonic() - start


def main() -> None:
    arguments = timed_parser(__doc__).parse_args()
    table("Corpus", "Serial share", "One thread, s", "Two threads, s", "Faster by", "Its range")
    with tempfile.TemporaryDirectory() as folder:
        program = Program(arguments.program, pathlib.Path(folder))
        for size in arguments.sizes:
            line, turns = f"{training(arguments, size)} --cpuprofile cpu.prof", []
            for _ in range(arguments.rounds):
                two, one = (wall_seconds(program, f"{line} --threads {threads}") for threads in (2, 1))
                turns.append((serial_share(program), one, two, one / two))
            share, one, two, gain = (statistics.median(figures) for figures in zip(*turns, strict=True))
            gains = [turn[-1] for turn in turns]
            spread = f"{min(gains):.2f} to {max(gains):.2f}"
            row((f"`{size}`", f"{share:.2f}%", f"{one:.1f}", f"{two:.1f}", f"{gain:.2f}×", spread))


if __name__ == "__main__":
    main()
