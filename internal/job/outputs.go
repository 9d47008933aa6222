package job

import (
	"fmt"
	"path/filepath"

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

// CheckOutputs finds, before any work, an output that a rank could not or must not write.
func CheckOutputs(rank int, inputs []string, outputs ...string) error {
	seen := map[string]bool{}
	for _, output := range outputs {
		path := OutputOf(output, rank)
		if path == "" {
			continue
		}
		if err := ckio.CheckOutput(path, inputs); err != nil {
			return err
		}
		absolute, err := filepath.Abs(path)
		if err != nil {
			return err
		}
		if seen[absolute] {
			return fmt.Errorf("two outputs are both %s", path)
		}
		seen[absolute] = true
	}
	return nil
}
