package main

import (
	"fmt"
	"path/filepath"

	ckio "example.com/cksvd/io"
)

// outputOf returns the file that a rank writes for an output flag: its own if
// the flag has {rank}, and otherwise none, unless it is rank 0.
func outputOf(flag string, rank int) string {
	if path, own := ckio.ForRank(flag, rank); own || rank == 0 {
		return path
	}
	return ""
}

func hasRank(path string) bool {
	_, own := ckio.ForRank(path, 0)
	return own
}

// checkOutputs finds, before any work, an output that a rank could not or must not write.
func checkOutputs(rank int, inputs []string, flags ...string) error {
	seen := map[string]bool{}
	for _, flag := range flags {
		path := outputOf(flag, rank)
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
