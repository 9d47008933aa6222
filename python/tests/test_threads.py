"""Many threads inside the library at once. `make test-python-race` runs this under Go's race detector too."""

from concurrent.futures import ThreadPoolExecutor
from functools import partial

import numpy as np
import pytest

import cksvd


def together(*calls):
    """Each call's results, from three threads for each."""
    with ThreadPoolExecutor(3 * len(calls)) as pool:
        futures = [[pool.submit(call) for _ in range(3)] for call in calls]
    return [[future.result() for future in three] for three in futures]


def test_threads_share_estimators_and_their_gram_matrices(Y, D):
    learner = cksvd.DictionaryLearning(30, sparsity=3, max_iter=2, center_features=True, n_jobs=2).fit(Y)
    coders = [cksvd.SparseCoder(D, n_jobs=2, **coding) for coding in ({}, {"alpha": 0.2}, {"mean_sparsity": 2})]
    # More dictionaries than the library keeps.
    coders += [cksvd.SparseCoder(D[first:], sparsity=2) for first in range(1, 9)]
    calls = [partial(estimator.transform, Y[:rows]) for estimator in [learner, *coders] for rows in (1, 600)]
    calls += [partial(learner.reconstruct, Y[:600]), partial(learner.score, Y[:600])]
    for call, results in zip(calls, together(*calls), strict=True):
        for result in results:
            np.testing.assert_array_equal(result, call())


def test_threads_train_stop_and_write_at_once(Y, tmp_path_factory):
    def learner(**more):
        return cksvd.DictionaryLearning(30, sparsity=3, n_jobs=2, random_state=0, **{"max_iter": 3} | more)

    def fit():
        return learner(callback=lambda progress: None, holdout_share=0.1).fit(Y[:900]).components_

    def stream():
        return learner().partial_fit(Y[:500]).partial_fit(Y[500:900]).components_

    def stop():
        with pytest.raises(ZeroDivisionError):
            learner(max_iter=10**9, callback=lambda progress: 1 / 0).fit(Y[:900])

    def write():
        folder = folders.pop()
        cksvd.write_shards(Y, folder / "shards", rows_per_shard=1000)
        learner(preset="ksvd", max_iter=1).fit(Y[:600]).save(folder / "model.h5")
        return cksvd.load(folder / "model.h5").components_

    folders = [tmp_path_factory.mktemp("written") for _ in range(4)]
    calls = fit, stream, stop, write
    for call, results in zip(calls, together(*calls), strict=True):
        alone = call()
        for result in results:
            np.testing.assert_array_equal(result, alone)
