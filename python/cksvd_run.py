"""Starts the cksvd-run in the package. It stands outside it, so that it does not wait for scikit-learn to load."""

import os
import signal
import sys


def main() -> None:
    program = os.path.join(os.path.dirname(os.path.abspath(__file__)), "cksvd", "_native", "bin", "cksvd-run")
    # Python ignores these two, and the program would inherit that.
    for number in signal.SIGPIPE, signal.SIGXFSZ:
        signal.signal(number, signal.SIG_DFL)
    os.execv(program, [program, *sys.argv[1:]])
