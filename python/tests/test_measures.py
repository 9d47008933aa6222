import numpy as np
import pytest

import cksvd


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
