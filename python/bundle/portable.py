"""What a bundle must be for anyone to pass it on, and for a cluster to run it."""

from pathlib import Path

from .libraries import oldest_glibc, private_name
from .licences import NOT_FOUND

NEWEST_GLIBC = 28  # that of RHEL 8

# By library and not by its package's licence: libquadmath is LGPL, yet comes in the package of libgcc_s.
PERMISSIVE = "aec blosc deflate hdf5 jpeg Lerc lz4 lzma openblas sharpyuv snappy sz tiff webp z zstd"
GCC_RUNTIME = "gcc_s stdc++"
ALLOWED = {private_name(name) for name in f"{PERMISSIVE} {GCC_RUNTIME}".split()}


def check(bundle: Path) -> None:
    """Fail on a library that is not known to be free to pass on, a missing licence or a need for a new glibc."""
    carried = sorted(path.name for path in bundle.glob("lib/" + private_name("*")))
    if unknown := [name for name in carried if name.partition(".so")[0] not in ALLOWED]:
        raise SystemExit(f"{bundle} would carry {', '.join(unknown)}, which {__file__} does not allow")
    if NOT_FOUND in (index := bundle / "licenses" / "README").read_text():
        raise SystemExit(f"a licence is missing: see {index}")
    if (glibc := oldest_glibc(bundle)) > NEWEST_GLIBC:
        raise SystemExit(f"{bundle} would need glibc 2.{glibc}, which is newer than 2.{NEWEST_GLIBC}")
