import tracemalloc
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy.sparse import csr_matrix
from sklearn.decomposition import sparse_encode
from sklearn.linear_model import ElasticNet

from cksvd import DictionaryLearning, EngineWarning, SparseCoder


@pytest.mark.parametrize(
    ("ours", "theirs"),
    [
        ({"sparsity": 3}, {"algorithm": "omp", "n_nonzero_coefs": 3}),
        ({}, {"algorithm": "omp"}),
        ({"alpha": 0.1}, {"algorithm": "lasso_lars", "alpha": 0.1}),
        ({"alpha": 0.1, "coder": "lasso", "solver": "sweeps"}, {"algorithm": "lasso_lars", "alpha": 0.1}),
    ],
)
def test_codes_are_those_of_scikit_learn(Y, D, ours, theirs):
    expected = sparse_encode(Y[:100].copy(), D.copy(), **theirs)
    assert_allclose(SparseCoder(D, **ours).transform(Y[:100]), expected, atol=1e-6)


@pytest.mark.parametrize("dtype", [np.float32, np.float64])
@pytest.mark.parametrize("limits", [{"sparsity": 3}, {"alpha": 0.05}, {"alpha": 1e6}, {"max_error": 0.3}])
@pytest.mark.filterwarnings("ignore:every code is empty")
def test_sparse_output_equals_dense(Y, D, dtype, limits):
    coder = SparseCoder(D, n_jobs=3, **limits)
    dense, sparse = coder.transform(Y.astype(dtype)), coder.transform(Y.astype(dtype), sparse_output=True)
    assert isinstance(sparse, csr_matrix) and sparse.has_canonical_format and sparse.dtype == dense.dtype == dtype
    sparse.check_format()
    assert_array_equal(sparse.toarray(), dense)
    assert_array_equal(coder.set_params(sparse_output=True, n_jobs=1).transform(Y.astype(dtype)).toarray(), dense)
    assert_array_equal(coder.transform(Y[:1].astype(dtype)).toarray(), dense[:1])
    assert_allclose(coder.inverse_transform(sparse), dense @ D, atol=1e-5)


@pytest.mark.parametrize(
    ("limits", "message"), [({"alpha": 1e6}, "lower alpha"), ({"alpha": 0.1, "sparsity": 2}, "sparsity is ignored")]
)
def test_settings_without_effect_are_warned_of(Y, D, limits, message):
    with pytest.warns(EngineWarning, match=message):
        assert isinstance(SparseCoder(D, **limits).fit_transform(Y, sparse_output=True), csr_matrix)


def test_max_error_bounds_each_residual(Y, D):
    assert 0.2 < np.linalg.norm(Y - SparseCoder(D, max_error=0.3).reconstruct(Y), axis=1).max() <= 0.3


def test_each_call_has_its_own_budget(Y, D):
    coder = SparseCoder(D, mean_sparsity=2)
    for scale in 1, 100:
        assert np.count_nonzero(coder.transform(scale * Y)) / len(Y) == pytest.approx(2, rel=0.02)


def test_reconstruct_and_score_with_centering(Y, D):
    coder, shifted = SparseCoder(D - D.mean(axis=1, keepdims=True), sparsity=3, center=True), Y + 50
    rmse = np.sqrt(np.mean((coder.reconstruct(shifted) - shifted) ** 2))
    assert rmse < 0.05 and coder.score(shifted) == pytest.approx(-rmse)


def test_positive_elastic_net_is_that_of_scikit_learn(Y, D):
    net = ElasticNet(alpha=0.4 / 20, l1_ratio=0.25, positive=True, fit_intercept=False, tol=1e-12, max_iter=10**5)
    codes = SparseCoder(D, alpha=0.1, lambda2=0.3, positive_code=True).transform(Y[:20])
    assert_allclose(codes, net.fit(D.T.copy(), Y[:20].T.copy()).coef_, atol=1e-6)


@pytest.mark.parametrize("limits", [{"sparsity": 3}, {"coder": "ormp", "sparsity": 3}, {"alpha": 0.05}])
def test_a_masked_sample_is_coded_on_its_own_cells(Y, D, limits):
    holes = np.random.default_rng(0).random((20, 20)) < 0.2
    masked, coder = np.ma.masked_array(Y[:20], holes), SparseCoder(D, missing="mask", **limits)
    for y, hole, code in zip(Y, holes, coder.transform(masked)):
        assert_allclose(code, SparseCoder(D[:, ~hole], **limits).transform([y[~hole]])[0], atol=1e-6)
    rebuilt = coder.reconstruct(masked.filled(np.nan))
    assert np.median(np.abs(rebuilt - Y[:20])[holes]) < 0.05
    assert coder.score(masked) == pytest.approx(-np.sqrt(np.mean((rebuilt - masked) ** 2)))


def test_a_skipped_sample_has_an_empty_code(Y, D):
    Y = Y[:3].copy()
    Y[1, 5] = np.nan
    assert [*np.count_nonzero(SparseCoder(D, sparsity=3, missing="skip").transform(Y), axis=1)] == [3, 0, 3]


def test_a_dictionary_that_is_changed_in_place_is_noticed(Y, D):
    coder = SparseCoder(D.copy(), sparsity=3)
    before = coder.transform(Y[:1])
    coder.dictionary *= 2
    assert_allclose(coder.transform(Y[:1]), before / 2)


def test_threads_may_share_an_estimator(Y, D):
    coder = SparseCoder(D, sparsity=3)
    with ThreadPoolExecutor(4) as pool:
        parts = list(pool.map(coder.transform, np.split(Y, 300) + np.split(Y, 10)))
    assert_allclose(np.concatenate(parts), np.tile(coder.transform(Y), (2, 1)), atol=1e-12)


@pytest.mark.parametrize("dtype", [np.float32, np.float64])
@pytest.mark.parametrize("mapped", [False, True])
def test_samples_are_used_in_place(D, dtype, mapped, tmp_path):
    Y = np.random.default_rng(0).normal(size=(50_000, 20)).astype(dtype)
    if mapped:
        np.save(tmp_path / "Y.npy", Y)
        Y = np.load(tmp_path / "Y.npy", mmap_mode="r")
    tracemalloc.start()
    DictionaryLearning(4, max_iter=2, center=True).fit(Y).score(Y)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < Y.nbytes / 10


def unaligned(Y):
    return np.frombuffer(b"\0" + Y.tobytes(), offset=1).reshape(Y.shape)


@pytest.mark.parametrize(
    "form",
    [
        np.asfortranarray,
        np.ndarray.tolist,
        np.ma.masked_array,
        pd.DataFrame,
        unaligned,
        lambda Y: np.repeat(Y, 2, axis=1)[:, ::2],
        *(lambda Y, dtype=dtype: Y.astype(dtype) for dtype in (">f8", ">f4", "f2", "i1", "i8", "O")),
    ],
)
def test_other_forms_are_converted(Y, D, form):
    Y = np.round(10 * Y[:50])
    codes = SparseCoder(form(np.round(10 * D)), sparsity=3).transform(form(Y))
    assert_allclose(codes, SparseCoder(np.round(10 * D), sparsity=3).transform(Y), rtol=1e-4)


@pytest.mark.parametrize(("value", "name"), [(np.nan, "NaN"), (np.inf, "Inf")])
def test_bad_cells_are_named(Y, D, value, name):
    Y = Y.copy()
    Y[2500, 7] = value
    with pytest.raises(ValueError, match=f"{name} at sample 2500, feature 7"):
        SparseCoder(D).transform(Y)


def test_what_lies_under_a_mask_is_not_used(Y, D):
    with pytest.raises(ValueError, match="NaN at sample"):
        SparseCoder(D).transform(np.ma.masked_greater(Y, 1))


@pytest.mark.parametrize(
    ("parameters", "message"),
    [
        ({"sparsity": 0}, "sparsity must be"),
        ({"sparsity": 2.5}, "sparsity must be"),
        ({"alpha": float("nan")}, "alpha must be"),
        ({"alpha": 0.1, "coder": "omp"}, "alpha is for the coder lasso"),
        ({"coder": "lasso"}, "give alpha"),
        ({"coder": "threshold"}, "is none of"),
        ({"center": "no"}, "center must be True or False"),
        ({"n_jobs": 0}, "n_jobs must be"),
        ({"dictionary": np.zeros((3, 20))}, "atom 0 .* is zero"),
        ({"dictionary": np.ones((20, 3))}, "Atoms must be the dictionary's rows"),
    ],
)
@pytest.mark.parametrize("method", ["fit", "transform"])
def test_bad_parameters_are_named(Y, D, parameters, message, method):
    with pytest.raises(ValueError, match=message):
        getattr(SparseCoder(**{"dictionary": D} | parameters), method)(Y)


def test_results_are_freed(Y, D):
    def resident():
        with open("/proc/self/statm") as f:
            return 4096 * int(f.read().split()[1])

    coder, Y = SparseCoder(D, sparsity=10, sparse_output=True, n_jobs=1), np.tile(Y, (4, 1))
    size = coder.transform(Y).data.nbytes
    before = resident()
    for _ in range(30):
        coder.transform(Y)
    assert resident() - before < 15 * size
