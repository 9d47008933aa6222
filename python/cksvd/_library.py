"""Loading the engine's shared library, once in each process."""

import ctypes
import mmap
import os
import resource
import threading
from pathlib import Path

PATH = Path(__file__).parent / "_native" / "lib" / "libcksvd.so"

_SIGNATURES = {
    "cksvd_run": (ctypes.c_void_p, [ctypes.c_char_p, ctypes.c_char_p]),
    "cksvd_start": (None, [ctypes.c_int64, ctypes.c_char_p, ctypes.c_char_p]),
    "cksvd_wait": (ctypes.c_void_p, [ctypes.c_int64, ctypes.c_int64]),
    "cksvd_cancel": (None, [ctypes.c_int64]),
    "cksvd_restore_host": (None, []),
}

_lock = threading.Lock()
_library: ctypes.CDLL | None = None
_loads = 0  # by this process and those it was forked from
_spoiled = False


def get() -> ctypes.CDLL:
    """The library, loaded at first use. ctypes releases the GIL for each call to it."""
    global _library, _loads
    if _library is not None:
        return _library
    with _lock:
        if _spoiled:
            raise RuntimeError(
                "cksvd cannot run in this process, which was forked while another thread was inside cksvd; "
                "fork before starting threads, or use multiprocessing's start method 'spawn' or 'forkserver'"
            )
        if _library is None:
            _library = _open_copy() if _loads else _open(str(PATH))
            _loads += 1
        return _library


def forget(in_use: bool) -> None:
    """Start afresh in the child of a fork. If a call was under way, OpenBLAS or HDF5 may stay locked for ever."""
    global _library, _lock, _spoiled
    _library, _lock, _spoiled = None, threading.Lock(), _spoiled or in_use


def _open(path: str) -> ctypes.CDLL:
    if not PATH.exists():
        raise ImportError(f"{PATH} is missing: install cksvd's wheel, or run `make python` in its source")
    # A BLAS or HDF5 that the host loaded for all to see, as MKL does, would take the place of our own.
    # Deep binding prevents that, but it also passes over a preloaded malloc, so it is only for that case.
    host = ctypes.CDLL(None)
    crowded = any(hasattr(host, name) for name in ("cblas_sgemm", "sgemm_", "H5open"))
    mode = os.RTLD_LOCAL | (os.RTLD_DEEPBIND if crowded else 0)
    _check_room()
    _load_blas(mode)
    library = ctypes.CDLL(path, mode)
    for name, (result, arguments) in _SIGNATURES.items():
        function = getattr(library, name)
        function.restype, function.argtypes = result, arguments
    library.cksvd_restore_host()
    return library


def _check_room() -> None:
    """Short of room as they load, OpenBLAS retries for ever, and Go ends the process. Most of it is never touched."""
    needs = (resource.RLIMIT_AS, "-v", 1700, 0), (resource.RLIMIT_DATA, "-d", 500, mmap.PROT_WRITE)
    for limit, flag, mebibytes, access in needs:
        if (allowed := resource.getrlimit(limit)[0]) != resource.RLIM_INFINITY:
            try:
                mmap.mmap(-1, mebibytes << 20, mmap.MAP_PRIVATE, access).close()
            except OSError:
                need = f"cksvd needs {mebibytes} MiB of address space to start"
                raise MemoryError(f"{need}, which ulimit {flag} {allowed >> 10} does not leave: raise it") from None


def _load_blas(mode: int) -> None:
    """A BLAS starts a thread for each core that it sees, and the engine would use none of them."""
    cores = os.sched_getaffinity(0)  # of this thread alone
    try:
        os.sched_setaffinity(0, [min(cores)])
        for path in PATH.parent.glob("libcksvd-*blas*"):
            ctypes.CDLL(str(path), mode)
    finally:
        os.sched_setaffinity(0, cores)


def _open_copy() -> ctypes.CDLL:
    """Go's runtime does not survive a fork, since its threads are gone. A copy of the library starts a new one."""
    # Not every build of Python has os.memfd_create.
    with open(ctypes.CDLL(None).memfd_create(b"libcksvd", 0), "wb") as copy:
        copy.write(PATH.read_bytes())
        copy.flush()
        # The loader knows libraries by their paths, so each generation spells its own.
        return _open(f"/proc/self/fd/{'./' * _loads}{copy.fileno()}")
