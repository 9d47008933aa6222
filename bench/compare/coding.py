"""The coders and the power step, one thread against one thread."""

import statistics
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any

import h5py
import numpy as np
import peers
from corpora import PANEL, provide, unit_rows
from measure import Matrix, by_turns, cpu_seconds, print_table, ratio, steady_seconds
from product import cksvd, coder_alone, encode, go_benchmark, load, set_problem
from workload import SPARSITY, Workload

PRECISIONS: dict[str, Any] = {"f32": np.float32, "f64": np.float64}
PeerCoder = Callable[[str, peers.Array, peers.Array, int, float], Any]

# scikit-learn is so slow that it codes only one sample in this many.
SKLEARN_SHARE = 64
# What each peer's "OMP" is. Only like is set against like.
RULES = (("SPAMS", "ormp"), ("scikit-learn", "omp"))


@dataclass
class Race:
    """One problem in one precision, with the peers' latest codes."""

    Y: Matrix
    D: Matrix
    sparsity: int
    penalty: float
    precision: str
    folder: Path

    def __post_init__(self) -> None:
        self.codes: dict[str, Any] = {}

    def ours(self, coder: str, *flags: object, tags: str = "") -> float:
        flags += ("-sparsity", self.sparsity, "-lambda", self.penalty)
        return coder_alone(f"{self.precision}/{coder}", self.folder, *flags, tags=tags)["samples/s"]

    def peer(self, name: str, code: PeerCoder, coder: str, step: int) -> float:
        Y, D = (np.ascontiguousarray(A, dtype=PRECISIONS[self.precision]) for A in (self.Y[::step], self.D))
        call = partial(code, coder, Y, D, self.sparsity, self.penalty)
        return len(Y) / steady_seconds(lambda: self.codes.update({name: call()}))

    def our_codes(self, coder: str) -> Any:
        method, _, solver = coder.partition("-")
        flags = (
            ["--lambda", self.penalty, "--solver", solver or "auto"]
            if method == "lasso"
            else ["--sparsity", self.sparsity]
        )
        return encode(self.Y, self.D, self.folder, "--precision", self.precision, "--coder", method, *flags)

    def fit(self, family: str, X: Any, step: int = 1) -> float:
        """The lasso's mean objective, or else the RMSE."""
        squares = (self.Y[::step] - X.astype(np.float64) @ self.D) ** 2
        if family != "lasso":
            return float(np.sqrt(squares.mean()))
        return float(squares.sum() / 2 + self.penalty * abs(X.astype(np.float64)).sum()) / len(squares)

    def rows(self, family: str, coders: tuple[str, ...], rounds: int) -> list[list[str]]:
        """Race our coders against the peers' coder of a family, omp or lasso."""
        contenders = {coder: partial(self.ours, coder) for coder in ("product", *coders)}
        if peers.HAVE_SPAMS:
            contenders["SPAMS"] = partial(self.peer, "SPAMS", peers.spams_codes, family, 1)
        contenders["scikit-learn"] = partial(self.peer, "scikit-learn", peers.sklearn_codes, family, SKLEARN_SHARE)
        rates = by_turns(contenders, rounds)

        rows = []
        for name in contenders:
            row = [
                self.precision,
                name if name in ("product", *coders) else f"{name} {family}",
                f"{statistics.median(rates[name]) / 1e3:.4g}",
            ]
            if name in coders:
                X = self.our_codes(name)
                row += [ratio(rates, name, peer) if family == "lasso" or name == rule else "" for peer, rule in RULES]
                row += [ratio(rates, "product", name)]
                row += [f"{self.fit(family, X):.9g}", f"{self.fit(family, X[::SKLEARN_SHARE], SKLEARN_SHARE):.9g}"]
            elif name == "SPAMS":
                row += ["", "", "", f"{self.fit(family, self.codes[name]):.9g}"]
            elif name == "scikit-learn":
                row += ["", "", "", "", f"{self.fit(family, self.codes[name], SKLEARN_SHARE):.9g}"]
            rows.append(row + [""] * (len(HEADER) - len(row)))
        return rows


HEADER = (
    "Precision",
    "Coder",
    "1,000 samples/s",
    "Against SPAMS",
    "Against scikit-learn",
    "Time over the product's",
    "RMSE or objective",
    "On scikit-learn's share",
)


def race(work: Workload, Y: Matrix, D: Matrix, sparsity: int, families: dict[str, tuple[str, ...]]) -> None:
    set_problem(work.folder, Y, D)
    for family, coders in families.items():
        races = [Race(Y, D, sparsity, work.penalty, precision, work.folder) for precision in PRECISIONS]
        setting = f"lambda {work.penalty}" if family == "lasso" else f"sparsity {sparsity}"
        title = f"{len(Y)} samples of dim {D.shape[1]}, {len(D)} atoms, {setting}"
        print_table(title, HEADER, [row for r in races for row in r.rows(family, coders, work.rounds)])


def on_patches(work: Workload) -> None:
    families: dict[str, tuple[str, ...]] = {
        "omp": ("omp", "ormp", "lars"),
        "lasso": ("lasso", "lasso-homotopy", "lasso-sweeps"),
    }
    race(work, work.split[1][:20_480], load(work.model, "D"), SPARSITY, families)


def portable(work: Workload) -> None:
    """The kernels of a CPU that has no assembly, against those of this one and against SPAMS."""
    Y, D, rows = work.split[1][:20_480], load(work.model, "D"), []
    set_problem(work.folder, Y, D)
    for coder, family in (("ormp", "omp"), ("lasso", "lasso")):
        for precision in PRECISIONS:
            r = Race(Y, D, SPARSITY, work.penalty, precision, work.folder)
            contenders = {"portable": partial(r.ours, coder, tags="noasm"), "assembly": partial(r.ours, coder)}
            if peers.HAVE_SPAMS:
                contenders["SPAMS"] = partial(r.peer, "SPAMS", peers.spams_codes, family, 1)
            rates = by_turns(contenders, work.rounds)
            rows.append([coder, precision, *(ratio(rates, "portable", other) for other in ("assembly", "SPAMS"))])
    print_table("The portable kernels", ["Coder", "Precision", "Against the assembly", "Against SPAMS"], rows)


def on_large_dictionary(work: Workload) -> None:
    rng = np.random.default_rng(0)
    D, Y = rng.standard_normal((2048, 512)), rng.standard_normal((8192, 512))
    race(work, Y, D / np.linalg.norm(D, axis=1)[:, None], 16, {"omp": ("omp", "ormp")})


def spams_lasso_without_gram(r: Race) -> float:
    """Samples a second. On a few empty samples SPAMS makes its Gram matrix and nothing else."""
    Y, D = r.Y.astype(np.float32), r.D.astype(np.float32)
    gram = cpu_seconds(lambda: peers.spams_codes("lasso", 0 * Y[:16], D, 0, r.penalty))
    spent = cpu_seconds(lambda: r.codes.update(SPAMS=peers.spams_codes("lasso", Y, D, 0, r.penalty)))
    return len(Y) / (spent - gram)


def lasso_in_many_atoms(work: Workload) -> None:
    """In float32, on 4,096 atoms that have had 10 iterations. No time includes a Gram matrix, which a long job shares out."""
    rows, solvers = [], ("lasso", "lasso-sweeps")
    for name in work.only or ["wall16"]:
        if not (shard := provide(name, work.corpora or work.folder, work.mnist)):
            continue
        model, Y = work.folder / "many.h5", load(shard.with_name(f"{name}-test.h5"), "Y")[:512]
        cksvd("train", shard, "--out", model, "--atoms", 4096, "--sparsity", 32, "--iters", 10, "--batch", 8192)
        set_problem(work.folder, Y, D := load(model, "D"))
        for penalty in (0.1, 0.03):
            r = Race(Y, D, 1, penalty, "f32", work.folder)
            contenders = {coder: partial(r.ours, coder, "-gram=false") for coder in solvers}
            if peers.HAVE_SPAMS:
                contenders["SPAMS"] = partial(spams_lasso_without_gram, r)
            rates, X = by_turns(contenders, work.rounds), r.our_codes("lasso")
            speeds = [f"{1e6 / statistics.median(rates['lasso']):.0f}", *(ratio(rates, s, "SPAMS") for s in solvers)]
            objectives = ", ".join(f"{r.fit('lasso', codes):.7g}" for codes in (X, *r.codes.values()))
            rows.append([name, str(penalty), f"{X.nnz / len(Y):.0f}", *speeds, objectives])
    header = ["Corpus", "Lambda", "Non-zeros", "auto, µs a sample", "Against SPAMS", "sweeps against SPAMS"]
    print_table("The lasso in 4,096 atoms", [*header, "Objective: ours, SPAMS's"], rows)


def over_product(work: Workload) -> None:
    """The pursuits at the panel's sizes of patches, with samples for atoms."""
    rows = []
    for name in [name for name in work.only or PANEL if name in ("patches8", "patches16", "colour16")]:
        shard, corpus = provide(name, work.corpora or work.folder, None), PANEL[name]
        with h5py.File(shard) as f:
            Y = f["Y"][: 4096 + 2 * corpus.atoms].astype(np.float64)
        strongest = 4096 + np.argsort(-np.linalg.norm(Y[4096:], axis=1))[: corpus.atoms]
        set_problem(work.folder, Y[:4096], unit_rows(Y[strongest]))
        flags = ("-problem", work.folder, "-sparsity", corpus.sparsity, f"-test.benchtime={8 * work.rounds}x")
        figures = go_benchmark("./engine/internal/coder", "BenchmarkOverProduct", work.folder, *flags)
        shape = f"{Y.shape[1]}, {corpus.atoms}, {corpus.sparsity}"
        ratios = (f"{figures[f'{part}/bare']:.2f}×" for part in ("product", "omp", "ormp"))
        rows.append([shape, f"{figures['us/sample']:.3g}", *ratios])
    header = ["Dim, atoms, sparsity", "CBLAS, µs a sample", "Our product", "omp", "ormp"]
    print_table("Time over that of the bare CBLAS product, in float32", header, rows)


def power_step(work: Workload) -> None:
    def nanoseconds(name: str) -> float:
        return 1e9 / go_benchmark("./bench", f"BenchmarkPowerStep/{name}", work.folder)["samples/s"]

    rows = []
    for precision in PRECISIONS:
        times = by_turns({way: partial(nanoseconds, f"{precision}/{way}") for way in ("blocked", "whole")}, work.rounds)
        rows.append(
            [precision, *(f"{statistics.median(t):.1f}" for t in times.values()), ratio(times, "whole", "blocked")]
        )
    print_table(
        "The power step on 512 MB of rows", ["Precision", "Blocked, ns a row", "Two whole GEMVs", "Speed-up"], rows
    )
