package main

import (
	"maps"
	"os"
	"path/filepath"
	"strings"
	"testing"
)

// mustSpare expects a refusal that leaves every file as it was, and adds none.
func (f folder) mustSpare(line string, words ...string) {
	f.t.Helper()
	before := f.contents(".")
	f.mustRefuse(line, words...)
	if !maps.Equal(before, f.contents(".")) {
		f.t.Errorf("%s changed the folder", line)
	}
}

func (f folder) copyFile(from, to string) {
	f.t.Helper()
	content, err := os.ReadFile(f.path(from))
	f.check(err)
	f.check(os.MkdirAll(filepath.Dir(f.path(to)), 0o777))
	f.writeText(to, string(content))
}

const smallEncode = "encode --dict golden/init.h5 --sparsity 2 "

func TestACheckpointSparesOtherFiles(t *testing.T) {
	f := newFolder(t)
	f.copyFile("y.h5", "d/rank-0000.h5")
	before := f.contents("d")
	f.mustRun(smallEncode + "d/rank-{rank:04}.h5 --checkpoint d --out c.h5")
	if !maps.Equal(before, f.contents("d")) {
		t.Error("the input's folder has changed")
	}
	f.mustSpare(smallEncode+"y.h5 --checkpoint d --out d/codes-0-600.h5", "its own files")
	f.mustSpare(smallTrain+"--checkpoint d --out d/rank-0000-iter-000000001.ckpt", "its own files")
	f.mustSpare(smallTrain+"--checkpoint m.h5 --out m.h5", "its own files")
	f.copyFile("y.h5", "d/codes-0-600.h5")
	f.mustSpare(smallEncode+"d/codes-0-600.h5 --checkpoint d --out c.h5", "also an input")
	f.copyFile("c.h5", "d/codes-0-600.h5")
	f.mustSpare(smallEncode+"y.h5 --checkpoint d --out c.h5", "codes-0-600.h5", "nothing shows")
}

func TestNoOutputReplacesAnInputOfAnyRank(t *testing.T) {
	f := newFolder(t)
	f.check(os.CopyFS(f.path("forms"), os.DirFS("../../io/testdata/forms")))
	f.copyFile("y.h5", "p-0.h5")
	f.copyFile("y.h5", "p-1.h5")
	f.copyFile("golden/init.h5", "m-0.h5")
	f.copyFile("golden/init.h5", "m-1.h5")
	f.check(os.Link(f.path("p-1.h5"), f.path("hard.h5")))
	f.check(os.Symlink("forms/parts", f.path("soft")))
	f.writeWaves("in/a.npy", 10, 20, 20)
	const ranks = "p-{rank}.h5 --ranks 2 "
	for _, line := range []string{
		smallEncode + ranks + "--out p-1.h5",
		smallEncode + ranks + "--out hard.h5",
		smallEncode + ranks + "--out c.h5 --cpuprofile soft/../../p-1.h5",
		"encode y.h5 --sparsity 2 --ranks 2 --dict m-{rank}.h5 --out m-1.h5",
		"score --sparsity 2 --dict m-0.h5 " + ranks + "--cpuprofile p-1.h5",
		"train forms/virtual.h5 --atoms 4 --sparsity 1 --out soft/second.h5",
		"train y.h5 --atoms 4 --sparsity 1 --holdout " + ranks + "--out p-1.h5",
		"denoise forms/external_link.h5 --out forms/parts/whole.h5",
		"denoise in --out clean --cpuprofile in/a.npy",
		"patches in --out in --cpuprofile in/a.npy",
	} {
		f.mustSpare(line, "input")
	}
}

func TestAResultReplacesNoData(t *testing.T) {
	f := newFolder(t)
	f.mustRun("synth --out s --dim 8 --atoms 8 --sparsity 2 --samples 200 --shards 2")
	f.check(os.CopyFS(f.path("parts"), os.DirFS("../../io/testdata/forms/parts")))
	const train = "train --atoms 4 --sparsity 1 --iters 1 "
	f.mustSpare(train+"--out s/shard-0000.h5 s/shard-0001.h5", "holds data")
	f.mustSpare(train+"--out parts/whole.h5 s", "holds data")
	f.mustSpare(smallEncode+"--out parts/whole.h5 y.h5", "holds data")
	f.writeText("m.h5", "")
	f.mustRun(train + "--out m.h5 s")
	f.mustRun(train + "--out m.h5 s")
}

func TestDecodeSparesTheOriginals(t *testing.T) {
	f := newFolder(t)
	f.writeWaves("scan.npy", 10, 12, 12)
	f.writeWaves("i/a.npy", 10, 12, 12)
	f.writeWaves("i/i/a.npy", 10, 12, 12)
	f.mustRun("patches scan.npy --ordered --size 4 --out s")
	f.mustRun("train s --atoms 8 --sparsity 2 --iters 1 --out m.h5")
	f.mustRun("encode s --dict m.h5 --out scan.h5")
	f.mustSpare("decode scan.h5 --dict m.h5 --out scan.npy", "scan.npy", "input")
	f.mustSpare("decode scan.h5 --dict m.h5 --out s/shard-0000.h5", "input")
	f.mustSpare("train s --atoms 8 --sparsity 2 --out m.h5 --cpuprofile scan.npy", "input")

	f.mustRun("patches scan.npy i --size 4 --shards 2 --out shuffled")
	f.mustRun("encode shuffled --dict m.h5 --out shuffled.h5")
	for _, original := range []string{"scan.npy", "i/a.npy", "i/i/a.npy"} {
		f.mustSpare("decode shuffled.h5 --dict m.h5 --out "+original, original, "input")
		f.mustSpare("score shuffled --dict m.h5 --cpuprofile "+original, original, "input")
	}

	f.mustRun("patches i --ordered --size 4 --out two")
	f.mustRun("encode two --dict m.h5 --out c.h5")
	const decode = "decode c.h5 --dict m.h5 --out "
	f.mustSpare(decode+".", "i/a.npy", "input")
	f.mustRun(decode + "rebuilt")
	f.mustRun(decode + "rebuilt --ranks 2")
	f.writeWaves("rebuilt/i/a.npy", 1, 12, 12)
	f.mustSpare(decode+"rebuilt", "rebuilt/i/a.npy", "has been changed")
	f.check(os.Rename(f.path("i"), f.path("moved")))
	f.mustSpare(decode+"moved", "moved/a.npy", "nothing shows")
}

func TestDecodeSparesTheShardsOfItsCodes(t *testing.T) {
	f, _, encode := codedExactly(t)
	f.writeWaves("p-0.npy", 10, 12, 3)
	f.writeWaves("p-1.npy", 10, 12, 3)
	for _, c := range [][2]string{
		{"p-0.npy p-1.npy", "c.h5"}, {"p-{rank}.npy --ranks 2", "c.h5"}, {"p-*.npy --ranks 3 --checkpoint saved", "c{rank}.h5"},
	} {
		f.mustRun(encode + c[0] + " --out " + c[1])
		f.mustSpare("decode --dict d.npy --out p-1.npy "+c[1], "p-1.npy", "input")
	}
	f.copyFile("c.h5", "moved/c.h5")
	f.copyFile("p-0.npy", "moved/p-0.npy")
	f.mustSpare("decode moved/c.h5 --dict d.npy --out moved/p-0.npy", "moved/p-0.npy", "input")

	f.copyFile("p-0.npy", "data/own.npy")
	within := f
	within.dir = f.path("data")
	within.mustRun("encode own.npy --dict ../d.npy --sparsity 1 --out ../moved/far.h5")
	within.mustRun("train own.npy --atoms 3 --sparsity 1 --iters 1 --out ../m.h5")
	f.mustSpare("decode moved/far.h5 --dict d.npy --out data/own.npy", "data/own.npy", "input moved/far.h5")
	f.mustRun("encode y.h5 --dict m.h5 --out c.h5")
	f.mustSpare("decode c.h5 --dict m.h5 --out data/own.npy", "data/own.npy", "input m.h5")
}

func TestDenoiseSparesOriginalsInItsFolder(t *testing.T) {
	f := newFolder(t)
	f.writeWaves("i/a.npy", 10, 20, 20)
	f.writeWaves("i/day2/a.npy", 10, 20, 20)
	f.mustSpare("denoise i --out i/day2", "i/day2/a.npy", "also an input")
	f.mustSpare("denoise i/a.npy --out i/day2 --ranks 2", "i/day2/a.npy", "nothing shows")
	f.mustRun("denoise i --out clean")
	f.mustSpare("denoise i --out clean --reference clean", "also an input")
	f.writeWaves("clean/a.npy", 1, 20, 20) // retouched
	f.mustSpare("denoise i --out clean", "clean/a.npy", "has been changed")
}

func TestShardsReplaceOnlyShardsOfOurs(t *testing.T) {
	f := newFolder(t)
	f.writeWaves("i/shard-0000.h5", 10, 20, 20)
	f.writeWaves("a.npy", 10, 20, 20)
	const synth = "synth --dim 4 --atoms 4 --sparsity 1 --samples 9 --out "
	for _, line := range []string{"patches i --out i", "patches a.npy --out i", synth + "i", "audit y.h5 --atoms 4 --lambda 0.1 --out i"} {
		f.mustSpare(line, "i/shard-0000.h5", "nothing shows")
	}
	f.copyFile("y.h5", "t/truth.h5")
	f.mustSpare(synth+"t", "t/truth.h5", "nothing shows")
	f.mustRun(synth + "s")
	f.mustRun("patches a.npy --out s")
	f.mustSpare("patches s/shard-0000.h5 --out s", "also an input")
}

func TestPhaseReplacesOnlyItsOwnFiles(t *testing.T) {
	f := newFolder(t)
	const line = "phase --experiments diagram --out p"
	f.mustRun(line)
	f.check(os.RemoveAll(f.path("p/.cksvd"))) // as earlier releases left it
	f.mustRun(line)
	f.check(os.RemoveAll(f.path("p/.cksvd")))
	f.writeText("p/diagram.csv", "my,own\n")
	f.mustSpare(line, "p/diagram.csv", "nothing shows")
}

func TestTheNextRunRemovesWhatAKilledOneLeft(t *testing.T) {
	f := newFolder(t)
	f.writeWaves("in/day/a.npy", 10, 12, 12)
	f.mustRun("patches in --ordered --size 4 --out s")
	f.mustRun("train s --atoms 8 --sparsity 2 --iters 1 --out m.h5")
	f.mustRun("encode s --dict m.h5 --out c.h5")
	for line, output := range map[string]string{
		"decode c.h5 --dict m.h5 --out rows.npy": "rows.npy", "decode c.h5 --dict m.h5 --out rebuilt": "rebuilt/day/a.npy",
		"denoise in --out clean": "clean/day/a.npy", "report m.h5 --out r.html": "r.html",
	} {
		dir, name := filepath.Split(output)
		f.copyFile("y.h5", dir+"."+name+".0123456789ab-77-ABCDEFGH.tmp") // from another node
		f.mustRun(line)
	}
	for name := range f.contents(".") {
		if strings.HasSuffix(name, ".tmp") || strings.HasSuffix(name, "lock") {
			t.Errorf("%s is left", name)
		}
	}
}
