"""Fast sparse dictionary learning and sparse coding, as scikit-learn estimators.

Samples and atoms are rows: for samples Y, the codes X and the dictionary D give Y ≈ X·D.
"""

from ._coder import SparseCoder
from ._errors import EngineError, EngineWarning
from ._images import assemble_patches, denoise, extract_patches, inpaint
from ._learning import DictionaryLearning, load
from ._measures import compare, hidden_score
from ._progress import Progress
from ._shards import write_shards

__all__ = [
    "DictionaryLearning",
    "EngineError",
    "EngineWarning",
    "Progress",
    "SparseCoder",
    "assemble_patches",
    "compare",
    "denoise",
    "extract_patches",
    "hidden_score",
    "inpaint",
    "load",
    "write_shards",
]
