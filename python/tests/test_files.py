"""Python and the command line give the same results, and open each other's files."""

import json

import h5py
import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy.sparse import coo_matrix, csr_matrix

import cksvd

SAME_RUNS = [
    ("--sparsity 3", {"sparsity": 3}),
    ("--lambda 0.1 --iters 6 --center", {"alpha": 0.1, "max_iter": 6, "center": True}),
    ("--mean-sparsity 2.5 --iters 6 --batch 500", {"mean_sparsity": 2.5, "max_iter": 6, "batch_size": 500}),
    (
        "--lambda 0.1 --iters 6 --center-features --normalize --holdout-share 0.1",
        {"alpha": 0.1, "max_iter": 6, "center_features": True, "normalize": True, "holdout_share": 0.1},
    ),
    (
        "--lambda 0.1 --lambda2 0.2 --iters 6 --positive both",
        {"alpha": 0.1, "lambda2": 0.2, "max_iter": 6, "positive_code": True, "positive_dict": True},
    ),
    ("--sparsity 3 --iters 6 --missing mask", {"sparsity": 3, "max_iter": 6, "missing": "mask"}),
    ("--sparsity 3 --iters 2 --preset ksvd", {"sparsity": 3, "max_iter": 2, "preset": "ksvd"}),
    (
        "--coder lars --sparsity 3 --iters 4 --init random --replace off --precision f64",
        {"coder": "lars", "sparsity": 3, "max_iter": 4, "init": "random", "replace": False, "precision": "f64"},
    ),
]


def read(path, name):
    with h5py.File(path) as f:
        return f[name][()]


def codes_in(path, atoms):
    data, indices, starts = (read(path, f"X/{name}") for name in ("data", "indices", "indptr"))
    return csr_matrix((data, indices, starts), shape=(len(starts) - 1, atoms)).toarray()


@pytest.mark.parametrize("dtype", [np.float32, np.float64])
@pytest.mark.parametrize(("flags", "parameters"), SAME_RUNS, ids=[flags for flags, _ in SAME_RUNS])
def test_the_same_seed_gives_the_same_atoms_and_codes(Y, flags, parameters, dtype, command, tmp_path):
    Y = np.abs(Y).astype(dtype) if "positive" in flags else Y.astype(dtype)
    if "missing" in flags:
        Y[np.random.default_rng(0).random(Y.shape) < 0.1] = np.nan
    cksvd.write_shards(Y, tmp_path / "shards", rows_per_shard=1300)
    command(f"train shards --out theirs.h5 --atoms 30 --seed 7 {flags}")
    ours, theirs = cksvd.DictionaryLearning(30, random_state=7, **parameters).fit(Y), cksvd.load(tmp_path / "theirs.h5")
    assert_array_equal(ours.components_, read(tmp_path / "theirs.h5", "D"))
    assert_array_equal(theirs.transform(Y), ours.transform(Y))
    # The parameters that a model records repeat its run.
    assert_array_equal(theirs.fit(Y).components_, ours.components_)

    ours.save(tmp_path / "ours.h5")
    precision = parameters.get("precision", f"f{8 * Y.itemsize}")
    summary = command(f"encode shards --dict ours.h5 --out codes.h5 --precision {precision}")
    assert_allclose(codes_in(tmp_path / "codes.h5", 30), ours.transform(Y), rtol=1e-6)
    assert summary["rmse"] == pytest.approx(-ours.score(Y))


def test_a_model_is_saved_whole_with_its_coding_as_it_is_now(Y, command, tmp_path):
    cksvd.write_shards(Y.reshape(-1, 4, 5), tmp_path / "shards")
    command("train shards --out first.h5 --atoms 30 --sparsity 3 --iters 3")
    cksvd.load(tmp_path / "first.h5").set_params(sparsity=None, coder=None, alpha=0.2).save(tmp_path / "second.h5")
    with h5py.File(tmp_path / "first.h5") as first, h5py.File(tmp_path / "second.h5") as second:
        names = []
        first.visititems(lambda name, item: names.append(name) if isinstance(item, h5py.Dataset) else None)
        # The final error was that of the other coding.
        assert "final" in first and "final" not in second
        for name in names:
            if not name.startswith(("final/", "usage")):
                assert_array_equal(second[name][()], first[name][()])
        assert json.loads(second["D"].attrs["patch"])["shape"] == [4, 5, 1]
        config = json.loads(second.attrs["config"])
    assert (config["coder"], config["lambda"], config["iters"]) == ("lasso", 0.2, 3) and "sparsity" not in config


def test_plain_atoms_load(Y, D, tmp_path):
    np.save(tmp_path / "D.npy", D)
    learner = cksvd.load(tmp_path / "D.npy").set_params(sparsity=3)
    assert_array_equal(learner.transform(Y), cksvd.SparseCoder(D, sparsity=3).transform(Y))
    learner.save(tmp_path / "model.h5")
    assert cksvd.load(tmp_path / "model.h5").sparsity == 3


def test_a_model_replaces_its_own_file_but_not_the_users_array_of_atoms(Y, D, tmp_path):
    with h5py.File(tmp_path / "mine.h5", "w") as file:
        file["D"], file["Y"] = D, Y
    learner = cksvd.load(tmp_path / "mine.h5").partial_fit(Y)
    with pytest.raises(ValueError, match="is also an input"):
        learner.save(tmp_path / "mine.h5")
    with h5py.File(tmp_path / "mine.h5") as file:
        assert_array_equal(file["Y"], Y)
    learner.save(tmp_path / "model.h5")
    cksvd.load(tmp_path / "model.h5").save(tmp_path / "model.h5")


def test_bad_paths(Y, tmp_path):
    with pytest.raises(FileNotFoundError):
        cksvd.load(tmp_path / "absent.h5")
    (tmp_path / "lambda.h5").write_text("some text")
    with pytest.raises(ValueError, match="lambda.h5"):
        cksvd.load(tmp_path / "lambda.h5")
    with pytest.raises((OSError, ValueError), match="absent"):
        cksvd.DictionaryLearning(3, max_iter=1).fit(Y).save(tmp_path / "absent" / "model.h5")


def reused_buffer(Y):
    buffer = np.empty((100, Y.shape[1]))
    for part in np.split(Y, 30):
        buffer[:] = part
        yield buffer


class OnlySliced:
    """As a Zarr array or NiBabel's proxy: it has a shape, and is never to be read whole."""

    def __init__(self, Y):
        self.Y, self.shape = Y, Y.shape

    def __getitem__(self, rows):
        return self.Y[rows]


@pytest.mark.parametrize("rows_per_shard", [None, 1250])
@pytest.mark.parametrize(
    "form",
    [
        np.asarray,
        np.asfortranarray,
        np.ndarray.tolist,
        list,
        pd.DataFrame,
        coo_matrix,
        OnlySliced,
        reused_buffer,
        lambda Y: Y.astype(">f8"),
        lambda Y: Y.reshape(-1, 2, 2, 5),
        lambda Y: [Y[:7], Y[:0], OnlySliced(Y[7:])],
    ],
)
def test_any_arrays_become_shards(Y, form, rows_per_shard, tmp_path, monkeypatch):
    monkeypatch.setattr("cksvd._shards._BLOCK_VALUES", 20_000)
    paths = cksvd.write_shards(form(Y), tmp_path / "new" / "shards", rows_per_shard=rows_per_shard)
    shards = [read(path, "Y") for path in paths]
    assert_array_equal(np.concatenate(shards), Y)
    assert sorted(paths[0].parent.iterdir()) == paths
    assert rows_per_shard is None or [len(shard) for shard in shards] == [1250, 1250, 500]


@pytest.mark.parametrize(("given", "stored"), [("u1", "f4"), ("f2", "f4"), ("f4", "f4"), ("i4", "f8"), ("?", "f4")])
def test_shards_lose_no_value(given, stored, tmp_path):
    (path,) = cksvd.write_shards(np.ma.masked_equal(np.eye(2, dtype=given), 0), tmp_path, compression="gzip")
    assert read(path, "Y").dtype == stored
    assert_array_equal(read(path, "Y"), [[1, np.nan], [np.nan, 1]])


@pytest.mark.parametrize(
    ("arrays", "message"),
    [
        ([np.ones((2, 3)), np.ones((2, 4))], "array 1 has 4 features"),
        ([np.ones((2, 3)), np.ones((2, 3), complex)], "real numbers"),
        (np.ones(3), "samples × features"),
        ([], "no samples"),
        ({"Y": np.ones((2, 3))}, "not a dict"),
    ],
)
def test_a_failure_leaves_the_earlier_shards(Y, arrays, message, tmp_path):
    paths = cksvd.write_shards(Y, tmp_path)
    with pytest.raises((ValueError, TypeError), match=message):
        cksvd.write_shards(arrays, tmp_path, overwrite=True)
    assert [*tmp_path.iterdir()] == paths
    assert_array_equal(read(paths[0], "Y"), Y)


def test_shards_of_two_calls_never_mix(Y, tmp_path):
    cksvd.write_shards([Y, Y], tmp_path)
    with pytest.raises(FileExistsError, match="overwrite=True"):
        cksvd.write_shards(Y, tmp_path)
    assert cksvd.write_shards(Y, tmp_path, overwrite=True) == [*tmp_path.iterdir()]


def test_shards_replace_neither_their_source_nor_a_file_of_the_user(Y, tmp_path):
    (ours,) = cksvd.write_shards(Y, tmp_path)
    with h5py.File(ours) as source, pytest.raises(ValueError, match="also an input"):
        cksvd.write_shards(source["Y"], tmp_path, overwrite=True)
    with h5py.File(tmp_path / "shard-mine.h5", "w") as mine:
        mine["Y"] = Y
    with pytest.raises(ValueError, match="shard-mine.h5 would be replaced"):
        cksvd.write_shards(Y[:5], tmp_path, overwrite=True)
    assert len([*tmp_path.iterdir()]) == 2
    assert_array_equal(read(ours, "Y"), Y)


def test_a_model_does_not_replace_what_it_was_trained_on(Y, command, tmp_path):
    (shard,) = cksvd.write_shards(Y, tmp_path)
    command(f"train {shard} --atoms 4 --sparsity 1 --iters 1 --out model.h5")
    with pytest.raises(ValueError, match="also an input"):
        cksvd.load(tmp_path / "model.h5").save(shard)
    assert_array_equal(read(shard, "Y"), Y)


@pytest.mark.parametrize("lost", [0, 1, 2])
def test_a_lost_shard_is_named(Y, command, tmp_path, lost):
    paths = cksvd.write_shards(iter(np.array_split(Y, 3)), tmp_path / "shards")
    assert command("inspect shards")["samples"] == len(Y)
    paths[lost].unlink()
    with pytest.raises(AssertionError, match=f"{paths[lost].name} is missing"):
        command("inspect shards")


def test_a_model_of_a_volumes_blocks_goes_on_learning(command, tmp_path):
    np.save(tmp_path / "volume.npy", np.random.default_rng(0).random((8, 9, 10), np.float32))
    command("patches volume.npy --size 2,2,3 --out blocks")
    command("train blocks --atoms 16 --sparsity 2 --iters 3 --init dct --out model.h5")
    blocks, learner = read(tmp_path / "blocks" / "shard-0000.h5", "Y"), cksvd.load(tmp_path / "model.h5")
    atoms = learner.components_
    assert not np.array_equal(learner.partial_fit(blocks).components_, atoms)
    assert_array_equal(learner.fit(blocks).components_, atoms)
    learner.save(tmp_path / "again.h5")
    assert cksvd.load(tmp_path / "again.h5").patch_shape == [2, 2, 3, 1]
