package job

import (
	"cmp"
	"strings"

	"example.com/cksvd/engine/splitmix"
	ckio "example.com/cksvd/io"
)

// Others are the files that a job's caller reads and writes, which are checked with the job's own.
type Others struct {
	Inputs []string
	Output string
}

// OutputOf returns the file that a rank writes for an output: its own if
// the path has {rank}, and otherwise none, unless it is rank 0.
func OutputOf(output string, rank int) string {
	if path, own := ckio.ForRank(output, rank); own || rank == 0 {
		return path
	}
	return ""
}

// HasRank reports whether every rank has its own file at path.
func HasRank(path string) bool {
	_, own := ckio.ForRank(path, 0)
	return own
}

// Protect keeps outputs off some files. {rank} in a path stands for those of all ranks.
func (s *Setup) Protect(inputs ...string) {
	for _, input := range inputs {
		for rank := range s.ranksOf(input) {
			path, _ := ckio.ForRank(input, rank)
			s.Guard.Protect(path)
		}
	}
}

// ProtectShards is Protect for files, folders and globs of shards.
func (s *Setup) ProtectShards(args []string) {
	s.Guard.ProtectSamples(func() []string { return shardsOf(args, s.ranksOf(strings.Join(args, " "))) })
}

func shardsOf(args []string, ranks int) (all []string) {
	for rank := range ranks {
		paths, _, _ := ckio.List(args, rank) // another node's need not be here
		all = append(all, paths...)
	}
	return all
}

// inputs are the shards or images whose codes this rank's output holds.
func (s *segments) inputs() []string {
	switch {
	case s.data.images != nil:
		return s.data.paths
	case HasRank(s.Out):
		return s.data.files.PathsInUse()
	case s.Data.Options.Own:
		return shardsOf(s.Data.Shards, s.Task.Size)
	}
	return s.data.paths
}

// Read is Protect for files that this rank is about to read, and that must not change until the job ends.
func (s *Setup) Read(inputs ...string) (err error) {
	s.Protect(inputs...)
	for _, input := range inputs {
		path, _ := ckio.ForRank(input, s.Task.Rank)
		err = cmp.Or(err, s.Guard.Watch(path))
	}
	return err
}

// ranksOf is how many ranks' own files a path stands for.
func (s *Setup) ranksOf(path string) int {
	if HasRank(path) {
		return max(s.Task.Size, 1)
	}
	return 1
}

// Claim finds, before any work, an output that this rank could not or must not write. It passes over "".
func (s *Setup) Claim(outputs ...string) error {
	for _, output := range outputs {
		if err := s.Guard.Claim(OutputOf(output, s.Task.Rank)); err != nil {
			return err
		}
	}
	return nil
}

// claimResult is Claim for a model, codes or features.
func (s *Setup) claimResult(output string) error {
	return cmp.Or(s.Claim(output), ckio.CheckNotData(OutputOf(output, s.Task.Rank)))
}

// Confirm returns once no rank has found any of its inputs changed. It is collective.
func (r *Rank) Confirm() error {
	if err := r.Guard.CheckInputs(); err != nil {
		return err
	}
	return r.Barrier()
}

// Part is the record for this rank's file of so many rows, where each rank writes one. The checksums
// of all ranks name the run. It is collective.
func (r *Rank) Part(checksum uint32, rows int64) (ckio.Part, error) {
	sum := []int64{int64(uint32(splitmix.At(uint64(checksum), int64(r.Task.Rank))))}
	first, total, err := r.Group.Place(rows)
	if err == nil {
		err = r.Group.SumIntegers(sum)
	}
	return ckio.Part{Run: ckio.RunOf(sum, r.Task.Size, total), Index: r.Task.Rank, Parts: r.Task.Size, First: first}, err
}

// Any reports whether something holds on any rank. It is collective.
func (r *Rank) Any(holds bool) (bool, error) {
	most := []float64{truth(holds)}
	err := r.Group.Max(most)
	return most[0] > 0, err
}
