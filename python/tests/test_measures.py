import numpy as np
import pytest
from sklearn.model_selection import GridSearchCV
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import FunctionTransformer

import cksvd
from cksvd import decomposition


def test_compare_sees_through_signs_norms_and_order(D):
    other = -3 * D[::-1]
    other[0] = D[0]  # the last atom loses its partner, and gets the copy that is left
    expected = np.ones(30)
    expected[-1] = abs(D[-1] @ D[0])
    np.testing.assert_allclose(cksvd.compare(D, other), expected)
    np.testing.assert_allclose(cksvd.compare(D, D.astype("f4"), cksvd.SparseCoder(other)), expected, rtol=1e-6)
    assert list(cksvd.compare(D, D[:29]) > 0) == [True] * 29 + [False]


def test_compare_takes_learners_and_files(Y, D, tmp_path):
    learner = cksvd.DictionaryLearning(30, sparsity=3, random_state=0).fit(Y)
    learner.save(tmp_path / "model.h5")
    assert cksvd.compare(D, learner, tmp_path / "model.h5").min() > 0.99


def test_compare_refuses_what_has_no_answer(D):
    with pytest.raises(ValueError, match="dim 20 .* dim 19"):
        cksvd.compare(D, D[:, 1:])
    with pytest.raises(ValueError, match="NaN"):
        cksvd.compare(D, D * np.nan)
    with pytest.raises(ValueError, match="not fitted"):
        cksvd.compare(D, cksvd.DictionaryLearning(3))


def test_a_search_by_hidden_score_finds_the_planted_size(Y):
    noisy = Y + 0.08 * np.random.default_rng(0).normal(size=Y.shape)
    grid = {"n_components": [15, 30, 90], "sparsity": [1, 3, 8]}
    learner = cksvd.DictionaryLearning(max_iter=60, random_state=0)
    search = GridSearchCV(learner, grid, scoring=cksvd.hidden_score, cv=2, refit=False).fit(noisy)
    assert search.best_params_ == {"n_components": 30, "sparsity": 3}


def test_hidden_score_is_the_error_of_a_prediction():
    # Each cell is predicted as the other one, since the atom says that they are equal.
    coder, Y = cksvd.SparseCoder([[1.0, 1.0]], sparsity=1), np.array([[1.0, 4.0], [2.0, -2.0]])
    assert cksvd.hidden_score(coder, Y) == pytest.approx(-np.sqrt((9 + 16) / 2))
    doubled = make_pipeline(FunctionTransformer(lambda Y: 2 * Y), coder).fit(Y)
    assert cksvd.hidden_score(doubled, Y) == pytest.approx(-np.sqrt(50))
    with pytest.raises(ValueError, match="NaN"):
        cksvd.hidden_score(coder, Y * [1, np.nan])
    with pytest.raises(TypeError, match="in memory"):
        cksvd.hidden_score(coder, "shards/")
    with pytest.raises(TypeError, match="FunctionTransformer"):
        cksvd.hidden_score(FunctionTransformer(), Y)


@pytest.mark.parametrize(
    ("algorithm", "errors"),
    [("omp", [3, 3, 4, 4]), ("lars", [3, 3, 4, 4]), ("lasso_cd", [2.5, 3.5, 3.5, 3.5])],
)
def test_hidden_score_codes_as_the_classes_of_decomposition_do(algorithm, errors):
    # The lasso predicts a cell as the other one less alpha. An atom that is zero changes nothing.
    coder = decomposition.SparseCoder(
        np.array([[1.0, 1.0], [0, 0]]), transform_algorithm=algorithm, transform_alpha=0.5
    )
    Y = np.array([[1.0, 4.0], [2.0, -2.0]])
    assert cksvd.hidden_score(coder, Y) == pytest.approx(-np.sqrt(np.mean(np.square(errors))))
    with pytest.raises(ValueError, match="threshold"):
        cksvd.hidden_score(coder.set_params(transform_algorithm="threshold"), Y)


def test_both_measures_take_the_learners_of_decomposition(Y, D):
    learner = decomposition.DictionaryLearning(30, dict_init=D, max_iter=1, alpha=0.01, transform_n_nonzero_coefs=3)
    for measure in (lambda: cksvd.hidden_score(learner, Y), lambda: cksvd.compare(D, learner)):
        with pytest.raises(ValueError, match="not fitted"):
            measure()
    own = cksvd.SparseCoder(learner.fit(Y).components_, sparsity=3)
    assert cksvd.hidden_score(learner, Y) == cksvd.hidden_score(own, Y)
    assert cksvd.compare(learner, decomposition.SparseCoder(D)).min() > 0.99
