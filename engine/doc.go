// Package engine learns sparse dictionaries by Cloud K-SVD, and codes samples in them.
//
// Samples and atoms are rows. For samples Y it finds a dictionary D of unit atoms
// and sparse codes X with Y ≈ X·D. [Train] and [NewEncoder] work in one process;
// a [Trainer] is one rank's part in a run over many.
//
// An iteration codes a batch of samples and then updates the atoms, block by block.
// For atom k, let E hold the residuals of the samples that use it, with its own part
// added back. The new atom is the dominant eigenvector of EᵀE, found by power steps
// z = Eᵀ(Eq) that every rank takes on its own samples and sums by consensus.
// The presets are settings of this one loop.
//
// The package sees samples through [Source] and other ranks through a consensus
// group. It knows no file, socket or clock.
package engine
