"""The steps that the Makefile calls."""

import argparse
import shutil
from pathlib import Path

from . import libraries, licences, portable, sdist, wheel


def fill(folder: Path, binaries: list[Path]) -> None:
    """Make a folder anew, with programs in bin, libraries in lib and their licences in licenses."""
    shutil.rmtree(folder, ignore_errors=True)
    needed = libraries.loaded_by(binaries)
    private = {libraries.private_name(name): path for name, path in needed.items()}
    for binary in binaries:
        libraries.copy_linked(binary, folder / ("lib" if binary.suffix else "bin") / binary.name, needed)
    for name, path in private.items():
        libraries.copy_linked(path, folder / "lib" / name, needed)
    licences.collect(folder / "licenses", binaries, private)


def main() -> None:
    parser = argparse.ArgumentParser(prog="python3 -m bundle")
    steps = parser.add_subparsers(dest="step", required=True)
    filling = steps.add_parser("fill", help=fill.__doc__)
    filling.add_argument("folder", type=Path)
    filling.add_argument("binaries", type=Path, nargs="+")
    filling.add_argument("--portable", action="store_true", help=portable.check.__doc__)
    packing = steps.add_parser("wheel", help=wheel.write.__doc__)
    packing.add_argument("folder", type=Path)
    packing.add_argument("native", type=Path)
    packing.add_argument("commit")
    source = steps.add_parser("sdist", help=sdist.write.__doc__)
    source.add_argument("folder", type=Path)
    source.add_argument("commit")
    args = parser.parse_args()
    if args.step == "fill":
        fill(args.folder.absolute(), [binary.absolute() for binary in args.binaries])
        if args.portable:
            portable.check(args.folder.absolute())
    elif args.step == "wheel":
        wheel.write(args.folder, args.native.absolute(), args.commit)
    else:
        sdist.write(args.folder, args.commit)


if __name__ == "__main__":
    main()
