"""The wheel: the package with its native folder."""

import base64
import hashlib
import platform
import zipfile
from pathlib import Path

from . import SOURCE, describe, make_room
from .libraries import oldest_glibc

PATTERN = "cksvd-*.whl"


def write(folder: Path, native: Path, commit: str) -> None:
    """Write the wheel, in the place of any earlier one."""
    version, metadata = describe(commit)
    tag = f"py3-none-manylinux_2_{oldest_glibc(native)}_{platform.machine()}"
    info = f"cksvd-{version}.dist-info"

    package = [path for path in sorted(SOURCE.glob("cksvd/**/*")) if path.is_file()]
    names = [path.relative_to(SOURCE) for path in [SOURCE / "cksvd_run.py", *package]]
    files = {
        str(name): (SOURCE / name).read_bytes() for name in names if not {"__pycache__", "_native"} & {*name.parts}
    }
    for path in filter(Path.is_file, sorted(native.glob("**/*"))):
        files[f"cksvd/_native/{path.relative_to(native)}"] = path.read_bytes()
    files[f"{info}/METADATA"] = metadata.encode()
    files[f"{info}/WHEEL"] = f"Wheel-Version: 1.0\nGenerator: cksvd\nRoot-Is-Purelib: false\nTag: {tag}\n".encode()
    files[f"{info}/entry_points.txt"] = b"[console_scripts]\ncksvd-run = cksvd_run:main\n"
    record = [f"{name},sha256={digest(data)},{len(data)}\n" for name, data in files.items()]
    files[f"{info}/RECORD"] = "".join([*record, f"{info}/RECORD,,\n"]).encode()

    make_room(folder, PATTERN)
    wheel = folder / f"cksvd-{version}-{tag}.whl"
    with zipfile.ZipFile(wheel, "w") as archive:
        for name, data in files.items():
            entry = zipfile.ZipInfo(name)
            entry.external_attr = (0o100755 if data.startswith(b"\x7fELF") else 0o100644) << 16
            archive.writestr(entry, data, zipfile.ZIP_DEFLATED, compresslevel=1)
    print(wheel)


def digest(data: bytes) -> str:
    return base64.urlsafe_b64encode(hashlib.sha256(data).digest()).rstrip(b"=").decode()
