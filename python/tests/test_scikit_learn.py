import pickle

import numpy as np
import pytest
import sklearn
from sklearn.base import clone
from sklearn.datasets import load_digits
from sklearn.exceptions import NotFittedError
from sklearn.linear_model import RidgeClassifier
from sklearn.model_selection import GridSearchCV
from sklearn.pipeline import make_pipeline
from sklearn.utils import estimator_checks

from cksvd import DictionaryLearning, SparseCoder

pytestmark = pytest.mark.filterwarnings("ignore::cksvd.EngineWarning", "ignore::sklearn.exceptions.SkipTestWarning")
current = pytest.mark.skipif(not hasattr(estimator_checks, "estimator_checks_generator"), reason=sklearn.__version__)


@pytest.mark.parametrize(
    "estimator",
    [
        DictionaryLearning(),
        DictionaryLearning(3, alpha=0.1, max_iter=5, center=True),
        DictionaryLearning(3, sparsity=2, max_iter=3, preset="ksvd"),
        SparseCoder(),
        SparseCoder(coder="lasso", alpha=0.1),
    ],
    ids=repr,
)
def test_check_estimator(estimator):
    estimator_checks.check_estimator(estimator)


@current
def test_checks_with_a_given_dictionary():
    """The checks' samples differ in their features, so each check gets the first dictionary that fits them."""
    rng = np.random.default_rng(0)
    coders = [SparseCoder(rng.normal(size=(7, features)), sparsity=2) for features in (1, 2, 3, 4, 5, 10)]
    for _, check in estimator_checks.estimator_checks_generator(coders[0]):
        failures = []
        for coder in coders:
            try:
                check(clone(coder))
                break
            except estimator_checks.SkipTest:
                break
            except (ValueError, AssertionError) as error:
                failures.append(error)
        assert len(failures) < len(coders), (check, failures)


@pytest.mark.parametrize("estimator", [DictionaryLearning(max_iter=3), SparseCoder()], ids=repr)
@pytest.mark.parametrize(
    "check",
    [
        "check_dataframe_column_names_consistency",
        "check_set_output_transform",
        "check_set_output_transform_pandas",
        "check_transformer_get_feature_names_out",
        "check_transformer_get_feature_names_out_pandas",
    ],
)
@pytest.mark.filterwarnings("ignore:X .* feature names")
def test_feature_names(estimator, check):
    getattr(estimator_checks, check)(type(estimator).__name__, estimator)


def test_grid_search_in_worker_processes_equals_that_in_one():
    X, y = load_digits(return_X_y=True)
    pipeline = make_pipeline(DictionaryLearning(40, max_iter=10, sparse_output=True, random_state=0), RidgeClassifier())
    grid = {"dictionarylearning__sparsity": [1, 4]}
    here, there = (GridSearchCV(pipeline, grid, cv=2, n_jobs=n, error_score="raise").fit(X, y) for n in (1, 2))
    np.testing.assert_array_equal(here.cv_results_["mean_test_score"], there.cv_results_["mean_test_score"])
    assert there.best_score_ > 0.7


def test_grid_search_needs_no_scorer(Y):
    learner = DictionaryLearning(sparsity=3, max_iter=30, random_state=0)
    assert GridSearchCV(learner, {"n_components": [2, 30]}, cv=2).fit(Y).best_params_ == {"n_components": 30}


def test_pickle_keeps_the_codes_and_the_model(Y, tmp_path):
    learner = DictionaryLearning(30, sparsity=3, max_iter=5, random_state=0).fit(Y)
    copy = pickle.loads(pickle.dumps(learner))
    np.testing.assert_array_equal(copy.transform(Y), learner.transform(Y))
    copy.save(tmp_path / "model.h5")


@pytest.mark.parametrize("method", ["transform", "inverse_transform", "reconstruct", "score", "save"])
def test_not_fitted(Y, method):
    with pytest.raises(NotFittedError):
        getattr(DictionaryLearning(), method)(Y)
