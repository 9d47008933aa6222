"""What is measured on: by default, mean-removed 8 × 8 patches of scikit-image's photographs."""

from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

import h5py
import numpy as np
from corpora import gray_patches
from measure import Matrix
from product import cksvd, load, save

ATOMS, SPARSITY, SIDE = 256, 8, 8
TRAINING, HELD_OUT = 200_000, 50_000


@dataclass
class Workload:
    """The options of one comparison, and its data, which is made when first asked for."""

    folder: Path
    corpus: Path | None
    dataset: str
    penalty: float
    rounds: int
    peer_seconds: int
    plot: Path | None
    corpora: Path | None
    only: list[str]
    most_seconds: int | None
    mnist: Path | None
    scene: Path | None

    @cached_property
    def split(self) -> tuple[Matrix, Matrix]:
        """The samples to train on, in the corpus's own order, and those held out."""
        if self.corpus is None:
            patches = gray_patches(SIDE, TRAINING + HELD_OUT)
            return patches[:TRAINING], patches[TRAINING:]
        Y = load(self.corpus, self.dataset)
        Y = Y.reshape(len(Y), -1)
        with h5py.File(self.corpus) as f:
            if "Ytest" in f:
                return Y, load(self.corpus, "Ytest").reshape(-1, Y.shape[1])
        held = np.arange(len(Y)) % 5 == 4
        return Y[~held], Y[held]

    @cached_property
    def shard(self) -> Path:
        """The training samples in float32, as `patches` writes them and the peers get them."""
        return save(self.folder / "shard.h5", "Y", self.split[0].astype(np.float32))

    @property
    def long_copies(self) -> int:
        """How many times the training samples make 512 MB in float32."""
        return max(1, round(512e6 / (4 * self.split[0].size)))

    @cached_property
    def long_shard(self) -> Path:
        return save(self.folder / "long.h5", "Y", np.tile(self.split[0].astype(np.float32), (self.long_copies, 1)))

    @cached_property
    def model(self) -> Path:
        """A trained dictionary, for all the coders."""
        return self.train(self.shard, self.folder / "trained.h5")

    def train(self, shard: Path, model: Path, *flags: object) -> Path:
        cksvd("train", shard, "--out", model, "--atoms", ATOMS, "--sparsity", SPARSITY, *flags)
        return model
