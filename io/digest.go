package io

import "example.com/cksvd/internal/digest"

// Digest hashes this rank's rows, which start at row first of a corpus of total rows.
// The sum over all ranks, modulo 2³², does not depend on how the corpus is split or stored.
func (c *Corpus) Digest(first, total int64) uint32 { return digest.Of(c, first, total) }
