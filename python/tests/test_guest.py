"""The engine leaves its host as it found it. How soon Ctrl-C acts is measured by bench/compare."""

import ctypes
import multiprocessing
import os
import signal
import threading

import numpy as np
import pytest
from numpy.testing import assert_array_equal

import cksvd
from cksvd import _calls

pytestmark = pytest.mark.filterwarnings("ignore:.*fork:DeprecationWarning")
ENDLESS = 10**12


@pytest.fixture(autouse=True)
def ctrl_c_interrupts():
    """A shell starts its background jobs with SIGINT ignored, which Python and its children would inherit."""
    before = signal.signal(signal.SIGINT, signal.default_int_handler)
    yield
    signal.signal(signal.SIGINT, before)


class Enough(Exception):
    pass


def test_python_runs_during_a_call(Y):
    """The call below lasts until this thread cancels it, which it can do only with a free GIL."""
    library, task = _calls._library.get(), -1
    parameters = {"n_components": 30, "sparsity": 3, "max_iter": ENDLESS}
    library.cksvd_start(task, b"train", _calls._encode({"samples": Y, "parameters": parameters}).encode())
    entering, replies = threading.Event(), []

    def wait():
        entering.set()
        replies.append(_calls._read(library.cksvd_wait(task, 300_000)))

    waiting = threading.Thread(target=wait)
    waiting.start()
    entering.wait()
    library.cksvd_cancel(task)
    waiting.join()
    assert replies[0]["done"]


def test_ctrl_c_ends_a_fit_and_keeps_the_earlier_one(Y):
    learner = cksvd.DictionaryLearning(30, max_iter=2).fit(Y)
    before = learner.components_
    with pytest.raises(KeyboardInterrupt):
        learner.set_params(max_iter=ENDLESS, callback=lambda _: os.kill(os.getpid(), signal.SIGINT)).fit(Y)
    assert learner.components_ is before
    _calls._collect_abandoned(60)
    assert not _calls._under_way
    learner.set_params(max_iter=2, callback=None).fit(Y)


def test_ctrl_c_does_not_wait_for_a_long_step_and_the_exit_does(fresh_python):
    fresh_python(
        """
        import os, signal, threading, cksvd, numpy as np
        from cksvd import _calls
        _calls._GRACE_SECONDS = 0
        cksvd.SparseCoder().transform([[1.0]])
        start = _calls._library.get().cksvd_start
        _calls._library.get().cksvd_start = lambda *task: (start(*task), os.kill(os.getpid(), signal.SIGINT))
        try:
            cksvd.SparseCoder(np.ones((4000, 512))).transform(np.ones((5000, 512)))
        except KeyboardInterrupt:
            assert _calls._abandoned
        else:
            raise SystemExit("not interrupted")
        """
    )


def test_an_exception_in_the_callback_ends_the_fit(Y):
    def stop(progress):
        raise Enough

    with pytest.raises(Enough):
        cksvd.DictionaryLearning(30, max_iter=ENDLESS, callback=stop).fit(Y)
    _calls._collect_abandoned(60)
    assert not _calls._under_way


@pytest.mark.parametrize("threads", [1, 4])
@pytest.mark.parametrize("way", [_calls.call, _calls.run])
def test_a_panic_on_any_thread_is_an_exception(Y, D, threads, way):
    for rows in range(1, len(Y), 300):  # whichever thread gets the first piece that does not fit
        with pytest.raises(cksvd.EngineError, match="out of range"):
            way("encode", samples=Y, atoms=D, coding={"sparsity": 3}, threads=threads, dense=np.zeros((rows, 30)))
    assert cksvd.SparseCoder(D, sparsity=3, n_jobs=threads).score(Y) > -0.05


def test_blas_hdf5_and_signals_stay_the_hosts(fresh_python):
    fresh_python(
        """
        import ctypes, os, signal, h5py, numpy as np, scipy.linalg, sklearn.decomposition, threadpoolctl

        def handler(number):
            action = (ctypes.c_size_t * 32)()
            ctypes.CDLL(None).sigaction(number, None, action)
            return action[0]

        def host():
            faults = {signal.SIGSEGV, signal.SIGBUS, signal.SIGFPE}  # Go passes on those that are not its own
            return (
                sorted((pool["filepath"], pool["num_threads"]) for pool in threadpoolctl.threadpool_info()),
                [signal.getsignal(number) for number in signal.valid_signals()],
                [handler(number) for number in signal.valid_signals() - faults],
                signal.pthread_sigmask(signal.SIG_BLOCK, []),
                h5py.h5z.filter_avail(32015), h5py.h5z.get_filter_info(h5py.h5z.FILTER_LZF),
                dict(os.environ), os.sched_getaffinity(0),
            )

        urgent = []
        signal.signal(signal.SIGURG, lambda *_: urgent.append(1))
        threadpoolctl.threadpool_limits(2)
        with h5py.File("open.h5", "w") as f:
            before = host()
            import cksvd
            Y = np.random.default_rng(0).normal(size=(20000, 64))
            cksvd.DictionaryLearning(256, max_iter=10).fit(Y).save("model.h5")
            cksvd.load("model.h5").transform(Y[:1])
            cksvd.write_shards(Y, "shards", compression="zstd")
            assert host() == before, (host(), before)
            f.create_dataset("Y", data=Y[:99], compression="lzf")
        with h5py.File("open.h5") as f:
            assert (f["Y"][()] == Y[:99]).all()
        os.kill(os.getpid(), signal.SIGURG)
        assert urgent == [1]
        """
    )


def test_a_crash_of_the_host_still_reaches_faulthandler(fresh_python):
    script = "import cksvd, ctypes; cksvd.SparseCoder().transform([[1.0]]); ctypes.string_at(8)"
    assert "in string_at" in fresh_python(script, -signal.SIGSEGV, PYTHONFAULTHANDLER="1").stderr


def test_libraries_that_the_host_shares_with_all_are_not_used(fresh_python):
    fresh_python(
        """
        import ctypes, os, re, h5py, numpy as np, threadpoolctl
        for path in set(re.findall(r"/\\S*lib(?:openblas|hdf5)[^/\\s]*", open("/proc/self/maps").read())):
            ctypes.CDLL(path, os.RTLD_GLOBAL)
        import cksvd
        threadpoolctl.threadpool_limits(2)
        cksvd.DictionaryLearning(4, max_iter=2).fit(np.eye(9)).save("model.h5")
        assert cksvd.load("model.h5").n_iter_ == 2
        assert {pool["num_threads"] for pool in threadpoolctl.threadpool_info()} == {2}
        assert h5py.h5z.get_filter_info(h5py.h5z.FILTER_LZF) == 3  # ours cannot encode
        """
    )


def work(Y, path, generations):
    cksvd.DictionaryLearning(30, max_iter=5, random_state=0, n_jobs=2).fit(Y).save(path)
    codes = cksvd.load(path).transform(Y, sparse_output=True).toarray()
    if generations:
        assert_array_equal(forked(work, Y, path, generations - 1), codes)
    return codes


def forked(function, *arguments):
    """The result of a function, or its exception, in the child of a fork."""

    def answer():
        try:
            theirs.send(function(*arguments))
        except RuntimeError as error:
            theirs.send(error)

    ours, theirs = multiprocessing.Pipe()
    child = multiprocessing.get_context("fork").Process(target=answer)
    child.start()
    try:
        assert ours.poll(120), "the child hangs"
        return ours.recv()
    finally:
        child.kill()
        child.join()


def test_it_works_in_children_and_grandchildren_of_a_fork(Y, tmp_path):
    work(Y, tmp_path / "model.h5", generations=2)


def test_it_works_after_a_fork_that_python_is_not_told_of(Y, D):
    coder = cksvd.SparseCoder(D, sparsity=3)
    expected = coder.score(Y)
    if (child := ctypes.PyDLL(None).fork()) == 0:
        try:
            signal.alarm(120)
            os._exit(coder.score(Y) != expected)
        finally:
            os._exit(2)
    assert os.waitpid(child, 0)[1] == 0


def test_a_fork_during_a_call_raises_in_the_child(Y, D):
    started, finish = threading.Event(), threading.Event()

    def fit():
        def watch(progress):
            started.set()
            if finish.is_set():
                raise Enough

        with pytest.raises(Enough):
            cksvd.DictionaryLearning(30, max_iter=ENDLESS, callback=watch).fit(Y)

    thread = threading.Thread(target=fit)
    thread.start()
    try:
        assert started.wait(60)
        error = forked(cksvd.SparseCoder(D).transform, Y)
    finally:
        finish.set()
        thread.join()
    assert isinstance(error, RuntimeError) and "spawn" in str(error)
