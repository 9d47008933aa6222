"""scikit-learn's OMP for a few samples, which would not repay the engine's Gram matrix."""

import numpy as np
from scipy.linalg import solve_triangular

from ._inputs import Matrix

# Smaller atoms are prepared at once. Otherwise that costs a product with the dictionary for every few atoms.
_LEAST_VALUES, _ATOMS_A_PRODUCT = 1 << 17, 8


def pays(samples: int, D: Matrix, atoms: int) -> bool:
    return D.size >= _LEAST_VALUES and samples * atoms * _ATOMS_A_PRODUCT <= len(D)


def pursue(y: Matrix, D: Matrix, atoms: int) -> Matrix:
    """The code of one sample in the float64 atoms D. The chosen ones are kept as a QR factorisation."""
    residual, chosen = y.astype(np.float64), list[int]()
    basis, factor, parts = np.zeros((atoms, len(y))), np.zeros((atoms, atoms)), np.zeros(atoms)
    noise = 8 * np.finfo(y.dtype).eps * np.linalg.norm(residual)
    for step in range(atoms):
        scores = np.abs(D @ residual)
        atom = D[best := int(scores.argmax())].copy()
        length = np.linalg.norm(atom)
        for _ in range(2):  # once is too few for atoms that are much alike
            overlaps = basis[:step] @ atom
            atom -= overlaps @ basis[:step]
            factor[:step, step] += overlaps
        factor[step, step] = new = np.linalg.norm(atom)
        if scores[best] <= noise * length or new**2 <= np.finfo(np.float64).eps * length**2:
            break
        basis[step] = atom / new
        parts[step] = basis[step] @ residual
        residual -= parts[step] * basis[step]
        chosen.append(best)
    code = np.zeros(len(D), y.dtype)
    if size := len(chosen):
        code[chosen] = solve_triangular(factor[:size, :size], parts[:size], check_finite=False)
    return code
