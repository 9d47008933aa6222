"""The package under the limits of its process."""

import pytest


@pytest.mark.parametrize(("limit", "mebibytes"), [("RLIMIT_AS", 2600), ("RLIMIT_DATA", 1200)])
def test_too_little_memory_is_an_exception_and_python_goes_on(fresh_python, limit, mebibytes):
    fresh_python(
        f"""
        import resource, cksvd, numpy as np, pytest
        rng = np.random.default_rng(0)
        Y, D = rng.normal(size=(50, 8)), rng.normal(size=(20000, 8))
        name = "VmSize:" if "{limit}" == "RLIMIT_AS" else "VmData:"
        used = int(open("/proc/self/status").read().split(name)[1].split()[0]) << 10

        resource.setrlimit(resource.{limit}, (used + (200 << 20), resource.RLIM_INFINITY))
        with pytest.raises(MemoryError, match="to start.*ulimit"):
            cksvd.SparseCoder(D[:9]).transform(Y)

        resource.setrlimit(resource.{limit}, (used + ({mebibytes} << 20), resource.RLIM_INFINITY))
        with pytest.raises(MemoryError, match="20,?000 atoms.*ulimit"):
            cksvd.SparseCoder(D).transform(Y)
        with pytest.raises(MemoryError, match="20,?000 atoms.*ulimit"):
            cksvd.DictionaryLearning(20000, coder="ormp", max_iter=1, n_jobs=2).fit(Y)
        for seed in range(8):  # each leaves a Gram matrix behind
            cksvd.SparseCoder(D[seed : seed + 5000], n_jobs=2).transform(Y)
        """
    )


def test_residuals_that_cannot_be_mapped_are_a_memory_error(fresh_python):
    fresh_python(
        """
        import resource, cksvd, numpy as np, pytest
        Y = np.tile(np.random.default_rng(0).normal(size=(1000, 100)).astype("f4"), (400, 1))
        learner = cksvd.DictionaryLearning(8, sparsity=1, preset="ksvd", max_iter=1, n_jobs=1).fit(Y[:100])
        used = int(open("/proc/self/status").read().split("VmSize:")[1].split()[0]) << 10
        resource.setrlimit(resource.RLIMIT_AS, (used + (300 << 20), resource.RLIM_INFINITY))
        with pytest.raises(MemoryError, match="ulimit -v"):
            learner.fit(Y)
        """
    )


def test_the_limit_on_open_files_stays_the_hosts(fresh_python):
    fresh_python(
        """
        import resource, cksvd
        limits = (200, resource.getrlimit(resource.RLIMIT_NOFILE)[1])
        resource.setrlimit(resource.RLIMIT_NOFILE, limits)
        cksvd.SparseCoder().transform([[1.0]])
        assert resource.getrlimit(resource.RLIMIT_NOFILE) == limits
        """
    )
