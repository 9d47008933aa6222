package main

import (
	"os"
	"testing"
)

func TestFilesOfRanksThatTheJobLacksAreRefused(t *testing.T) {
	f := newFolder(t)
	for _, dir := range []string{"site0", "site1", "site7"} {
		f.check(os.Mkdir(f.path(dir), 0o777))
	}
	for _, name := range []string{"shard-0", "shard-1", "shard-2", "v200-a", "v201-a", "v213-b", "site0/a", "site1/a", "site7/a", "day0", "day1", "day12"} {
		f.writeShard(name+".npy", 4, gaussian(4*30, 1))
	}
	f.mustRun("train shard-{rank}.npy --ranks 3 --atoms 4 --sparsity 1 --iters 1 --out d.h5")
	for _, command := range []string{"train --atoms 4 --sparsity 1 --out o.h5", "encode --dict d.h5 --out o.h5", "score --dict d.h5"} {
		f.run(command+" shard-{rank}.npy --ranks 2").expect(t, 2, "shard-2.npy would be left out")
		f.mustRefuse(command+" shard-{rank}.npy", "shard-1.npy would be left out")
	}
	f.run("score --dict d.h5 --ranks 2 ./v2{rank:02}-*.npy").expect(t, 2, "v213-b.npy would be left out")
	f.run("score --dict d.h5 --ranks 2 site{rank}").expect(t, 2, "site7/a.npy would be left out")
	f.mustRun("score --dict d.h5 --ranks 2 day{rank}*.npy")
	if f.glob("o.h5") != nil {
		t.Error("a refused run wrote its output")
	}
}
