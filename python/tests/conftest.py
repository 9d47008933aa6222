import json
import os
import subprocess
import sys
import textwrap
from pathlib import Path

import numpy as np
import pytest

import cksvd

PACKAGE = Path(cksvd.__file__).parent


@pytest.fixture(scope="session")
def planted():
    """Samples made of 3 of 30 atoms each, and those atoms."""
    rng = np.random.default_rng(0)
    D = rng.normal(size=(30, 20))
    D /= np.linalg.norm(D, axis=1, keepdims=True)
    X = np.zeros((3000, 30))
    for row in X:
        row[rng.choice(30, 3, replace=False)] = rng.uniform(0.5, 1.5, 3) * rng.choice([-1, 1], 3)
    Y = X @ D + 0.01 * rng.normal(size=(3000, 20))
    Y.flags.writeable = D.flags.writeable = False
    return Y, D


@pytest.fixture
def Y(planted):
    return planted[0]


@pytest.fixture
def D(planted):
    return planted[1]


@pytest.fixture
def command(tmp_path):
    """Runs the package's cksvd-run in the test's folder, and returns its JSON."""

    def run(line):
        words = [PACKAGE / "_native" / "bin" / "cksvd-run", *line.split(), "--json"]
        done = subprocess.run(words, cwd=tmp_path, capture_output=True, text=True, timeout=300, check=False)
        assert done.returncode == 0, done.stderr
        return json.loads(done.stdout)

    return run


@pytest.fixture
def fresh_python(tmp_path):
    """Runs a script in a new interpreter, which must exit with the given code and may not hang."""

    def run(script, code=0, **environment):
        path = os.pathsep.join(filter(None, [str(PACKAGE.parent), os.environ.get("PYTHONPATH")]))
        done = subprocess.run(
            [sys.executable, "-c", textwrap.dedent(script)],
            cwd=tmp_path,
            env=os.environ | {"PYTHONPATH": path} | environment,
            capture_output=True,
            text=True,
            timeout=300,
            check=False,
        )
        assert done.returncode == code, done.stderr
        return done

    return run
