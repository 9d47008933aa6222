"""Packs built programs with every library that they need but the C library.

The Makefile compiles and then calls this. It uses only the standard library, so building needs no package index.
"""

import subprocess
from pathlib import Path

ROOT = Path(__file__).resolve().parents[2]


def output_of(*command: str | Path) -> str:
    return subprocess.run(command, cwd=ROOT, stdout=subprocess.PIPE, text=True, check=True).stdout
