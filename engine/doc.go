// Package engine learns sparse dictionaries by Cloud K-SVD, and codes samples in them.
//
// Samples and atoms are rows. For samples Y it finds a dictionary D of unit atoms
// and sparse codes X with Y ≈ X·D. [Train] and [NewEncoder] work in one process;
// a [Trainer] is one rank's part in a run over many.
//
// An iteration codes a batch of samples and then updates the atoms. The presets "ksvd" and
// "paper" do so one atom at a time, by power steps that every rank takes on its own samples
// and sums by consensus. The default, "fast", moves all atoms at once, by conjugate gradients.
//
// The package sees samples through [Source] and other ranks through a consensus
// group. It knows no file, socket or clock.
package engine
