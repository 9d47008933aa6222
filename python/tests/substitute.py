"""A plugin of pytest that puts cksvd.decomposition in the place of scikit-learn's, and takes away their solvers."""

import sklearn.decomposition
from sklearn.decomposition import _dict_learning

import cksvd.decomposition

for name in cksvd.decomposition.__all__:
    setattr(sklearn.decomposition, name, getattr(cksvd.decomposition, name))
# Our classes derive from theirs, and no case may pass by what they inherit.
del _dict_learning._sparse_encode, _dict_learning._dict_learning
