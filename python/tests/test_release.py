"""What release 1105686 wrote must go on working. cmd/cksvd-run/testdata/1105686/README.md says how it was made."""

import pickle
from pathlib import Path

import h5py
import numpy as np
from scipy.sparse import csr_matrix

import cksvd

HERE = Path(__file__).parent
RELEASE = HERE.parents[1] / "cmd" / "cksvd-run" / "testdata" / "1105686"


def test_a_pickled_estimator_codes_saves_and_learns_on(tmp_path):
    kept = pickle.loads((HERE / "testdata" / "1105686.pickle").read_bytes())
    learner, Y = kept["estimator"], np.load(RELEASE / "y.npy")
    np.testing.assert_allclose(learner.transform(kept["samples"]), kept["codes"], atol=1e-9)
    learner.save(tmp_path / "model.h5")
    np.testing.assert_allclose(cksvd.load(tmp_path / "model.h5").transform(kept["samples"]), kept["codes"], atol=1e-9)
    error, iterations = -learner.score(Y), learner.n_iter_
    learner.partial_fit(Y)
    assert learner.n_iter_ > iterations
    assert -learner.score(Y) < 1.1 * error


def test_a_model_gives_the_codes_that_it_gave():
    with h5py.File(RELEASE / "codes.h5") as f:
        X = csr_matrix((f["X/data"][:], f["X/indices"][:], f["X/indptr"][:]), shape=f["X"].attrs["shape"])
    codes = cksvd.load(RELEASE / "centred.h5").transform(np.load(RELEASE / "y.npy"))
    np.testing.assert_allclose(codes, X[: len(codes)].toarray(), atol=1e-3)
