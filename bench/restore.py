"""Check denoise and inpaint against their targets, and print Markdown tables. Exit 1 if one is missed.

Run `make build` first. SPAMS takes part in `volume` if Python can import it, and `slurm` starts a private cluster.
"""

import argparse
import filecmp
import gzip
import json
import os
import re
import subprocess
import tempfile
import time
from collections.abc import Callable
from pathlib import Path
from typing import Any

# This comes first, as it holds the BLAS to one thread before NumPy loads it.
from denoise import (
    BINARY,
    Array,
    children_seconds,
    on_spams,
    pillow,
    print_head,
    print_row,
    psnr,
    skimage_data,
    spams,
)

# isort: split
import numpy as np
from scipy.stats import poisson
from skimage.restoration import inpaint_biharmonic

SANDBOX = BINARY.parent.parent / "slurm" / "testdata" / "sandbox"
Photographs = dict[str, Array]


def call(*words: object, **options: Any) -> str:
    done = subprocess.run(
        [str(word) for word in words],
        check=True,
        capture_output=True,
        text=True,
        **options,
    )
    return str(done.stdout)


def restore(
    command: str, given: Array, *flags: object
) -> tuple[Array, dict[str, Any], float]:
    """Return the result, the summary, and the CPU seconds of the whole process on one thread."""
    np.save("given.npy", given.astype(float))
    before = children_seconds()
    summary = json.loads(
        call(
            BINARY,
            command,
            "given.npy",
            "--out",
            "result.npy",
            "--threads",
            1,
            "--json",
            *flags,
        )
    )
    return np.load("result.npy"), summary, children_seconds() - before


def inpaint(photographs: Photographs) -> bool:
    print_head(
        "Inpainting, PSNR in dB.",
        ["Image", "Missing", "Biharmonic", "`--plain`", "Default", "Gain", "CPU s"],
    )
    met = True
    for share, target in ((0.5, 2.5), (0.8, 1.0)):
        gains = []
        for name, truth in photographs.items():
            missing = np.random.default_rng(0).random(truth.shape) < share
            peer = psnr(
                255 * inpaint_biharmonic(truth * ~missing / 255, missing), truth
            )
            plain = restore("inpaint", np.where(missing, np.nan, truth), "--plain")[0]
            filled, _, seconds = restore("inpaint", np.where(missing, np.nan, truth))
            ours = psnr(filled.clip(0, 255), truth)
            gains.append(ours - peer)
            print_row(
                name,
                f"{share:.0%}",
                peer,
                psnr(plain.clip(0, 255), truth),
                ours,
                gains[-1],
                seconds,
            )
        print_row(
            "Mean",
            f"{share:.0%}",
            "",
            "",
            "",
            f"{np.mean(gains):.2f}, against a target of {target}",
            "",
        )
        met &= bool(np.mean(gains) >= target)
    return met


def volume(path: Path) -> bool:
    head = np.frombuffer(gzip.decompress(path.read_bytes()), np.uint8)[
        -181 * 217 * 181 :
    ].reshape(181, 217, 181)
    truth = head[60:124, 60:156, 40:136].astype(float)
    noisy = truth + 15 * np.random.default_rng(0).standard_normal(truth.shape)
    print_head(
        "MRI volume, σ = 15. The target is 36.0 dB, in less time than SPAMS.",
        ["", "PSNR, dB", "CPU s"],
    )
    for flags in ("", "--size 6,6,6 --plain", "--size 6,6,6"):
        clean, _, seconds = restore("denoise", noisy, "--sigma", 15, *flags.split())
        print_row(f"denoise {flags}", psnr(clean, truth), seconds)
    met = psnr(clean, truth) >= 36
    if spams:
        peer, peer_seconds = on_spams(noisy, 15, side=6, waves=7, passes=3, stride=2)
        print_row("SPAMS, 6 × 6 × 6", psnr(peer, truth), peer_seconds)
        met &= seconds < peer_seconds
    return met


def photons(photographs: Photographs) -> bool:
    """Compare with Anscombe's transform around denoise for Gaussian noise, undone by its exact unbiased inverse."""
    means, counts = np.geomspace(1e-3, 100, 2000), np.arange(250)
    transformed = poisson.pmf(counts, means[:, None]) @ (2 * np.sqrt(counts + 3 / 8))
    print_head(
        "Poisson noise, PSNR in dB. The target is -0.2.",
        ["Image", "Peak", "Found", "Told", "Not told", "Gain"],
    )
    met = True
    for name, picture in photographs.items():
        for peak in (5, 30):
            truth, random = picture / picture.max() * peak, np.random.default_rng(peak)
            noisy = random.poisson(truth)
            # A trace of noise keeps the many zeros from passing for clipping, which would hold the peer back.
            stable = 2 * np.sqrt(noisy + 3 / 8) + 1e-4 * random.standard_normal(
                truth.shape
            )
            told = np.interp(
                restore("denoise", stable, "--sigma", 1)[0], transformed, means
            )
            blind, summary, _ = restore("denoise", noisy)
            known, ours = (
                psnr(result * 255 / peak, truth * 255 / peak)
                for result in (told, blind)
            )
            print_row(name, peak, summary["noise"], known, ours, ours - known)
            met &= ours - known >= -0.2
    return met


def slurm(picture: Array) -> bool:
    Path("frames").mkdir()
    for i in range(200):
        frame = picture[i : i + 64, i : i + 64] + 15 * np.random.default_rng(
            i
        ).standard_normal((64, 64))
        pillow.fromarray(frame.clip(0, 255).round().astype(np.uint8)).save(
            f"frames/{i:03}.png"
        )
    with tempfile.TemporaryDirectory(prefix="cksvd-slurm-") as cluster:
        os.chmod(cluster, 0o755)
        env = dict(
            os.environ,
            SLURM_CONF=f"{cluster}/slurm.conf",
            SLURM_SANDBOX_PORT=str(10000 + os.getpid() % 20000),
        )
        try:
            call(SANDBOX, "up", cluster, 4, env=env)
            queued = call(
                BINARY,
                *[
                    "sbatch",
                    "-N4",
                    "--time",
                    "30",
                    "-o",
                    "job.log",
                    "--submit",
                    "--",
                    "denoise",
                    "frames",
                    "--out",
                    "four",
                ],
                env=env,
            )
            job = re.findall(r"\d+", queued)[0]
            state = [
                "squeue",
                "--noheader",
                "--states=all",
                "--format=%T",
                f"--jobs={job}",
            ]
            while len(list(Path().glob("four/*.png"))) < 40 and call(
                *state, env=env
            ).strip() in ("PENDING", "RUNNING"):
                time.sleep(0.1)
            call("scancel", "--signal=USR1", job, env=env)
            call(BINARY, "denoise", "frames", "--out", "one")
            while call(*state, env=env).strip() not in (
                "COMPLETED",
                "FAILED",
                "CANCELLED",
                "TIMEOUT",
            ):
                time.sleep(1)
        finally:
            call(SANDBOX, "down", cluster, env=env)
    same = filecmp.cmpfiles("one", "four", os.listdir("frames"), shallow=False)[0]
    kept = re.findall(r"an earlier run did (\d+)", Path("job.log").read_text())
    print_head(
        "200 frames on 4 ranks under Slurm.",
        ["Done before the requeue", "The same as one rank's"],
    )
    print_row(", ".join(kept), len(same))
    return len(same) == 200 and len(kept) == 1


def memory(picture: Array, kind: str, ranks: int) -> bool:
    """Own memory is what is anonymous or shared, as opposed to the cached pages of files."""
    shape = (1_000_000_000 // (512 * 512 * np.dtype(kind).itemsize) + 1, 512, 512)
    page, random = (
        np.pad(picture, (0, 512), mode="symmetric")[:512, :512],
        np.random.default_rng(0),
    )
    large = np.lib.format.open_memmap("large.npy", "w+", kind, shape)  # type: ignore[no-untyped-call]
    for z in range(shape[0]):
        large[z] = (
            1000
            + np.roll(page, z // 2, 0)
            + 15 * random.standard_normal(page.shape, np.float32)
        )
    del large
    command = [
        str(word)
        for word in (
            BINARY,
            "denoise",
            "large.npy",
            "--out",
            "clean.npy",
            "--size",
            "6,6,6",
            "--ranks",
            ranks,
        )
    ]
    own, resident, before = 0, 0, children_seconds()
    with subprocess.Popen(command, stderr=subprocess.DEVNULL) as process:
        while process.poll() is None:
            try:
                lists = Path(f"/proc/{process.pid}/task").glob("*/children")
                for pid in [
                    process.pid,
                    *(pid for path in lists for pid in path.read_text().split()),
                ]:
                    sizes = dict(
                        re.findall(
                            r"(\w+):\s*(\d+) kB",
                            Path(f"/proc/{pid}/status").read_text(),
                        )
                    )
                    own = max(own, int(sizes["RssAnon"]) + int(sizes["RssShmem"]))
                    resident = max(resident, int(sizes["VmHWM"]))
            except (OSError, KeyError):
                pass  # it has just ended
            time.sleep(0.02)
    print_head(
        f"A volume of 1 GB, {kind} {shape}. The target is 500 MB.",
        ["Ranks", "Own MB", "Resident MB", "CPU s"],
    )
    print_row(
        ranks,
        round(own * 1024e-6),
        round(resident * 1024e-6),
        children_seconds() - before,
    )
    return process.returncode == 0 and 0 < own * 1024 < 500e6


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument(
        "check", choices=["inpaint", "volume", "photons", "slurm", "memory"]
    )
    parser.add_argument(
        "images", nargs="*", type=Path, help="clean 8-bit images. Default: camera"
    )
    parser.add_argument(
        "--mri",
        type=Path,
        default=Path("/usr/share/mricron/templates/ch2.nii.gz"),
        help="of mricron-data",
    )
    parser.add_argument("--type", default="float32", help="of the volume for memory")
    parser.add_argument("--ranks", type=int, default=2, help="for memory")
    args = parser.parse_args()
    if not BINARY.exists():
        parser.error(f"{BINARY} is missing; run make build")
    photographs = {
        path.name: np.asarray(pillow.open(path).convert("L"), dtype=float)
        for path in args.images
    }
    photographs = photographs or {"camera": skimage_data.camera().astype(float)}
    first, mri = next(iter(photographs.values())), args.mri.resolve()
    checks: dict[str, Callable[[], bool]] = {
        "inpaint": lambda: inpaint(photographs),
        "volume": lambda: volume(mri),
        "photons": lambda: photons(photographs),
        "slurm": lambda: slurm(first),
        "memory": lambda: memory(first, args.type, args.ranks),
    }
    with tempfile.TemporaryDirectory() as folder:
        os.chdir(folder)
        if not checks[args.check]():
            raise SystemExit("The target is missed.")


if __name__ == "__main__":
    main()
