package main

import (
	"cmp"
	"fmt"
	"math"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"testing"

	"example.com/cksvd/internal/job/inspect"
)

const formsDir = "../../io/testdata/forms/"

// tableRows returns the lines of a file of tab-separated values, keyed by its header.
func tableRows(t *testing.T, path string) (rows []map[string]string) {
	text, err := os.ReadFile(path)
	if err != nil {
		t.Fatal(err)
	}
	lines := strings.Split(strings.TrimSpace(string(text)), "\n")
	for _, line := range lines[1:] {
		row, fields := map[string]string{}, strings.Split(line, "\t")
		for i, key := range strings.Split(lines[0], "\t")[:len(fields)] {
			row[key] = fields[i]
		}
		rows = append(rows, row)
	}
	return rows
}

func inspectFiles(t *testing.T, args ...string) (found inspect.Summary) {
	t.Helper()
	mustRun(t, append([]string{"inspect", "--json"}, args...)...).decode(t, &found)
	return found
}

// formCommands gives train, encode and inspect on one shard, writing into dir.
func formCommands(dir, dictionary string, shard ...string) [][]string {
	return [][]string{
		append([]string{"train", "--atoms", "8", "--sparsity", "2", "--iters", "2", "--out", dir + "/model.h5"}, shard...),
		append([]string{"encode", "--dict", dictionary, "--out", dir + "/codes.h5"}, shard...),
		append([]string{"inspect", "--json"}, shard...),
	}
}

// formOutcome is what the three commands make of a shard.
type formOutcome struct {
	atoms []float64
	codes []float64
	sum   float64
}

func outcomeOfForm(t *testing.T, dir, dictionary string, shard ...string) formOutcome {
	commands := formCommands(dir, dictionary, shard...)
	mustRun(t, commands[0]...)
	mustRun(t, commands[1]...)
	f := folder{t, dir}
	var codes []float64
	for _, name := range []string{"/X/data", "/X/indices", "/X/indptr", "/error", "/usage"} {
		codes = append(codes, f.array("codes.h5", name)...)
	}
	return formOutcome{f.array("model.h5", "/D"), codes, *inspectFiles(t, shard...).Files[0].Sum}
}

func TestEveryFormInEveryCommand(t *testing.T) {
	cleanDir := t.TempDir()
	dictionary := cleanDir + "/model.h5"
	clean := outcomeOfForm(t, cleanDir, dictionary, formsDir+"f64.h5")
	manifest := tableRows(t, formsDir+"manifest.tsv")
	if len(manifest) != 49 {
		t.Fatalf("the manifest lists %d files", len(manifest))
	}
	for _, form := range manifest {
		t.Run(form["file"], func(t *testing.T) {
			t.Parallel()
			dir, shard := t.TempDir(), []string{formsDir + form["file"]}
			if cause, refused := strings.CutPrefix(form["expected"], "refuse: "); refused {
				for _, command := range formCommands(dir, dictionary, shard...) {
					mustRefuse(t, command, form["file"], cause)
				}
				if left, _ := os.ReadDir(dir); len(left) > 0 {
					t.Errorf("a refusal left %v", left)
				}
				return
			}
			if form["file"] == "transposed.h5" {
				mustRun(t, "inspect", shard[0]).expect(t, 0, "add --transpose")
				shard = append(shard, "--transpose")
			}
			got := outcomeOfForm(t, dir, dictionary, shard...)
			if !slices.Equal(got.atoms, clean.atoms) || !slices.Equal(got.codes, clean.codes) || got.sum != clean.sum {
				t.Errorf("same atoms: %t, same codes: %t, sum %v for %v", slices.Equal(got.atoms, clean.atoms), slices.Equal(got.codes, clean.codes), got.sum, clean.sum)
			}
		})
	}
}

func TestPublicFiles(t *testing.T) {
	const dir = "../../../shared/inputs/real/"
	if _, err := os.Stat(dir); err != nil {
		t.Skip("the public files are absent")
	}
	for _, source := range tableRows(t, dir+"SOURCES.tsv") {
		if !strings.HasPrefix(source["dataset"], "/") { // an image
			continue
		}
		got := inspectFiles(t, dir+source["file"], "--dataset", source["dataset"]).Files[0]
		want, err := strconv.ParseFloat(source["sum"], 64)
		if err != nil || math.Abs(*got.StoredSum-want) > 1e-12*want || strings.ReplaceAll(strings.Trim(fmt.Sprint(got.Shape), "[]"), " ", "x") != source["shape"] {
			t.Errorf("%s %s: %v with the sum %v, want %s with %v", source["file"], source["dataset"], got.Shape, *got.StoredSum, source["shape"], want)
		}
	}
	masked := dir + "netcdf/issue671.nc"
	if got := inspectFiles(t, masked).Files[0]; got.Missing != 209081 || math.Abs(*got.Sum-2543534.11) > 0.05 {
		t.Errorf("%d cells are missing, and the rest sum to %v", got.Missing, *got.Sum)
	}
	mustRefuse(t, formCommands(t.TempDir(), "", masked)[0], masked, "209081", "_FillValue", "--missing")
	for _, how := range []string{"skip", "mask"} {
		mustRun(t, formCommands(t.TempDir(), "", masked, "--missing", how)[0]...).expect(t, 0, "3018 of the 3164 samples")
	}
	mustRefuse(t, []string{"inspect", dir + "hdf5/tall.h5"}, "choose between /g1/g1.1/dset1.1.1 and /g2/dset2.2")
}

func TestInspectTellsWhatItFound(t *testing.T) {
	dir := t.TempDir()
	outcomeOfForm(t, dir, dir+"/model.h5", formsDir+"u8.h5")
	files := []string{formsDir + "gzip.h5", formsDir + "empty.h5", formsDir + "i16_be.h5", dir + "/model.h5", dir + "/codes.h5"}
	text := mustRun(t, append([]string{"inspect"}, files...)...).stdout
	for _, want := range []string{
		"/data", "300 x 16", "big-endian int16", "chunked, 128 x 10, gzip", "no, because", "yes",
		"8 atoms of dim 16", "2 iterations", "300 samples in 8 atoms", "3 shards: 600 samples of dim 16",
	} {
		if !strings.Contains(text, want) {
			t.Errorf("%q is not in:\n%s", want, text)
		}
	}
	if strings.Count(text, "mapped") > 3 {
		t.Errorf("only the three shards can be mapped:\n%s", text)
	}

	var found inspect.Summary
	run(t, "inspect", "--json", formsDir+"truncated.h5", formsDir+"nan.h5", formsDir+"f32.h5").expect(t, exitInput, "truncated", "NaN").decode(t, &found)
	if len(found.Files) != 2 || len(found.Errors) != 2 || found.Files[0].NonFinite != 1 {
		t.Errorf("a bad file hides the others: %+v", found)
	}
	mustRefuse(t, []string{"inspect", formsDir + "[tu][r8][a.]*"}, "differ in dim", "transposed.h5", "u8.h5")
}

func TestPythonRebuildsTheSamples(t *testing.T) {
	python := cmp.Or(os.Getenv("PYTHON"), "/usr/bin/python3")
	if os.Getenv("CI") == "" && exec.Command(python, "-c", "import h5py, scipy").Run() != nil {
		t.Skip("needs Python with h5py and SciPy")
	}
	script := []string{"../../io/testdata/rebuild.py"}
	for _, compression := range []string{"none", "gzip", "zstd"} {
		dir := filepath.Join(t.TempDir(), compression)
		mustRun(t, "synth", "--out", dir, "--dim", "32", "--atoms", "40", "--sparsity", "3", "--samples", "25000", "--compression", compression)
		mustRun(t, "train", dir, "--out", dir+"/model.h5", "--init", dir+"/truth.h5", "--sparsity", "3", "--iters", "2", "--center")
		mustRun(t, "encode", dir, "--dict", dir+"/model.h5", "--out", dir+"/codes.h5", "--sparsity", "6", "--ranks", "2", "--compression", compression)
		script = append(script, dir)
	}
	if output, err := exec.Command(python, script...).CombinedOutput(); err != nil {
		t.Fatalf("%v: %s", err, output)
	}
}
