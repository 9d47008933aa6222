import re
from pathlib import Path

import numpy as np
import pytest

PAGE = Path(__file__).parents[2] / "docs" / "python.md"


@pytest.mark.filterwarnings("ignore::cksvd.EngineWarning")
def test_the_examples_run(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    names = {}
    exec("\n".join(re.findall(r"```python\n(.*?)```", PAGE.read_text(), re.DOTALL)), names)  # noqa: S102
    for result in "rebuilt", "filled":
        assert np.linalg.norm(names[result] - names["Y"]) < 0.35 * np.linalg.norm(names["Y"])
    assert names["search"].best_score_ > 0.7
