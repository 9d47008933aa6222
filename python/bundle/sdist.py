"""The sdist: the whole repository, since the package is built from the Go source."""

import io
import tarfile
from pathlib import Path

from . import ROOT, SOURCE, describe, make_room, output_of

PATTERN = "cksvd-*+*.tar.gz"  # the archive's name has no plus


def sources() -> list[str]:
    """The files that git tracks, or in an unpacked sdist those that it was made from."""
    if (listing := ROOT / "SOURCES").exists():
        return listing.read_text().splitlines()
    return [name for name in output_of("git", "ls-files", "-z").split("\0") if (ROOT / name).is_file()]


def write(folder: Path, commit: str) -> None:
    """Write the sdist, in the place of any earlier one."""
    version, metadata = describe(commit)
    names = sources()
    files = {name: (ROOT / name).read_bytes() for name in names}
    # pip looks for the backend from the top of an sdist.
    project = (SOURCE / "pyproject.toml").read_text().partition("\n[tool.")[0]
    files["pyproject.toml"] = project.replace('backend-path = ["."]', f'backend-path = ["{SOURCE.name}"]').encode()
    files["PKG-INFO"] = metadata.encode()
    files["COMMIT"] = f"{commit}\n".encode()
    files["SOURCES"] = "".join(f"{name}\n" for name in names).encode()
    executable = {name for name in names if (ROOT / name).stat().st_mode & 0o100}
    changed = max(int((ROOT / name).stat().st_mtime) for name in names)

    make_room(folder, PATTERN)
    sdist = folder / f"cksvd-{version}.tar.gz"
    with tarfile.open(sdist, "w:gz", format=tarfile.PAX_FORMAT) as archive:
        for name, data in files.items():
            entry = tarfile.TarInfo(f"cksvd-{version}/{name}")
            entry.size, entry.mtime, entry.mode = len(data), changed, 0o755 if name in executable else 0o644
            archive.addfile(entry, io.BytesIO(data))
    print(sdist)
