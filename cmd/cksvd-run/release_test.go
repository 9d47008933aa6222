package main

import (
	"os"
	"slices"
	"strings"
	"testing"
)

const releaseDir = "testdata/f8311f3/"

// releaseFolder holds what the first release wrote.
func releaseFolder(t *testing.T) folder {
	f := newFolder(t)
	f.check(os.CopyFS(f.dir, os.DirFS(releaseDir)))
	return f
}

func releaseLines(t *testing.T, name string) []string {
	text, err := os.ReadFile(releaseDir + name)
	if err != nil {
		t.Fatal(err)
	}
	return strings.Split(strings.TrimSpace(string(text)), "\n")
}

func TestEveryReleasedFlagRemains(t *testing.T) {
	now := map[string][]string{}
	for _, command := range newParser("").Model.Children {
		for _, flag := range slices.Concat(command.AllFlags(false)...) {
			now[command.Name] = append(now[command.Name], "--"+flag.Name)
			if flag.Tag.Negatable != "" {
				now[command.Name] = append(now[command.Name], "--no-"+flag.Name)
			}
		}
	}
	for _, line := range releaseLines(t, "flags.txt") {
		words := strings.Fields(line)
		for _, flag := range words[1:] {
			if !slices.Contains(now[words[0]], flag) {
				t.Errorf("%s has lost %s", words[0], flag)
			}
		}
	}
}

// hasKey follows a path of keys through objects, and through any element of a list.
func hasKey(value any, path []string) bool {
	if len(path) == 0 {
		return true
	}
	if list, ok := value.([]any); ok {
		return slices.ContainsFunc(list, func(element any) bool { return hasKey(element, path) })
	}
	object, _ := value.(map[string]any)
	inner, ok := object[path[0]]
	return ok && hasKey(inner, path[1:])
}

func TestEveryReleasedJSONKeyRemains(t *testing.T) {
	f := releaseFolder(t)
	for pair := range slices.Chunk(releaseLines(t, "keys.txt"), 2) {
		var printed any
		f.mustRun(pair[0]).decode(t, &printed)
		for key := range strings.FieldsSeq(pair[1]) {
			if !hasKey(printed, strings.Split(key, ".")) {
				t.Errorf("%s has lost the key %s", pair[0], key)
			}
		}
	}
}

func TestReleasedFilesStillServe(t *testing.T) {
	for _, preset := range []string{"fast", "ksvd", "paper"} {
		t.Run(preset, func(t *testing.T) {
			f := releaseFolder(t)
			model, codes := preset+".h5", "codes-"+preset+".h5"
			f.mustRun("inspect shards " + model + " " + codes)

			f.mustRun("encode shards --out codes.h5 --dict "+model, "centered")
			f.expectClose("the means", f.array("codes.h5", "/mean"), f.array(codes, "/mean"), 1e-6)
			f.expectClose("the codes", f.denseCodes("codes.h5"), f.denseCodes(codes), 1e-4)

			train := "train shards --atoms 12 --sparsity 3 --center --ranks 2 --iters 4 --out resumed.h5 --checkpoint checkpoint-" + preset + " --preset " + preset
			f.mustRun(train, "resuming from iteration 2")
			got, want := f.model("resumed.h5"), f.model(model)
			f.expectClose("the history so far", got.History.RMSE[:2], want.History.RMSE[:2], 0)
			if preset != "fast" {
				f.expectClose("the atoms", got.D, want.D, 1e-8)
			} else if rmse := got.History.RMSE; !(rmse[3] < rmse[1]) { // its rule may improve from release to release
				t.Errorf("the resumed run has the errors %v", rmse)
			}
		})
	}
}
