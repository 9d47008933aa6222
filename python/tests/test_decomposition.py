import inspect
import pickle
import re
from pathlib import Path

import numpy as np
import pytest
import sklearn
from numpy.testing import assert_allclose, assert_array_equal
from sklearn import decomposition as theirs
from sklearn.utils.estimator_checks import parametrize_with_checks

from cksvd import SparseCoder
from cksvd import decomposition as ours

pytestmark = pytest.mark.filterwarnings("error::cksvd.EngineWarning")

LEARNERS = ours.DictionaryLearning, ours.MiniBatchDictionaryLearning

# Those of scikit-learn's tests that say nothing of us, and the private detail that each is about.
PRIVATE = {
    "test_minibatch_dictionary_learning_dtype_match": "the types of _A and _B, the sums of its solver",
    "test_max_iter": "that its coordinate descent warns if cut short; our lasso is always solved",
    "test_dict_learning_online_partial_fit": "that its fit, unshuffled, takes the very steps of partial_fit",
    "test_update_dict": "the function _update_dict; it passes without calling us",
}


def cost(Y, D, alpha):
    X = ours.sparse_encode(Y, D, alpha=alpha)
    return np.sum((Y - X @ D) ** 2) / 2 + alpha * np.abs(X).sum()


def test_scikit_learns_own_tests_pass(fresh_python):
    report = fresh_python(
        f"""
        import sys, pytest
        sys.path.insert(0, {str(Path(__file__).parent)!r})
        pytest.main("-p substitute -p no:cacheprovider -rA --tb=line --pyargs".split()
                    + ["sklearn.decomposition.tests.test_dict_learning"])
        """,
        COLUMNS="400",
    ).stdout
    cases = re.findall(r"^(PASSED|FAILED|ERROR) \S*::(\w+)(.*)", report, re.MULTILINE)
    assert [(name, why) for outcome, name, why in cases if outcome != "PASSED" and name not in PRIVATE] == []
    assert sum(name not in PRIVATE for _, name, _ in cases) >= 150, report
    # What these check before they reach the private sums must hold.
    assert all("no attribute '_A'" in why for _, name, why in cases if "minibatch" in name and name in PRIVATE)


# As in scikit-learn, fit_transform gives the lasso's codes, which the checks compare with those of transform.
@parametrize_with_checks([learner(max_iter=5, transform_algorithm="lasso_lars") for learner in LEARNERS])
def test_the_rules_for_estimators(estimator, check):
    check(estimator)


@pytest.mark.parametrize("name", ours.__all__)
def test_the_signatures_are_theirs(name):
    def parameters(module):
        return [(p.name, p.kind, p.default) for p in inspect.signature(getattr(module, name)).parameters.values()]

    assert parameters(ours) == parameters(theirs)


@pytest.mark.parametrize("lengths", ["unit", "unequal", "one zero"])
@pytest.mark.parametrize(
    "settings",
    [
        {},
        {"transform_n_nonzero_coefs": 4, "split_sign": True},
        {"transform_algorithm": "lasso_lars", "transform_alpha": 0.1},
        {"transform_algorithm": "lasso_cd", "transform_alpha": 0.1, "positive_code": True},
        {"transform_algorithm": "threshold"},
        {"transform_algorithm": "threshold", "transform_alpha": 0.2, "positive_code": True},
    ],
)
def test_the_same_call_gives_the_same_codes(Y, D, lengths, settings):
    D = D * {"unit": 1, "unequal": np.linspace(0.7, 1.4, 30)[:, None], "one zero": np.arange(30)[:, None] != 4}[lengths]
    got, wanted = (module.SparseCoder(D, **settings).transform(Y[:40]) for module in (ours, theirs))
    assert wanted.any()
    assert_allclose(got, wanted, atol=1e-5)


@pytest.mark.parametrize("dtype", ["f4", "f8"])
@pytest.mark.parametrize("algorithm", ["omp", "lasso_lars"])
def test_a_few_samples_get_the_codes_that_they_have_among_many(dtype, algorithm):
    random = np.random.default_rng(0)
    D = random.normal(size=(300, 500)).cumsum(axis=1)  # much alike
    D /= np.linalg.norm(D, axis=1, keepdims=True)
    Y = random.normal(size=(40, 500)).cumsum(axis=1).astype(dtype)
    settings = {"algorithm": algorithm, "n_nonzero_coefs": 12, "alpha": 30}
    few = [ours.sparse_encode(y[None], D, **settings)[0] for y in Y[:4]]
    assert few[0].dtype == dtype
    assert_array_equal(few, ours.sparse_encode(Y, D, **settings)[:4])
    wanted = theirs.sparse_encode(Y[:4].astype("f8"), D, **settings)
    assert_allclose(few @ D, wanted @ D, atol=1e-2 if dtype == "f4" else 1e-5)


def test_atoms_may_change_in_place_between_calls(Y, D):
    D = D.copy()
    wanted = theirs.sparse_encode(Y[:2], D, alpha=0.1)
    for k in np.abs(wanted).sum(axis=0).argsort()[-4:]:
        D[k], wanted[:, k] = -D[k], -wanted[:, k]
        for _ in range(3):
            assert_allclose(ours.sparse_encode(Y[:2], D, alpha=0.1), wanted, atol=1e-5)


def test_one_sample_takes_no_more_atoms_than_it_needs():
    D = np.random.default_rng(0).normal(size=(300, 500))
    D /= np.linalg.norm(D, axis=1, keepdims=True)
    D[0], D[1] = 0, D[2]
    X = np.zeros((2, 300))
    X[1, [7, 70]] = 3, -2
    assert_allclose(ours.sparse_encode(X @ D, D, algorithm="omp", n_nonzero_coefs=12), X)


@pytest.mark.filterwarnings("error")
def test_infinity_is_refused_without_a_warning(Y, D):
    with pytest.raises(ValueError, match="Input X contains infinity"):
        ours.SparseCoder(D).transform(np.sign(Y) * np.inf)


@pytest.mark.filterwarnings("ignore::sklearn.exceptions.ConvergenceWarning")
@pytest.mark.parametrize(("atoms", "steps"), [(30, 3), (30, 15), (30, 26), (8, 15), (1, 1)])
@pytest.mark.parametrize("kind", ["unequal", "twins", "ties", "exact"])
def test_lars_gives_their_codes(atoms, steps, kind):
    random = np.random.default_rng(atoms + steps)
    D, Y = random.normal(size=(atoms, 20)).cumsum(axis=1), random.normal(size=(30, 20))
    if kind == "twins":
        D[0] = D[-1]
    elif kind == "ties":
        D, Y = np.eye(20)[:atoms], Y.round()
    elif kind == "exact":
        Y = Y[:, :1] * D[0] + Y[:, 1:2] * D[-1]
    Y[0] = 0
    got, wanted = (module.sparse_encode(Y, D, algorithm="lars", n_nonzero_coefs=steps) for module in (ours, theirs))
    assert_allclose(got, wanted, rtol=1e-6, atol=1e-8)


@pytest.mark.parametrize("dtype", ["f4", "f8"])
def test_lars_leaves_no_ordinary_sample_to_them(dtype, monkeypatch):
    random = np.random.default_rng(0)
    D, Y = (random.normal(size=(rows, 20)).cumsum(axis=1).astype(dtype) for rows in (30, 40))
    wanted = theirs.sparse_encode(Y.astype("f8"), D.astype("f8"), algorithm="lars", n_nonzero_coefs=15)
    assert (np.count_nonzero(wanted, axis=1) < 15).any()  # coefficients crossed zero
    monkeypatch.delattr("cksvd._encoding.Lars")
    assert_allclose(ours.sparse_encode(Y, D, algorithm="lars", n_nonzero_coefs=15), wanted, rtol=1e-6, atol=1e-8)


def test_their_lars_can_fit_worse_than_no_atom_and_the_engines_cannot():
    random = np.random.default_rng(0)
    D, Y = random.normal(size=(256, 64)).cumsum(axis=1), random.normal(size=(30, 64)).cumsum(axis=1)
    D /= np.linalg.norm(D, axis=1, keepdims=True)
    X, engines = (
        ours.sparse_encode(Y, D, algorithm="lars", n_nonzero_coefs=30),
        SparseCoder(D, coder="lars", sparsity=30),
    )
    assert (np.linalg.norm(Y - X @ D, axis=1) > np.linalg.norm(Y, axis=1)).any()
    assert (np.linalg.norm(Y - engines.reconstruct(Y), axis=1) < np.linalg.norm(Y, axis=1)).all()


def test_no_penalty_is_least_squares(Y, D):
    assert_allclose(ours.sparse_encode(Y[:20], D[:10], alpha=0), Y[:20] @ np.linalg.pinv(D[:10]), atol=1e-9)


@pytest.mark.filterwarnings("ignore::sklearn.exceptions.ConvergenceWarning")
@pytest.mark.parametrize("learner", LEARNERS)
def test_the_dictionary_is_as_good(Y, learner):
    settings = {"n_components": 30, "alpha": 0.2, "max_iter": 10, "fit_algorithm": "cd", "random_state": 0}
    got, wanted = (kind(**settings).fit(Y[:400]).components_ for kind in (learner, getattr(theirs, learner.__name__)))
    assert cost(Y[:400], got, 0.2) <= cost(Y[:400], wanted, 0.2)


@pytest.mark.filterwarnings("ignore::sklearn.exceptions.ConvergenceWarning")
@pytest.mark.parametrize("seed", range(8))
def test_a_few_samples_end_in_no_worse_a_minimum(seed):
    Y = np.random.default_rng(seed).normal(size=(10, 8))
    got, wanted = (module.DictionaryLearning(5, random_state=seed).fit(Y).error_[-1] for module in (ours, theirs))
    assert got <= wanted * (1 + 1e-3)


def test_the_costs_fall_until_tol_and_end_at_that_of_the_result(Y):
    heard = []
    X, D, costs, n = ours.dict_learning(Y[:300], 30, alpha=0.2, tol=1e-6, callback=heard.append, return_n_iter=True)
    assert n == len(costs) < 100 and [news["cost"] for news in heard] == costs
    assert (np.diff(costs) <= 0).all() and costs[-2] - costs[-1] <= 1e-6 * costs[-1]
    assert_allclose(np.sum((Y[:300] - X @ D) ** 2) / 2 + 0.2 * np.abs(X).sum(), costs[-1], rtol=1e-5)


def test_partial_fit_learns_and_goes_on_after_a_pickle(Y, D):
    learner = ours.MiniBatchDictionaryLearning(30, alpha=0.2, random_state=0)
    for batch in np.array_split(np.vstack([Y, Y]).astype("f4"), 24):
        learner = pickle.loads(pickle.dumps(learner.partial_fit(batch)))
    assert learner.n_steps_ == 24 and learner.components_.dtype == "f4"
    assert cost(Y, learner.components_, 0.2) < 1.1 * cost(Y, D, 0.2)
    learner.components_ = D.astype("f4")
    assert_allclose(learner.partial_fit(Y[:10]).components_, D, atol=0.05)


def test_partial_fit_heeds_a_change_of_positivity(Y):
    learner = ours.MiniBatchDictionaryLearning(6, alpha=0.2, random_state=0).partial_fit(Y[:300])
    assert learner.components_.min() < 0
    assert learner.set_params(positive_dict=True).partial_fit(Y[:300]).components_.min() >= 0
    assert learner.set_params(positive_dict=False).partial_fit(Y[:300]).components_.min() < 0


@pytest.mark.parametrize("learner", LEARNERS)
@pytest.mark.parametrize("scale", [0, 1e-3])
def test_samples_too_faint_for_alpha_give_atoms_and_empty_codes(Y, learner, scale):
    fitted = learner(5, transform_algorithm="lasso_lars").fit(scale * Y[:100])
    assert_allclose(np.linalg.norm(fitted.components_, axis=1), 1)
    assert not fitted.transform(scale * Y[:100]).any()


@pytest.mark.parametrize("learner", LEARNERS)
def test_dict_init_is_cut_or_filled_and_left_alone(Y, D, learner):
    for atoms in 20, 40:
        assert_array_equal(learner(atoms, dict_init=D, max_iter=0).fit(Y).components_[:30], D[:atoms])
    refined = learner(30, alpha=0.2, dict_init=D, max_iter=2, random_state=0).fit(Y).components_
    assert np.einsum("ij,ij->i", refined, D).min() > 0.99


def test_data_frames_come_out_if_asked(Y):
    with sklearn.config_context(transform_output="pandas"):
        learner = ours.DictionaryLearning(3, alpha=0.2, max_iter=2)
        for codes in learner.fit_transform(Y[:50]), learner.transform(Y[:50]):
            assert list(codes) == [f"dictionarylearning{k}" for k in range(3)]
        assert isinstance(ours.sparse_encode(Y[:50], learner.components_), np.ndarray)


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda Y, D: ours.sparse_encode(Y, D, algorithm="ormp"), "algorithm"),
        (lambda Y, D: ours.sparse_encode(Y, D, alpha=-1), "alpha"),
        (lambda Y, D: ours.sparse_encode(Y, D.T), "features"),
        (lambda Y, D: ours.SparseCoder(D, transform_algorithm="threshold").transform(Y * np.nan), "NaN"),
        (lambda Y, D: ours.DictionaryLearning(0).fit(Y), "n_components"),
        (lambda Y, D: ours.DictionaryLearning(dict_init=D.T).fit(Y), "dict_init has 30 features"),
    ],
)
def test_bad_input_is_named(Y, D, call, message):
    with pytest.raises(ValueError, match=message):
        call(Y, D)
