"""The Python package in the place of scikit-learn's functions: the problems of its two examples, and patches."""

import importlib
import statistics
from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np
import skimage.data
import sklearn.decomposition
from measure import Matrix, by_turns, cpu_seconds, print_table, ratio
from package import package
from sklearn.feature_extraction import image as their
from workload import Workload

Steps = dict[str, tuple[float, float]]  # CPU seconds, and the cost or squared error


def timed(action: Callable[[], Any]) -> tuple[float, Any]:
    results = []
    return cpu_seconds(lambda: results.append(action())), results[0]


def denoising(module: Any) -> Steps:
    """50 atoms from the 7 × 7 patches of a photograph's clean half, and four codings of its noisy half."""
    photo = skimage.data.camera()[64:448].reshape(192, 2, 256, 2).mean(axis=(1, 3)) / 255
    noisy = photo[:, 128:] + np.random.default_rng(0).normal(0, 0.075, (192, 128))
    clean, Y = (package().extract_patches(half, 7) for half in (photo[:, :128], noisy))
    clean, Y = (clean - clean.mean(axis=0)) / clean.std(axis=0), Y - Y.mean(axis=0)
    learner = module.MiniBatchDictionaryLearning(50, alpha=1.0, batch_size=200, max_iter=10, random_state=0)
    seconds, D = timed(lambda: learner.fit(clean).components_)
    X = package().SparseCoder(D, alpha=1.0).transform(clean)
    steps = {"fit": (seconds, np.sum((clean - X @ D) ** 2) / 2 + np.abs(X).sum())}
    learner.set_params(transform_alpha=0.1)
    for algorithm, atoms in ("omp", 1), ("omp", 2), ("lars", 4), ("threshold", None):
        learner.set_params(transform_algorithm=algorithm, transform_n_nonzero_coefs=atoms)
        seconds, X = timed(partial(learner.transform, Y))
        steps[f"{algorithm} {atoms or ''}"] = seconds, np.sum((Y - X @ D) ** 2)
    return steps


def hats(widths: list[float], count: int) -> Matrix:
    """Ricker wavelets of norm 1, evenly spread over 1,024 points."""
    offsets = np.arange(1024) - np.linspace(0, 1023, count)[:, None]
    squares = np.vstack([(offsets / width) ** 2 for width in widths])
    atoms = (1 - squares) * np.exp(-squares / 2)
    return np.asarray(atoms / np.linalg.norm(atoms, axis=1, keepdims=True))


def one_signal(module: Any, widen: float = 1) -> Steps:
    """A step of 1,024 points in about 340 wavelets of one width, and of five."""
    y, steps = np.where(np.arange(1024) < 256, 3.0, -1.0)[None], {}
    for name, widths, count in ("one width", [100], 341), ("five widths", [10, 50, 100, 500, 1000], 68):
        D = hats([widen * width for width in widths], count)
        for algorithm, alpha in ("omp", None), ("lasso_lars", 2), ("threshold", 20):
            coder = module.SparseCoder(D, transform_algorithm=algorithm, transform_alpha=alpha)
            seconds, x = timed(partial(coder.set_params(transform_n_nonzero_coefs=15).transform, y))
            steps[f"{algorithm}, {name}"] = seconds, np.sum((y - x @ D) ** 2)
    return steps


def once_more(module: Any) -> Steps:
    """The same in other wavelets, now that the process has the memory."""
    return one_signal(module, 1.01)


def reading_seconds() -> float:
    """One product of a signal with those wavelets, in the cache. No step of a coder without a Gram matrix costs less."""
    return least_seconds(partial(np.dot, hats([100], 341), np.ones(1024)))


def examples(_: Workload) -> None:
    """Each runs once, as an example does, so no Gram matrix is kept from before."""
    package()
    modules, rows = (sklearn.decomposition, importlib.import_module("cksvd.decomposition")), []
    problems: list[Callable[[Any], Any]] = [denoising, one_signal, once_more]
    for example in problems:
        theirs, ours = map(example, modules)
        for steps in theirs, ours:
            steps["all"] = sum(seconds for seconds, _ in steps.values()), np.nan
        for step, (seconds, error) in ours.items():
            figures = f"{theirs[step][0]:.4f}", f"{seconds:.4f}", f"{theirs[step][0] / seconds:.1f}×"
            rows.append([example.__name__, step, *figures, f"{error / theirs[step][1]:.4f}".replace("nan", "")])
    header = ["Example", "Step", "scikit-learn, s", "cksvd, s", "Faster", "Our cost or error over theirs"]
    print_table("scikit-learn's examples, with the import changed", header, rows)
    print(f"Reading the wavelets once takes {reading_seconds():.5f} s.")


def least_seconds(action: Callable[[], object]) -> float:
    """On a virtual machine, pages that the host must first supply cost tens of times more, and fall on any call."""
    first = cpu_seconds(action)
    return min([first, *(cpu_seconds(action) for _ in range(8 if first < 0.5 else 0))])


def first_cut(image: Matrix) -> None:
    """As outside a loop, where no earlier result has left its memory."""
    spare = package()._recycling._spare
    spare.clear()
    package().extract_patches(image)
    spare.clear()


def patches(work: Workload) -> None:
    rows = []
    for dtype in "float32", "float64":
        image = skimage.data.camera().astype(dtype)
        P = package().extract_patches(image)
        actions: dict[str, Callable[[], object]] = {
            "their cut": partial(their.extract_patches_2d, image, (8, 8)),
            "our cut": partial(package().extract_patches, image),
            "first cut": partial(first_cut, image),
            "fill": partial(np.ones_like, P),
            "their sum": partial(their.reconstruct_from_patches_2d, P.reshape(-1, 8, 8), image.shape),
            "our sum": partial(package().assemble_patches, P, image.shape),
        }
        timings = by_turns({name: partial(least_seconds, action) for name, action in actions.items()}, work.rounds)
        ratios = [ratio(timings, "their cut", name) for name in ("our cut", "first cut", "fill")]
        ratios.append(ratio(timings, "their sum", "our sum"))
        rows.append([dtype, f"{1e3 * statistics.median(timings['our cut']):.1f}", *ratios])
    header = ["Type", "Our cutting, ms", "Cutting again", "Into new memory", "Only filling new memory", "Assembling"]
    print_table("8 × 8 patches of 512 × 512 pixels: how much faster than scikit-learn", header, rows)
