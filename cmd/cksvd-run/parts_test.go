package main

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"
)

// codedExactly gives a folder with samples y.h5, and how to code them without loss.
func codedExactly(t *testing.T) (f folder, Y []float64, encode string) {
	f, Y = newFolder(t), gaussian(300*3, 1)
	f.writeShard("y.h5", 3, Y)
	f.writeIdentity("d.npy", 3)
	return f, Y, "encode --dict d.npy --sparsity 3 --coder omp "
}

func (f folder) expectDecoded(codes string, want []float64, words ...string) {
	f.t.Helper()
	f.mustRun("decode --dict d.npy --out rows.h5 "+codes, words...)
	f.expectClose(codes, f.array("rows.h5", "Y"), want, 1e-6)
}

func (f folder) expectNoRows(codes string, words ...string) {
	f.t.Helper()
	f.mustRefuse("decode --dict d.npy --out refused.h5 "+codes, words...)
	if f.glob("refused.h5") != nil {
		f.t.Errorf("%s gave rows", codes)
	}
}

func TestStaleCodesAreNotJoined(t *testing.T) {
	f, Y, encode := codedExactly(t)
	f.mustRun(encode + "y.h5 --out c{rank}.h5 --ranks 3")
	f.mustRun(encode + "y.h5 --out c{rank}.h5 --ranks 2")
	f.expectDecoded("c{rank}.h5", Y)
	f.expectDecoded("c{rank}.h5 --ranks 3", Y)
	f.expectNoRows("c0.h5 c1.h5 c2.h5", "c2.h5", "another run")

	f.mustRun(encode + "y.h5 --out c2.h5") // with no record, as from an earlier release
	f.expectDecoded("c{rank}.h5", Y)
	f.expectNoRows("c0.h5 c1.h5 c2.h5", "c2.h5", "another run")

	f.mustRun(encode + "y.h5 --out c{rank}.h5")
	f.expectDecoded("c{rank}.h5", Y)
}

func TestForeignCodesAreRefused(t *testing.T) {
	f, Y, encode := codedExactly(t)
	other := gaussian(len(Y), 2)
	f.writeShard("z.h5", 3, other)
	f.mustRun(encode + "y.h5 --out a{rank}.h5 --ranks 2")
	f.mustRun(encode + "z.h5 --out b{rank}.h5 --ranks 2")
	f.expectDecoded("b{rank}.h5 a1.h5 a0.h5", append(other, Y...))
	f.expectNoRows("a0.h5 a1.h5 a1.h5", "a1.h5", "twice")

	f.copyFile("b1.h5", "a1.h5")
	f.expectNoRows("a{rank}.h5", "a1.h5", "another run")
	f.mustRefuse("decode a{rank}.h5 --dict d.npy --out r{rank}.h5 --ranks 2", "a1.h5", "another run")
}

func TestMissingCodesAreRefused(t *testing.T) {
	f, Y, encode := codedExactly(t)
	f.mustRun(encode + "y.h5 --out c{rank}.h5 --ranks 4")
	for _, lost := range []string{"c0.h5", "c2.h5", "c3.h5"} {
		f.check(os.Rename(f.path(lost), f.path("kept")))
		f.expectNoRows("c{rank}.h5", lost, "missing")
		f.expectNoRows(strings.Replace("c0.h5 c1.h5 c2.h5 c3.h5", lost, "", 1), lost, "missing")
		f.mustRefuse("decode c{rank}.h5 --dict d.npy --out r{rank}.h5 --ranks 4", lost, "missing")
		f.check(os.Rename(f.path("kept"), f.path(lost)))
	}
	f.expectDecoded("c1.h5", Y[225:450], "only a part")

	for rank := range 4 {
		f.mustRun(fmt.Sprint(encode, "y.h5 --out old", rank, ".h5"))
	}
	f.check(os.Remove(f.path("old2.h5")))
	f.expectNoRows("old{rank}.h5", "old2.h5", "missing")
}

func TestPartsArePutInOrder(t *testing.T) {
	f, Y, encode := codedExactly(t)
	inShellOrder := func(pattern string) (names string) {
		for _, path := range f.glob(pattern) {
			names += " " + filepath.Base(path)
		}
		return names
	}
	f.mustRun(encode + "y.h5 --out c{rank}.h5 --ranks 12 --threads 1")
	f.expectDecoded(inShellOrder("c*.h5"), Y)

	f.mustRun("decode c{rank}.h5 --dict d.npy --out r{rank}.h5 --ranks 3")
	f.mustRun(encode+"r2.h5 r0.h5 r1.h5 --out again.h5 --ranks 3", "in the order in which they were written")
	f.expectDecoded("again.h5", Y)

	f.mustRun("decode c{rank}.h5 --dict d.npy --out r{rank}.h5 --ranks 2")
	f.mustRefuse(encode+"r{rank}.h5 --out again.h5 --ranks 3", "r2.h5", "another run")

	f.mustRun("decode c{rank}.h5 --dict d.npy --out r2.h5") // with no record, as from an earlier release
	f.mustRefuse(encode+"r?.h5 --out again.h5", "r2.h5", "another run")
	f.check(os.Rename(f.path("r2.h5"), f.path("rest.h5")))
	f.mustRun(encode + "r*.h5 --out again.h5")
}

func TestCodesDecodeOnAnyNumberOfRanks(t *testing.T) {
	f, Y, encode := codedExactly(t)
	f.mustRun(encode + "y.h5 --out c{rank}.h5 --ranks 2")
	for _, ranks := range []int{1, 2, 3} {
		f.expectDecoded(fmt.Sprint("c{rank}.h5 --ranks ", ranks), Y)
		f.mustRun(fmt.Sprint("decode c{rank}.h5 --dict d.npy --out r{rank}.npy --ranks ", ranks))
		var rows []float64
		for rank := range ranks {
			rows = append(rows, f.array(fmt.Sprint("r", rank, ".npy"), "")...)
		}
		f.expectClose("each rank's rows", rows, Y, 1e-6)
	}
	f.mustSpare("decode c{rank}.h5 --dict d.npy --out r{rank}.npy --ranks 2", "r2.npy", "further part")
	for _, site := range f.startSites(2, "decode c{rank}.h5 --dict d.npy --out site{rank}.h5") {
		site.wait().expect(t, 0)
	}
	f.expectClose("each site's rows", append(f.array("site0.h5", "Y"), f.array("site1.h5", "Y")...), Y, 1e-6)
}

func TestShardsKnowTheirRun(t *testing.T) {
	for name, write := range map[string]string{
		"synth":   "synth --dim 4 --atoms 4 --sparsity 1 --samples 96",
		"patches": "patches a.png --size 2 --count 96 --ranks 2",
		"ordered": "patches a.png --size 2 --ordered --compression gzip",
	} {
		t.Run(name, func(t *testing.T) {
			f := newFolder(t)
			savePNG(t, f.dir, "a.png", waves(13, 9, 9))
			f.writeIdentity("d.npy", 4)
			f.mustRun(write + " --shards 3 --out p")
			f.mustRun(write + " --shards 3 --out same")
			f.mustRun(write + " --shards 3 --out q --seed 2")
			const score = "score --dict d.npy --sparsity 1 "
			for shards, want := range map[string]int{"p": 96, "p q": 192, "p/shard-0001.h5": 32, "p/shard-000[02].h5 q/shard-0001.h5": 96, "p/shard-{rank:04}.h5 --ranks 3": 96} {
				var got struct{ Samples int }
				r := f.mustRun(score + shards + " --json")
				if r.decode(t, &got); got.Samples != want || strings.Contains(r.stderr, "one run") {
					t.Errorf("%s has %d samples, not %d:\n%s", shards, got.Samples, want, r.stderr)
				}
			}
			f.mustRefuse(score+"p same", "p/shard-0000.h5", "same/shard-0000.h5", "twice")

			f.copyFile("q/shard-0002.h5", "p/shard-0002.h5")
			for _, shards := range []string{"p", "p/*.h5 --ranks 3", "p/shard-{rank:04}.h5 --ranks 3"} {
				f.mustRefuse(score+shards, "p/shard-0002.h5", "another run")
			}
			f.check(os.Remove(f.path("p/shard-0002.h5")))
			f.mustRefuse(score+"p --ranks 2", "p/shard-0002.h5 is missing")
			f.run("inspect p").expect(t, exitInput, "p/shard-0002.h5 is missing")
			f.mustRun(score+"p/*.h5", "p/shard-0002.h5 is missing")
		})
	}
}
