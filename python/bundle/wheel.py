"""The wheel: the package with its native folder."""

import base64
import hashlib
import platform
import zipfile
from pathlib import Path

from . import ROOT
from .libraries import oldest_glibc

SOURCE = ROOT / "python"
NATIVE = SOURCE / "cksvd" / "_native"


def write(folder: Path, commit: str) -> None:
    """Write the wheel, in the place of any earlier one, so that pip can be given dist/*.whl."""
    metadata = (SOURCE / "bundle" / "METADATA").read_text().format(commit=commit.replace("-", ".") or "unknown")
    version = next(line.split()[1] for line in metadata.splitlines() if line.startswith("Version:"))
    glibc = oldest_glibc([*NATIVE.glob("bin/*"), *NATIVE.glob("lib/*")])
    tag = f"py3-none-manylinux_2_{glibc}_{platform.machine()}"
    info = f"cksvd-{version}.dist-info"

    paths = [SOURCE / "cksvd_run.py", *filter(Path.is_file, sorted(SOURCE.glob("cksvd/**/*")))]
    files = {str(path.relative_to(SOURCE)): path.read_bytes() for path in paths if "__pycache__" not in path.parts}
    files[f"{info}/METADATA"] = metadata.encode()
    files[f"{info}/WHEEL"] = f"Wheel-Version: 1.0\nGenerator: cksvd\nRoot-Is-Purelib: false\nTag: {tag}\n".encode()
    files[f"{info}/entry_points.txt"] = b"[console_scripts]\ncksvd-run = cksvd_run:main\n"
    record = [f"{name},sha256={digest(data)},{len(data)}\n" for name, data in files.items()]
    files[f"{info}/RECORD"] = "".join([*record, f"{info}/RECORD,,\n"]).encode()

    folder.mkdir(parents=True, exist_ok=True)
    for earlier in folder.glob("cksvd-*.whl"):
        earlier.unlink()
    wheel = folder / f"cksvd-{version}-{tag}.whl"
    with zipfile.ZipFile(wheel, "w") as archive:
        for name, data in files.items():
            entry = zipfile.ZipInfo(name)
            entry.external_attr = (0o100755 if data.startswith(b"\x7fELF") else 0o100644) << 16
            archive.writestr(entry, data, zipfile.ZIP_DEFLATED, compresslevel=1)
    print(wheel)


def digest(data: bytes) -> str:
    return base64.urlsafe_b64encode(hashlib.sha256(data).digest()).rstrip(b"=").decode()
