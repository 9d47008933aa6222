import h5py
import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy.sparse import csr_matrix
from test_images import noisy

import cksvd
from cksvd import DictionaryLearning, SparseCoder

pytestmark = pytest.mark.filterwarnings("ignore::cksvd.EngineWarning")


def codes_in(path):
    with h5py.File(path) as file:
        X = file["X"]
        return csr_matrix((X["data"][:], X["indices"][:], X["indptr"][:]), shape=X.attrs["shape"]).toarray()


@pytest.fixture
def photos(tmp_path):
    (tmp_path / "photos").mkdir()
    for name, shape in ("a", (30, 40)), ("b", (25, 33)):
        np.save(tmp_path / "photos" / name, noisy(shape, "u1"))
    return tmp_path / "photos"


@pytest.mark.parametrize("settings", [{}, {"n_components": 30, "sparsity": 3}, {"patch_shape": (4, 5), "init": "dct"}])
def test_shards_give_what_their_samples_do(Y, tmp_path, settings):
    cksvd.write_shards(Y := Y.astype("f4"), tmp_path / "shards", rows_per_shard=1100)
    wanted = DictionaryLearning(max_iter=5, random_state=0, **settings).fit(Y)
    for path in tmp_path / "shards", f"{tmp_path}/shards/*.h5", sorted((tmp_path / "shards").glob("*.h5")):
        learner = DictionaryLearning(max_iter=5, random_state=0, **settings).fit(path)
        assert_array_equal(learner.components_, wanted.components_)
        assert_array_equal(learner.transform(path), wanted.transform(Y), strict=True)
        assert_array_equal(learner.transform(path, sparse_output=True).toarray(), wanted.transform(Y))
        assert learner.score(path) == pytest.approx(wanted.score(Y))


def test_keywords_say_how_files_are_read(Y, D, tmp_path):
    with h5py.File(tmp_path / "run.h5", "w") as file:
        file["a"], file["b"] = Y.T, np.zeros((5, 5))
    coder = SparseCoder(D, sparsity=3)
    assert_allclose(coder.fit_transform(tmp_path / "run.h5", dataset="/a", transpose=True), coder.transform(Y))
    with pytest.raises(TypeError, match="transpose is no argument for an array"):
        coder.transform(Y, transpose=True)
    with pytest.raises(ValueError, match="no parameter transposed"):
        coder.transform(tmp_path / "run.h5", transposed=True)
    with pytest.raises((ValueError, OSError), match="nowhere"):
        coder.transform(tmp_path / "nowhere")


def test_a_coder_without_a_dictionary_counts_the_files_features(Y, tmp_path):
    np.save(tmp_path / "Y.npy", Y := Y.astype("f4"))
    assert_allclose(SparseCoder().transform(tmp_path / "Y.npy"), SparseCoder().transform(Y), rtol=1e-6)


def test_a_generator_of_paths_is_read_in_its_own_order(Y, D, tmp_path):
    np.save(tmp_path / "b.npy", Y[:40])
    np.save(tmp_path / "a.npy", Y[40:100])
    coder = cksvd.SparseCoder(D, sparsity=3)
    paths = (tmp_path / name for name in ("b.npy", "a.npy"))
    assert np.array_equal(coder.fit_transform(paths), coder.transform(Y[:100]))
    assert coder.score(tmp_path.glob("b*")) == pytest.approx(coder.score(Y[:40]))
    with pytest.raises(ValueError, match="used it up"):
        coder.transform(paths)
    with pytest.raises(TypeError, match="partial_fit"):
        cksvd.DictionaryLearning(3).fit(iter([Y]))


def test_methods_that_take_no_path_say_so(D, tmp_path):
    for method in SparseCoder(D).reconstruct, DictionaryLearning().partial_fit:
        with pytest.raises(ValueError, match="must be an array here, but is the path"):
            method(tmp_path / "Y.npy")


def test_images_give_the_commands_results(command, photos, tmp_path):
    command("train photos --size 4,6 --atoms 20 --sparsity 2 --iters 5 --seed 7 --out model.h5")
    command("encode photos --dict model.h5 --stride 3 --out codes.h5")
    learner = DictionaryLearning(20, max_iter=5, random_state=7).fit(photos, size=(4, 6))
    assert_array_equal(learner.components_, cksvd.load(tmp_path / "model.h5").components_)
    assert_array_equal(learner.transform(photos, stride=3), codes_in(tmp_path / "codes.h5"))
    assert learner.score(photos, stride=3) == -command("score photos --dict model.h5 --stride 3")["rmse"]
    both = DictionaryLearning(20, max_iter=5, random_state=7).fit_transform(photos, size=(4, 6))
    assert_array_equal(both, learner.transform(photos, stride=1))


def test_a_broken_image_is_named_and_passed_over(photos):
    (photos / "c.png").write_bytes(b"\x89PNG\r\n\x1a\nbroken")
    with pytest.warns(cksvd.EngineWarning) as caught:
        learner = DictionaryLearning(20, max_iter=5).fit(photos, size=4)
    assert learner.components_.shape == (20, 16)
    assert all(text in " ".join(str(w.message) for w in caught) for text in ("c.png", "1 image could not be used"))


def test_save_does_not_replace_the_samples(Y, tmp_path):
    with h5py.File(tmp_path / "samples.h5", "w") as file:
        file["Y"] = Y
    with pytest.raises(ValueError, match="samples.h5"):
        DictionaryLearning(max_iter=2).fit(tmp_path / "samples.h5").save(tmp_path / "samples.h5")
