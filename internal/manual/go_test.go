package manual

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
)

// program gives the manual's lines their samples, stops at their errors, and prints what they found.
const program = `package main

import (
	"context"
	"fmt"
	"math"

	"example.com/cksvd/engine"
)

func main() {
	ctx, samples, dim, nonZeros := context.Background(), 300, 16, 0
	values := make([]float64, samples*dim)
	for i := range values {
		values[i] = math.Sin(float64(i * i))
	}
	%s
	fmt.Println(D.Rows, D.Cols, fit.Samples, nonZeros > 0 && fit.NonZeros == int64(nonZeros), fit.SquaredError < 1)
}
`

func TestTheGoExampleRunsInAnotherModule(t *testing.T) {
	var lines []string
	for _, block := range fence.FindAllStringSubmatch(read(t, root+"docs/peers.md"), -1) {
		if block[1] == "go" {
			lines = append(lines, strings.Split(strings.TrimSpace(block[2]), "\n")...)
		}
	}
	for i, line := range lines {
		if strings.Contains(line, "err :=") {
			lines[i] = strings.Replace(line, "...", "nonZeros += len(codes.Index); return nil", 1) + "; if err != nil { panic(err) }"
		}
	}
	home, err := filepath.Abs(root)
	must(t, err)
	module := strings.Replace(read(t, root+"go.mod"), "module example.com/cksvd", "module user", 1) +
		fmt.Sprintf("\nrequire example.com/cksvd v0.0.0\nreplace example.com/cksvd => %q\n", home)
	run := exec.CommandContext(t.Context(), "go", "run", ".")
	run.Dir = t.TempDir()
	for name, text := range map[string]string{"go.mod": module, "go.sum": read(t, root+"go.sum"), "main.go": fmt.Sprintf(program, strings.Join(lines, "\n"))} {
		must(t, os.WriteFile(filepath.Join(run.Dir, name), []byte(text), 0o666))
	}
	if printed, err := run.CombinedOutput(); err != nil || string(printed) != "256 16 300 true true\n" {
		t.Errorf("got %s, %v", printed, err)
	}
}
