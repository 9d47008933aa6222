"""The engine's settings as parameters. make generate writes this file from their declarations in Go."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any


@dataclass(kw_only=True, repr=False, eq=False)
class CodingParameters:
    coder: str | None = None
    sparsity: int | None = None
    mean_sparsity: float | None = None
    alpha: float | None = None
    lambda2: float | None = None
    max_error: float | None = None
    solver: str | None = None
    positive_code: bool = False
    missing: str = "refuse"
    center: bool = False
    precision: str | None = None


CODING_HELP = """\
    coder : str, default=None
        How codes are found: omp, ormp, shortlist (for many atoms) or lars, which take sparsity, or lasso, which
        takes alpha. Default: the model's or the preset's.
    sparsity : int, default=None
        The most atoms in one sample's code. More fit better, and take longer.
    mean_sparsity : float, default=None
        Atoms per sample on average, spent where they lower the error most.
    alpha : float, default=None
        The lasso's τ in ½‖y − xD‖² + τ‖x‖₁. A larger one gives sparser codes.
    lambda2 : float, default=None
        The R of a further penalty ½R‖x‖² for the lasso: the elastic net, which shares a code among similar
        atoms.
    max_error : float, default=None
        Add no more atoms to a code once the norm of its residual is at most this.
    solver : str, default=None
        How the lasso is solved: homotopy (for short codes), sweeps (for long codes or many atoms) or auto, the
        default, which chooses. All reach the same minimiser.
    positive_code : bool, default=False
        Codes are never negative.
    missing : str, default="refuse"
        For NaN and other missing cells: refuse (the default for shards), skip such samples (that for images), or
        mask those cells and fit the rest.
    center : bool, default=False
        Remove each sample's own mean first.
    precision : str, default=None
        The arithmetic, however the samples are stored; f32 is faster. Default: the model's or the preset's.
"""


@dataclass(kw_only=True, repr=False, eq=False)
class LearningParameters(CodingParameters):
    holdout_share: float | None = None
    n_components: int | None = None
    preset: str = "fast"
    init: str | None = None
    max_iter: int | None = None
    tol: float | None = None
    batch_size: int | str | None = None
    block: int | str | None = None
    power_iters: int | None = None
    replace: bool | None = None
    positive_dict: bool = False
    patch_shape: Sequence[int] | None = None
    random_state: Any = None
    center_features: bool = False
    normalize: bool = False
    max_time: float | None = None


LEARNING_HELP = """\
    holdout_share : float, default=None
        Leave this share of the samples, such as 0.05, out of training, and score the model on them.
    n_components : int, default=None
        Atoms in the dictionary. Default: those of a model given as init, which more atoms grow.
    preset : str, default="fast"
        The method, which gives the defaults of the settings below: fast (the default), ksvd for classic K-SVD, or
        paper for Cloud K-SVD as published.
    init : str, default=None
        The first atoms: data, random, dct (cosines), or a model or other file with /D. A model also hands on its
        coding settings.
    max_iter : int, default=None
        Stop after this many iterations, each on one batch.
    tol : float, default=None
        Stop when the error falls by a smaller share than this. A lower one trains longer. Default: the preset's,
        unless max_iter or max_time is given.
    batch_size : int | str, default=None
        Samples coded in an iteration, on average, by all ranks together. More make each step steadier and slower.
    block : int | str, default=None
        Atoms updated together. Fewer come closer to K-SVD, and need more exchanges between ranks.
    power_iters : int, default=None
        Steps of the power method in each atom's update (Tp).
    replace : bool, default=None
        Replace atoms that are unused, duplicated, or of little use to the fit.
    positive_dict : bool, default=False
        Atoms are never negative.
    patch_shape : Sequence[int], default=None
        The rows, columns and perhaps channels of samples that are image patches, for init="dct" and for the
        commands that draw or apply a saved model. Blocks of a volume have four: depth, rows, columns and channels.
    random_state : Any, default=None
        Fixes every random draw.
    center_features : bool, default=False
        Remove the corpus's mean vector first. The model keeps it.
    normalize : bool, default=False
        Scale each sample to unit norm, after any centring, so that all count alike. Codes still rebuild the
        samples as given.
    max_time : float, default=None
        Stop after the iteration in which this time, such as 90s, has passed.
"""
