import copy
import math
import warnings

import numpy as np
import pytest
from numpy.lib.stride_tricks import sliding_window_view
from numpy.testing import assert_allclose, assert_array_equal
from test_state import stored

import cksvd
from cksvd import _recycling


def picture(shape):
    """Steps and a wave, from 40 to 200."""
    places = np.indices(shape)
    return 100 + 60 * np.sin(places.sum(axis=0) / 5) + 40 * (places[0] > shape[0] / 2)


def noisy(shape, dtype):
    return (picture(shape) + np.random.default_rng(0).normal(0, 8, shape)).astype(dtype)


@pytest.mark.parametrize(
    ("shape", "dtype", "settings", "flags"),
    [
        ((40, 48), "f8", {}, ""),
        ((40, 48), "f4", {"sigma": 8, "size": (4, 6), "seed": 3}, "--sigma 8 --size 4,6 --seed 3"),
        ((32, 36, 3), "f4", {"sigma": 8}, "--sigma 8"),
        ((32, 2, 36), "f8", {"axes": "YCX", "plain": True}, "--axes YCX --plain"),
        ((2, 32, 36), "f4", {"share_dict": True}, "--share-dict"),
        ((12, 14, 16), "f4", {"size": (4, 4, 4)}, "--size 4,4,4"),
        ((900,), "f8", {"size": 16}, "--size 16,"),
    ],
)
@pytest.mark.filterwarnings("ignore::cksvd.EngineWarning")
def test_denoise_gives_the_commands_result(command, tmp_path, shape, dtype, settings, flags):
    np.save(tmp_path / "in.npy", image := noisy(shape, dtype))
    command(f"denoise in.npy --out out.npy {flags}")
    clean = cksvd.denoise(image, **settings)
    assert_array_equal(clean, np.load(tmp_path / "out.npy"), strict=True)
    assert np.std(clean - picture(shape)) < 6


def test_integers_come_back_unrounded(command, tmp_path):
    np.save(tmp_path / "in.npy", image := noisy((40, 48), "u1"))
    command("denoise in.npy --out out.npy --sigma 8")
    clean = cksvd.denoise(image, 8)
    assert clean.dtype == np.float32 and (clean % 1).any()
    assert_allclose(clean, np.load(tmp_path / "out.npy"), atol=0.5, rtol=0)
    assert_array_equal(cksvd.denoise(np.asfortranarray(image), 8, n_jobs=1), clean)


@pytest.mark.filterwarnings("ignore::cksvd.EngineWarning")
def test_a_dictionary_is_an_estimator_its_atoms_or_its_file(command, tmp_path):
    np.save(tmp_path / "in.npy", image := noisy((40, 48), "f4"))
    learner = cksvd.DictionaryLearning(30, sparsity=3, center=True, patch_shape=(4, 6), max_iter=10, random_state=0)
    learner.fit(cksvd.extract_patches(image, (4, 6))).save(tmp_path / "model.h5")
    command("denoise in.npy --out out.npy --dict model.h5")
    for size, dictionary in (None, learner), ((4, 6), learner.components_), (None, tmp_path / "model.h5"):
        assert_array_equal(cksvd.denoise(image, size=size, dictionary=dictionary), np.load(tmp_path / "out.npy"))


@pytest.mark.parametrize("shape", [(40, 48), (32, 36, 3)])
def test_inpaint_gives_the_commands_result(command, tmp_path, shape):
    image, mask = picture(shape), np.random.default_rng(0).random(shape[:2]) < 0.3
    np.save(tmp_path / "in.npy", image)
    np.save(tmp_path / "mask.npy", mask)
    command("inpaint in.npy --mask mask.npy --out out.npy")
    holed = image.copy()
    holed[mask] = np.nan
    for whole in cksvd.inpaint(image, mask), cksvd.inpaint(holed), cksvd.inpaint(np.ma.masked_invalid(holed)):
        assert_array_equal(whole, np.load(tmp_path / "out.npy"))
    assert_array_equal(whole[~mask], image[~mask])
    assert np.std((whole - image)[mask]) < 8


def test_the_commands_warnings_point_at_the_caller():
    with pytest.warns(cksvd.EngineWarning, match="the array has no hole") as caught:
        cksvd.inpaint(picture((20, 20)))
    assert caught[0].filename == __file__


@pytest.mark.parametrize(
    ("shape", "size", "stride", "color", "flags"),
    [
        ((21, 30), 8, 1, True, "--size 8"),
        ((21, 30), (3, 5), (2, 4), True, "--size 3,5 --stride 2,4"),
        ((21, 30, 3), 8, 3, True, "--size 8 --stride 3 --color"),
        ((21, 30, 2), 4, 3, False, "--size 4 --stride 3"),
        ((3, 21, 30), 6, 4, True, "--size 6 --stride 4 --color"),
        ((5, 21, 30), 6, 4, True, "--size 6 --stride 4"),
        ((2, 9, 10, 11), (4, 4, 4), 3, True, "--size 4,4,4 --stride 3"),
        ((100,), 16, 5, True, "--size 16, --stride 5"),
    ],
)
def test_patches_are_the_commands_and_give_the_array_back(command, tmp_path, shape, size, stride, color, flags):
    np.save(tmp_path / "in.npy", image := noisy(shape, "f4"))
    command(f"patches in.npy --out shards --ordered --keep-mean {flags}")
    P = cksvd.extract_patches(image, size, stride, color=color)
    assert_allclose(P, stored(tmp_path / "shards"), rtol=1e-6)
    assert_array_equal(cksvd.assemble_patches(P, shape, size, stride, color=color), image, strict=True)


@pytest.mark.parametrize(("dtype", "floats"), [("u1", "f4"), (">i2", "f4"), ("f2", "f4"), ("q", "f8"), ("g", "f8")])
def test_patches_keep_the_arrays_units(dtype, floats):
    image = noisy((210, 190), dtype)[::-1, 1:]  # more than one band
    windows = sliding_window_view(image, (8, 8)).reshape(-1, 64)
    assert_array_equal(cksvd.extract_patches(image), windows.astype(floats), strict=True)


@pytest.mark.parametrize(("dtype", "size"), [("f4", 8), ("f8", 8), ("f8", 7)])
def test_large_patches_take_only_memory_that_no_view_is_using(dtype, size):
    images = np.random.default_rng(0).random((3, 380, 390)).astype(dtype)
    windows = [sliding_window_view(image, (size, size)).reshape(-1, size * size) for image in images]
    view = cksvd.extract_patches(images[0], size)[::1000]
    P = cksvd.extract_patches(images[1], size)
    assert type(P) is np.ndarray and P.flags.writeable and P.flags.c_contiguous
    assert np.array_equal(P, windows[1])
    address = P.ctypes.data
    del P
    assert [block.ctypes.data for block in _recycling._spare] == [address]  # the system too would reuse the address
    P = cksvd.extract_patches(images[2], size)
    assert P.ctypes.data == address and np.array_equal(P, windows[2])
    assert_array_equal(view, windows[0][::1000])


@pytest.mark.parametrize("hold", [memoryview, np.frombuffer, np.from_dlpack, np.transpose, np.ma.array])
def test_whatever_holds_large_patches_keeps_them(hold):
    image = np.random.default_rng(0).random((120, 120))
    P = cksvd.extract_patches(image)
    wanted, held = np.array(hold(P)), hold(P)
    copy.copy(P.base)
    del P
    cksvd.extract_patches(-image)
    assert np.array_equal(held, wanted)


def test_large_patches_last_until_the_last_handler_at_exit(fresh_python):
    done = fresh_python(
        """
        import atexit
        atexit.register(lambda: print(cksvd.extract_patches(-image).max(), P.min()))
        import cksvd, numpy
        image = numpy.ones((120, 120))
        P = cksvd.extract_patches(image)
        """
    )
    assert done.stdout.split() == ["-1.0", "1.0"]


def test_large_patches_can_be_locked_and_unlocked():
    P = cksvd.extract_patches(np.ones((120, 120)))
    P.flags.writeable = False
    P.flags.writeable = True
    P += 1
    assert (P == 2).all()


def test_each_pixel_is_the_mean_of_the_patches_that_have_data():
    P = np.random.default_rng(0).normal(size=(7, 9, 4, 4))
    P[2, 3] = np.nan
    sums, counts = np.zeros((2, 10, 12))
    for row, column in set(np.ndindex(7, 9)) - {(2, 3)}:
        sums[row : row + 4, column : column + 4] += P[row, column]
        counts[row : row + 4, column : column + 4] += 1
    assert_allclose(cksvd.assemble_patches(P.reshape(63, 16), (10, 12), 4), sums / counts)


def test_luma_gives_a_gray_image():
    image = noisy((20, 22, 3), "f8")
    gray = cksvd.assemble_patches(cksvd.extract_patches(image, color=False), image.shape, color=False)
    assert_allclose(gray, image @ [0.2126, 0.7152, 0.0722])


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda A: cksvd.denoise(A + 1j), "modulus"),
        (lambda A: cksvd.denoise(A[:0]), "no image"),
        (lambda A: cksvd.denoise(A[:5]), "smaller than one patch"),
        (lambda A: cksvd.denoise(A, math.nan), "sigma must be a finite number"),
        (lambda A: cksvd.denoise(A, noise="pink"), "none of auto"),
        (lambda A: cksvd.denoise(A, sigmas=1), "no parameter sigmas"),
        (lambda A: cksvd.denoise(A, out="clean.npy"), "out is for files"),
        (lambda A: cksvd.denoise(A, dictionary=np.eye(10)), "give size"),
        (lambda A: cksvd.denoise(A, dictionary=cksvd.DictionaryLearning()), "not fitted"),
        (lambda A: cksvd.inpaint(A, A[1:] > 0), "but its mask"),
        (lambda A: cksvd.inpaint(A, A > 0), "no known pixel"),
        (lambda A: cksvd.extract_patches(A, 0), "size"),
        (lambda A: cksvd.extract_patches(A, 21), "smaller than one patch"),
        (lambda A: cksvd.extract_patches(A, 4, 5), "stride cannot be longer"),
        (lambda A: cksvd.extract_patches(A, axes="ZYX"), "one letter for each axis"),
        (lambda A: cksvd.assemble_patches(A, A.shape), "are 20 x 24, but an array of 20 x 24 has 221 x 64"),
        (lambda A: cksvd.assemble_patches(A, (20, -1)), "shape must be"),
    ],
)
def test_bad_input_is_named(call, message):
    with pytest.raises(ValueError, match=message):
        call(picture((20, 24)))


@pytest.mark.filterwarnings("error")
def test_sigma_may_be_a_strength_where_there_is_no_such_noise():
    image = picture((48, 48))
    gentle, strong = (np.std(cksvd.denoise(image, sigma) - image) for sigma in (2, 20))
    assert 0 < gentle < strong


@pytest.mark.parametrize("iterations", [1, 2, 3, 5, 10])
def test_short_refits_in_a_loop_give_no_warning(iterations):
    image, atoms = noisy((64, 64), "f4"), None
    with warnings.catch_warnings():
        warnings.simplefilter("error")
        for turn in range(12):
            learner = cksvd.DictionaryLearning(32, sparsity=3, center=True, dict_init=atoms, random_state=turn)
            P = cksvd.extract_patches(image, 6)
            atoms = learner.set_params(max_iter=iterations if turn else None).fit(P).components_
            image = (image + cksvd.assemble_patches(learner.reconstruct(P), image.shape, 6)) / 2
    assert np.std(image - picture(image.shape)) < 6
