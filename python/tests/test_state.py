"""An estimator keeps its state, and takes its inputs as the command does."""

import copy
import inspect

import h5py
import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_array_equal
from sklearn.feature_extraction.image import extract_patches_2d

import cksvd
from cksvd import DictionaryLearning, SparseCoder


def streamed(learner, Y, rows):
    for first in range(0, len(Y), rows):
        learner.partial_fit(Y[first : first + rows])
    return learner


def stored(folder):
    with h5py.File(folder / "shard-0000.h5") as f:
        return f["Y"][()]


@pytest.fixture(scope="module")
def patches():
    """Of a rough surface, each with its mean."""
    rng = np.random.default_rng(0)
    image = rng.normal(size=(120, 120)).cumsum(axis=0).cumsum(axis=1).astype(np.float32) / 100
    return image, rng.permutation(extract_patches_2d(image, (5, 5)).reshape(-1, 25))


@pytest.mark.parametrize("holes", [False, True])
def test_a_model_of_patches_removes_means_as_the_command_does(patches, holes, command, tmp_path):
    image, P = patches
    P = P[:500].copy()
    if holes:
        P[:, 3] = np.nan
    np.save(tmp_path / "image.npy", image)
    np.save(tmp_path / "P.npy", P)
    command("patches image.npy --out shards --size 5")
    command("train shards --out model.h5 --atoms 32 --sparsity 3 --iters 10")
    learner = cksvd.load(tmp_path / "model.h5").set_params(missing="mask")
    error = command("score P.npy --dict model.h5 --missing mask")["rmse"]
    assert -learner.score(P) == pytest.approx(error) and error < 0.2 * np.nanstd(P)
    assert np.sqrt(np.nanmean((learner.reconstruct(P) - P) ** 2)) == pytest.approx(error, rel=1e-3)
    assert_array_equal(learner.transform(P[:1]), learner.transform(P)[:1])
    assert -streamed(learner, P, 50).score(P) < 1.02 * error


@pytest.mark.parametrize("rows", [1, 8, 100])
@pytest.mark.parametrize("options", [{}, {"center_features": True}, {"preset": "ksvd", "max_iter": 10}])
def test_small_batches_never_undo_a_fitted_model(patches, rows, options):
    P = patches[1]
    learner = DictionaryLearning(40, sparsity=3, center=True, random_state=0, **options).fit(P[:6000])
    before = learner.score(P[-3000:])
    assert streamed(learner, P[6000 : 6000 + min(200 * rows, 4000)], rows).score(P[-3000:]) > 1.015 * before


@pytest.mark.parametrize("rows", [1, 8, 100])
@pytest.mark.parametrize("options", [{"sparsity": 3}, {"sparsity": 3, "center_features": True}, {"alpha": 0.05}])
def test_small_batches_learn_as_well_as_a_large_one(patches, rows, options):
    P = patches[1][:1200].copy()
    P[:2] = 1  # flat, so there is nothing to learn at first
    new = DictionaryLearning(30, center=True, random_state=0, **options)
    small, large = streamed(copy.copy(new), P, rows), new.partial_fit(P)
    held_out = patches[1][-3000:]
    assert small.score(held_out) > 1.03 * large.score(held_out)


def test_a_bad_row_is_refused_by_the_call_that_brings_it(Y):
    learner = streamed(DictionaryLearning(30, sparsity=3, random_state=0), Y[:300], 10)
    twin = copy.deepcopy(learner)
    with pytest.raises(ValueError, match="NaN at sample 1,"):
        learner.partial_fit([Y[0], np.full(20, np.nan)])
    assert_array_equal(streamed(learner, Y[300:600], 10).components_, streamed(twin, Y[300:600], 10).components_)


@pytest.mark.parametrize("estimator", [DictionaryLearning(8, max_iter=2), SparseCoder(np.eye(20))])
@pytest.mark.parametrize("fitted", [True, False])
def test_a_failed_fit_changes_nothing(Y, estimator, fitted):
    frame, estimator = pd.DataFrame(Y, columns=[f"f{i}" for i in range(20)]), copy.copy(estimator)
    before = dict(vars(estimator.fit(frame) if fitted else estimator))
    with pytest.raises(ValueError):
        estimator.fit(frame.iloc[:, ::-1] * np.nan)
    with pytest.raises(ValueError, match="sparse_output"):  # only its transform fails
        estimator.fit_transform(frame.iloc[:, ::-1], sparse_output="yes")
    assert vars(estimator).keys() == before.keys() and all(vars(estimator)[k] is before[k] for k in before)


def test_a_score_of_no_cells_is_an_error(Y, D):
    with pytest.warns(cksvd.EngineWarning, match="empty codes"), pytest.raises(ValueError, match="no cell to score"):
        SparseCoder(D, missing="skip").score(np.where(np.arange(20) == 0, np.nan, Y))


def test_a_coder_with_a_mean_sparsity_can_be_fitted(Y, D):
    assert np.count_nonzero(SparseCoder(D, mean_sparsity=2).fit_transform(Y)) / len(Y) == pytest.approx(2, rel=0.01)


def test_the_score_does_not_depend_on_the_threads(Y, D):
    assert len({SparseCoder(D, sparsity=2, n_jobs=n).score(Y) for n in (1, 2, 5, 9)}) == 1


def test_a_list_of_masked_rows_keeps_its_masks(Y, D, tmp_path):
    masked = np.ma.masked_greater(Y[:50], 0.5)
    coder = SparseCoder(D, sparsity=3, missing="mask")
    assert_array_equal(coder.transform(list(masked)), coder.transform(masked.filled(np.nan)))
    for name, rows in ("list", list(masked)), ("lists", [list(masked)]):
        cksvd.write_shards(rows, tmp_path / name)
        assert_array_equal(stored(tmp_path / name), masked.filled(np.nan))


def test_frames_are_written_by_the_names_of_their_columns(Y, tmp_path):
    frame = pd.DataFrame(Y, columns=[f"f{i}" for i in range(20)])
    cksvd.write_shards([frame[:100], frame.iloc[100:, ::-1]], tmp_path, rows_per_shard=len(Y))
    assert_array_equal(stored(tmp_path), Y)
    with pytest.raises(ValueError, match="array 1 has other columns.*f3"):
        cksvd.write_shards([frame, frame.rename(columns={"f3": "g"})], tmp_path / "other")


@pytest.mark.parametrize("mode", ["r", "a"])
def test_a_dataset_means_what_its_attributes_say(D, mode, tmp_path):
    packed = np.random.default_rng(0).integers(-500, 500, (300, 20)).astype(np.int16)
    packed[5, 7] = -9999
    with h5py.File(tmp_path / "packed.h5", "w") as f:
        f.create_dataset("a/b", data=packed).attrs.update({"_FillValue": np.int16(-9999), "scale_factor": 0.25})
    meant = np.where(packed == -9999, np.nan, packed / 4)
    coder = SparseCoder(D, sparsity=3, missing="mask")
    with h5py.File(tmp_path / "packed.h5", mode) as f:
        cksvd.write_shards(f["a/b"], tmp_path / "shards")
        assert_array_equal(coder.transform(f["a/b"]), coder.transform(meant))
    assert_array_equal(stored(tmp_path / "shards"), meant)


@pytest.mark.filterwarnings("ignore:sparsity is ignored")
@pytest.mark.parametrize(
    ("trained", "changed"),
    [
        ({"sparsity": 3}, {"alpha": 0.1}),
        ({"alpha": 0.1}, {"alpha": None, "sparsity": 3}),
        ({"alpha": 0.1}, {"alpha": None, "mean_sparsity": 2}),
        ({"sparsity": 3, "preset": "ksvd"}, {"preset": "fast"}),
        ({"sparsity": 3, "center": True}, {"center": False}),
    ],
)
def test_parameters_change_alike_before_and_after_saving(Y, trained, changed, tmp_path):
    learner = DictionaryLearning(30, max_iter=3, random_state=2**63 + 1, **trained).fit(Y)
    learner.save(tmp_path / "model.h5")
    loaded = cksvd.load(tmp_path / "model.h5")
    assert loaded.get_params() == learner.get_params()
    assert_array_equal(loaded.set_params(**changed).transform(Y), learner.set_params(**changed).transform(Y))


def test_only_the_first_parameter_goes_by_position():
    for estimator, first in (DictionaryLearning, "n_components"), (SparseCoder, "dictionary"):
        parameters = inspect.signature(estimator).parameters.values()
        assert [p.name for p in parameters if p.kind != p.KEYWORD_ONLY] == [first]
        assert all(f" {p.name} : " in estimator.__doc__ for p in parameters)
