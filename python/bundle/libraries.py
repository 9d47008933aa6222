"""Private copies of the shared libraries that programs load."""

import re
from collections.abc import Iterable
from pathlib import Path

from . import output_of

GLIBC = re.compile(r"lib(c|m|mvec|dl|rt|pthread|resolv|util|anl)\.so\.\d+|.*ld-linux.*")


def loaded_by(binaries: Iterable[Path]) -> dict[str, Path]:
    """The libraries outside glibc that the binaries load, directly or not, by the names they are asked for."""
    found = {}
    for binary in binaries:
        for name, place in re.findall(r"^\s*(\S+) => (.*?)(?: \(0x\w+\))?$", output_of("ldd", binary), re.MULTILINE):
            if place == "not found":
                raise SystemExit(f"{binary} needs {name}, which cannot be found; see docs/install.md")
            if not GLIBC.fullmatch(name):
                found[name] = Path(place)
    return found


def private_name(name: str) -> str:
    """The loader shares libraries by name, and threadpoolctl finds them by it. Under this one ours stay apart."""
    return "libcksvd-" + name.removeprefix("lib")


def with_private_versions(code: bytes) -> bytes:
    """Rename the C++ runtime's symbol versions, where they are defined and where they are asked for.

    Our copy serves them. Under their usual names a host's copy could too, and auditwheel takes them for demands on the
    system. The loader compares stored hashes and then names, so names of the same length need no other change.
    """
    return code.replace(b"GLIBCXX_3.4", b"CKSVDXX_3.4").replace(b"CXXABI_1.3", b"CKSVDA_1.3")


def copy_linked(source: Path, target: Path, libraries: dict[str, Path]) -> None:
    """Copy a program or library, and make it load the private libraries in the folder lib beside its own."""
    target.parent.mkdir(parents=True, exist_ok=True)
    target.write_bytes(with_private_versions(source.read_bytes()))
    target.chmod(0o755)
    needed = [name for name in output_of("patchelf", "--print-needed", target).split() if name in libraries]
    # Each change has its own call: some releases of patchelf corrupt a file when given several.
    if target.suffix:
        output_of("patchelf", "--set-soname", target.name, target)
    for name in needed:
        output_of("patchelf", "--replace-needed", name, private_name(name), target)
    output_of("patchelf", "--set-rpath", "$ORIGIN/../lib", target)


def oldest_glibc(bundle: Path) -> int:
    """The least N for which glibc 2.N can load all of a bundle."""
    files = [*bundle.glob("bin/*"), *bundle.glob("lib/*")]
    versions = re.findall(r"\bGLIBC_2\.(\d+)", output_of("readelf", "--version-info", "--wide", *files))
    return max(17, *map(int, versions))  # pip knows no older tag on arm64
