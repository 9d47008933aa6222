package drawn

import (
	"encoding/json"
	"flag"
	"fmt"
	"os"
	"slices"
	"strings"
	"testing"

	"pgregory.net/rapid"
)

var (
	build  = flag.String("build", "", "the absolute path of a checkout in which make python has run")
	withGo = flag.Bool("go", true, "also go in through this tree's Go package; turn it off for another tree's -build")
	oneJob = flag.String("job", "", "run only this job, in JSON")
	survey = flag.Bool("survey", false, "list every job that fails, and shrink none")
	keep   = flag.Bool("keep", false, "leave the folder of a job that fails")
)

// A bench runs jobs, and counts what they came to.
type bench struct {
	python *worker
	tally  map[string]int
}

func newBench(t *testing.T) bench {
	t.Helper()
	if *build == "" {
		t.Skip("it needs -build: run make test-drawn")
	}
	return bench{startWorker(t), map[string]int{}}
}

func (b bench) try(j job) error {
	dir, err := os.MkdirTemp("", "drawn")
	if err != nil {
		return err
	}
	b.tally["jobs"]++
	t := trial{job: j, python: b.python, dir: dir, tally: b.tally}
	if err = t.run(); err != nil {
		err = fmt.Errorf("%w\n-job '%v'\ncd %s\n%s", err, j, dir, strings.Join(t.commands, "\n"))
	}
	if err == nil || !*keep {
		_ = os.RemoveAll(dir) // it is among the temporary files
	}
	return err
}

func TestDrawnJobs(t *testing.T) {
	if *oneJob != "" {
		t.Skip("there is a -job")
	}
	b := newBench(t)
	rapid.Check(t, func(draws *rapid.T) {
		if err := b.try(jobs.Draw(draws, "job")); err != nil && *survey {
			t.Error(err)
		} else if err != nil {
			draws.Fatal(err)
		}
	})
	t.Log(b.tally)
	// A test that refuses all, doubts all or never pauses would pass whatever the product did.
	never := func(what string) bool { return b.tally[what] == 0 }
	if n := b.tally; !t.Failed() && n["jobs"] >= 200 && (n["refused"] > n["jobs"]/5 || n["samples in doubt"] > n["samples"]/4 ||
		slices.ContainsFunc([]string{"train paused", "encode paused", "grids", "hidden scores", "comparisons", "denoise", "inpaint"}, never)) {
		t.Error("too little was tested:", n)
	}
}

func TestJobsThatOnceFailed(t *testing.T) {
	b := newBench(t)
	text, err := os.ReadFile("testdata/found.jsonl")
	if err != nil {
		t.Fatal(err)
	}
	if *oneJob != "" {
		text = []byte(*oneJob)
	}
	for line := range strings.Lines(string(text)) {
		var j job
		if err := json.Unmarshal([]byte(line), &j); err != nil {
			t.Fatal(err)
		}
		if err := b.try(j); err != nil {
			t.Error(err)
		}
	}
}
