"""What pip calls to build the package from source (PEP 517)."""

import shutil
import subprocess
import sys
from pathlib import Path

from . import ROOT


def build_wheel(wheel_directory: str, config_settings: object = None, metadata_directory: str | None = None) -> str:
    subprocess.run(["make", "wheel", f"PYTHON={sys.executable}"], cwd=ROOT, check=True)
    (wheel,) = (ROOT / "dist").glob("cksvd-*.whl")
    return Path(shutil.copy(wheel, wheel_directory)).name
