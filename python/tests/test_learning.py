import pickle

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

from cksvd import DictionaryLearning, EngineWarning, load


def recovered(learner, D):
    return np.mean(np.abs(learner.components_ @ D.T).max(axis=0) > 0.99)


def test_planted_atoms_are_found(Y, D):
    learner = DictionaryLearning(30, sparsity=3, random_state=0).fit(Y)
    assert recovered(learner, D) > 0.9 and learner.stop_reason_ == "converged"
    assert learner.error_.shape == (learner.n_iter_,) and learner.usage_.sum() == pytest.approx(3, rel=0.05)
    assert np.sqrt(np.mean((learner.inverse_transform(learner.transform(Y)) - Y) ** 2)) < 0.05
    assert learner.rmse_ == pytest.approx(-learner.score(Y), rel=0.01) and learner.holdout_rmse_ is None


def test_the_seed_decides_and_the_threads_do_not(Y):
    def atoms(**parameters):
        return DictionaryLearning(30, sparsity=3, max_iter=5, **parameters).fit(Y).components_

    assert_array_equal(atoms(random_state=3, n_jobs=1), atoms(random_state=3, n_jobs=3))
    assert_array_equal(*(atoms(random_state=np.random.RandomState(1)) for _ in range(2)))
    assert not np.allclose(atoms(), atoms())


def test_the_mean_is_removed_and_given_back(Y):
    Y = Y + np.arange(20)
    learner = DictionaryLearning(30, sparsity=3, center_features=True, holdout_share=0.1, random_state=0).fit(Y)
    assert_allclose(learner.mean_, Y.mean(axis=0), atol=0.02)
    assert np.sqrt(np.mean((learner.inverse_transform(learner.transform(Y)) - Y) ** 2)) < 0.06
    assert learner.holdout_error_[-1] == pytest.approx(-learner.score(Y), rel=0.3)


@pytest.mark.parametrize("rows", [100, 3000])
def test_partial_fit_finds_planted_atoms(Y, D, rows):
    learner = DictionaryLearning(30, sparsity=3, random_state=0)
    for batch in np.split(Y, len(Y) // rows) * (8 if rows == 100 else 40):
        learner.partial_fit(batch)
    assert recovered(learner, D) > 0.8


def test_small_batches_of_unequal_samples_keep_what_was_learned():
    rng = np.random.default_rng(0)
    Y = rng.normal(size=(20_000, 36)).cumsum(axis=1) * rng.lognormal(size=(20_000, 1))
    learner = DictionaryLearning(72, sparsity=4, center=True, random_state=0).fit(Y[:15_000])
    before = learner.score(Y[15_000:])
    for batch in np.split(Y[:3000], 30):
        learner.partial_fit(batch)
    assert learner.score(Y[15_000:]) == pytest.approx(before, rel=0.015)


def test_partial_fit_goes_on_through_a_pickle(Y):
    learner = DictionaryLearning(30, sparsity=3, batch_size=500, random_state=0).partial_fit(Y[:2000])
    copy = pickle.loads(pickle.dumps(learner))
    assert_array_equal(copy.partial_fit(Y[2000:]).components_, learner.partial_fit(Y[2000:]).components_)
    assert learner.n_iter_ == 6


@pytest.mark.parametrize("way", ["fit", "load", "assigned"])
def test_single_samples_do_not_spoil_a_dictionary(Y, D, way, tmp_path):
    learner = DictionaryLearning(30, sparsity=3, center_features=True, max_iter=20, random_state=0)
    learner.set_params(dict_init=None if way == "assigned" else D).fit(Y)
    if way == "load":
        learner.save(tmp_path / "model.h5")
        learner = load(tmp_path / "model.h5")
    elif way == "assigned":
        learner.components_ = D
    mean = learner.mean_
    for y in Y[:50]:
        learner.partial_fit([y])
    assert recovered(learner, D) == 1 and not np.array_equal(learner.components_, D)
    assert_array_equal(learner.mean_, mean)


def test_no_iterations_give_the_start(Y, D):
    assert_allclose(DictionaryLearning(dict_init=3 * D, max_iter=0).fit(Y).components_, D)


def test_max_time_ends_a_fit(Y):
    assert DictionaryLearning(30, max_time=0.01).fit(Y).stop_reason_ == "max-time"


def test_progress_is_printed_and_reported(Y, capsys):
    seen = []
    learner = DictionaryLearning(30, max_iter=7, verbose=True, callback=seen.append).fit(Y)
    assert [p.iteration for p in seen] == [*range(1, 8)] and [p.rmse for p in seen] == [*learner.error_]
    lines = capsys.readouterr().err.splitlines()
    assert lines[0].startswith("iteration 1 after") and lines[-1].startswith("iteration 7 after")


def test_too_few_samples_are_warned_of(Y):
    with pytest.warns(EngineWarning, match="samples") as caught:
        DictionaryLearning(30, sparsity=3, max_iter=2).fit(Y[:31])
    assert caught[0].filename == __file__ and "--" not in str(caught[0].message)


@pytest.mark.parametrize(
    ("parameters", "message"),
    [
        ({"n_components": 0}, "n_components must be"),
        ({"n_components": 10**6}, "262144"),
        ({"batch_size": "most"}, "batch_size must be"),
        ({"tol": -1}, "tol must be"),
        ({"tol": 0}, "would never end"),
        ({"preset": "slow"}, "is none of"),
        ({"dict_init": np.ones((20, 5))}, "dict_init has the shape"),
        ({"patch_shape": (4, 4)}, "patch_shape must be"),
        ({"random_state": -1}, "random_state must be"),
    ],
)
def test_bad_parameters_are_named(Y, parameters, message):
    with pytest.raises(ValueError, match=message):
        DictionaryLearning(**parameters).fit(Y)


def test_a_dictionary_too_large_for_memory_is_refused_before_it_is_made(fresh_python):
    done = fresh_python(
        """
        import cksvd, numpy as np
        for job in cksvd.DictionaryLearning(30000, coder="ormp").fit, cksvd.SparseCoder(np.ones((30000, 2))).transform:
            try:
                job(np.ones((5, 2)))
            except MemoryError as error:
                print(error)
        """,
        SLURM_MEM_PER_NODE="1000",
    )
    assert done.stdout.count("Gram matrix") == 2
