"""What pip calls to build the package from source (PEP 517)."""

import os
import shutil
import subprocess
import sys
from pathlib import Path

from . import ROOT, sdist, wheel


def build_wheel(wheel_directory: str, config_settings: object = None, metadata_directory: str | None = None) -> str:
    # pip builds for the machine that it is on, so it need not fetch a compiler unless asked.
    return make(wheel.PATTERN, wheel_directory, "wheel", f"PORTABLE={os.environ.get('PORTABLE', 'no')}")


def build_sdist(sdist_directory: str, config_settings: object = None) -> str:
    return make(sdist.PATTERN, sdist_directory, "sdist")


def make(pattern: str, folder: str, *arguments: str) -> str:
    subprocess.run(["make", *arguments, f"PYTHON={sys.executable}"], cwd=ROOT, check=True)
    (made,) = (ROOT / "dist").glob(pattern)
    # A frontend may ask for it in dist itself.
    if not (copy := Path(folder, made.name)).exists() or not copy.samefile(made):
        shutil.copy(made, copy)
    return made.name
