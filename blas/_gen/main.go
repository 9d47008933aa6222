// Command _gen writes the amd64 kernels, in both precisions, under the root of the
// module that its argument names. Each kernel's contract is on its plain Go twin.
package main

import (
	"log"
	"os"
	"path/filepath"

	"github.com/mmcloughlin/avo/build"
	"github.com/mmcloughlin/avo/pass"
	"github.com/mmcloughlin/avo/printer"
)

func main() {
	if len(os.Args) != 2 {
		log.Fatal("usage: go generate ./blas/...")
	}
	const vector, coder = "blas/internal/vector", "blas/kernel"
	for path, kernels := range map[string][]func(*gen){
		vector + "/kernels_amd64.s":    {dot, sumSquares, axpy, scale, residual, scatter, once(prefetch), cast},
		coder + "/pursuit_amd64.s":     {pursueOMP, pursueORMP, chooseOMP, chooseORMP, substitute, once(rank)},
		coder + "/lasso_amd64.s":       {advance, dots},
		coder + "/elementwise_amd64.s": {scaleEach, inverseRoots, firstStrong},
		coder + "/product_amd64.s":     {multiply, transpose},
		coder + "/wide_amd64.s":        {wide(multiply), wide(pursueOMP), wide(pursueORMP), wide(chooseOMP), wide(chooseORMP), wide(advance)},
		coder + "/coarse_amd64.s":      {quantise, once(shortlist), fetch, strongest},

		coder + "/bytedot/kernels_amd64.s": {once(byteCosines), once(wide(byteCosines)), once(keepBest), largest, roundEntries},
	} {
		if err := write(filepath.Join(os.Args[1], path), kernels); err != nil {
			log.Fatalf("%s: %v", path, err)
		}
	}
}

func write(path string, kernels []func(*gen)) error {
	ctx := build.NewContext()
	ctx.ConstraintExpr("!noasm")
	for _, kernel := range kernels {
		kernel(&gen{Context: ctx, precision: single})
		kernel(&gen{Context: ctx, precision: double})
	}
	file, err := ctx.Result()
	if err != nil {
		return err
	}
	file.Includes = append(file.Includes, "go_asm.h")
	if err := pass.Compile.Execute(file); err != nil {
		return err
	}
	text, err := printer.NewGoAsm(printer.Config{Name: "blas/_gen"}).Print(file)
	if err != nil {
		return err
	}
	return os.WriteFile(path, text, 0o644)
}
