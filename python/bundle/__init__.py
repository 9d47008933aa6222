"""Packs built programs with every library that they need but the C library.

The Makefile compiles and then calls this. It uses only the standard library, so building needs no package index.
"""

import subprocess
from pathlib import Path

ROOT = Path(__file__).resolve().parents[2]
SOURCE = ROOT / "python"


def output_of(*command: str | Path) -> str:
    return subprocess.run(command, cwd=ROOT, stdout=subprocess.PIPE, text=True, check=True).stdout


def describe(commit: str) -> tuple[str, str]:
    """The package's version and its metadata."""
    metadata = (SOURCE / "bundle" / "METADATA").read_text().format(commit=commit.replace("-", ".") or "unknown")
    return next(line.split()[1] for line in metadata.splitlines() if line.startswith("Version:")), metadata


def make_room(folder: Path, pattern: str) -> None:
    """Remove earlier builds, so that pip can be given the pattern."""
    folder.mkdir(parents=True, exist_ok=True)
    for earlier in folder.glob(pattern):
        earlier.unlink()
