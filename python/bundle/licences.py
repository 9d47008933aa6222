"""The licences of everything that a bundle carries, from whatever installed it."""

import json
import re
import shutil
import subprocess
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from pathlib import Path

from . import output_of

NOTICE = re.compile(r"licen[cs]e|copying|copyright|notice|patents", re.IGNORECASE)
NOT_FOUND = "NOT FOUND"
# Two of the licences ask for these words.
CREDIT = "This software is based in part on the work of the FreeType Team and of the Independent JPEG Group."


@dataclass(frozen=True)
class Origin:
    """A package that a bundled file comes from."""

    name: str
    description: str
    texts: tuple[Path, ...]


def notices_in(folder: Path) -> tuple[Path, ...]:
    return tuple(sorted(path for path in folder.glob("*") if NOTICE.match(path.name)))


def ask(*command: str | Path) -> str:
    """The answer of a package manager, or nothing if it is absent or does not know."""
    if not shutil.which(command[0]):
        return ""
    done = subprocess.run(command, capture_output=True, text=True, check=False)
    return done.stdout if done.returncode == 0 else ""


def from_conda(library: Path) -> Origin | None:
    for prefix in library.parents:
        for path in prefix.glob("conda-meta/*.json"):
            record = json.loads(path.read_text())
            if str(library.relative_to(prefix)) in record["files"]:
                package = Path(record["extracted_package_dir"])
                texts = sorted(package.glob("info/licenses/*"))
                if "GCC-exception" in record.get("license", ""):  # it has the exception, and the linker has the GPL
                    texts += sorted(package.parent.glob("ld_impl*/info/licenses/COPYING3"))[:1]
                texts += [prefix / name for name in record["files"] if name.startswith("share/licenses/")]
                description = f"conda package {record['name']} {record['version']}, {record.get('license')}"
                return Origin(record["name"], description, tuple(texts))
    return None


def from_dpkg(library: Path) -> Origin | None:
    # Some packages list under /lib what now lies in /usr/lib.
    owner = ask("dpkg-query", "--search", "*" + str(library).removeprefix("/usr")).partition(": ")[0]
    if not owner:
        return None
    name = owner.partition(":")[0]
    source = ask("dpkg-query", "--show", "--showformat=${source:Package} ${source:Version}", owner)
    texts = notices_in(Path("/usr/share/doc", name))
    cited = {Path(p) for text in texts for p in re.findall(r"/usr/share/common-licenses/[\w.-]*\w", text.read_text())}
    return Origin(name, f"deb source package {source}", (*texts, *sorted(filter(Path.exists, cited))))


def from_rpm(library: Path) -> Origin | None:
    if not (owner := ask("rpm", "--query", "--file", "--queryformat=%{NAME} %{SOURCERPM}", library)):
        return None
    name, source = owner.split()
    texts = notices_in(Path("/usr/share/doc", name)) + tuple(sorted(Path("/usr/share/licenses", name).glob("*")))
    return Origin(name, f"rpm source package {source}", texts)


def from_prefix(library: Path) -> Origin:
    prefix = library.parents[1]
    return Origin(library.name, "built from source", notices_in(prefix) + notices_in(prefix / "share"))


def origin_of(library: Path) -> Origin:
    if library.parent.name == "relinked":  # by .ci/portable, from the static library
        library = library.parents[1] / library.with_suffix(".a").name
    library = library.resolve()
    return from_conda(library) or from_dpkg(library) or from_rpm(library) or from_prefix(library)


def go_modules(binaries: Iterable[Path]) -> Iterator[Origin]:
    version, root = output_of("go", "env", "GOVERSION", "GOROOT").splitlines()
    yield Origin("go", f"the runtime and standard library of {version}", notices_in(Path(root)))
    modules = set(re.findall(r"^\tdep\t(\S+)", output_of("go", "version", "-m", *binaries), re.MULTILINE))
    for line in output_of("go", "list", "-m", "-f", "{{.Path}} {{.Version}} {{.Dir}}", *sorted(modules)).splitlines():
        path, version, folder = line.split(" ", 2)
        yield Origin(path.replace("/", "-"), f"Go module {path} {version}", notices_in(Path(folder)))


def collect(folder: Path, binaries: Iterable[Path], libraries: dict[str, Path]) -> None:
    """Fill a folder with the licences of the binaries' Go modules and of the libraries, and an index to them."""
    parts = [(f"lib/{name}", origin_of(path)) for name, path in sorted(libraries.items())]
    parts += [("compiled in", origin) for origin in go_modules(binaries)]
    index = ["What this bundle carries, where each part comes from, and the folder here that has its licence.\n"]
    for part, origin in parts:
        if not origin.texts:
            print(f"warning: found no licence for {origin.name}; add it before you pass this bundle on")
        index.append(f"{part}\t{origin.description}\t{origin.name if origin.texts else NOT_FOUND}")
        for text in origin.texts:
            for file in sorted(filter(Path.is_file, [text, *text.glob("**/*")])):
                copy = folder / origin.name / file.relative_to(text.parent)
                copy.parent.mkdir(parents=True, exist_ok=True)
                shutil.copyfile(file, copy)
    (folder / "README").write_text("\n".join([*index, "", CREDIT]) + "\n")
