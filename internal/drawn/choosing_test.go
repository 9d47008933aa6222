package drawn

import (
	"cmp"
	"errors"
	"fmt"
	"math"
	"math/rand/v2"
	"path/filepath"
	"slices"
	"strings"

	"gonum.org/v1/gonum/floats"
)

// A row is one of select's table.
type row struct {
	Atoms, Sparsity, Iterations int
	Lambda, RMSE                float64
	HiddenRMSE                  float64 `json:"hidden_rmse"`
	StopReason                  string  `json:"stop_reason"`
	Model                       string
}

type selection struct {
	row
	Trials []row
}

// refusedFor reports that err is a refusal with those words.
func refusedFor(err error, words string) bool {
	message, refused := errors.AsType[refusal](err)
	return refused && strings.Contains(string(message), words)
}

// selectOnAnyRanks must give one table, however the samples are stored, and choose a model that train gives too.
// With eight sizes some trials are dropped, and with four none.
func (t *trial) selectOnAnyRanks() error {
	if t.Training == nil {
		return nil
	}
	j, atoms, c := t.job, t.Samples.Atoms, t.Coding
	grid := []string{fmt.Sprintf("--atoms=%d,%d,%d,%d", atoms+1, atoms+2, atoms+5, atoms+3)}
	if c.Sparsity > 0 {
		grid = append(grid, fmt.Sprintf("--sparsity=%d,%d", c.Sparsity, c.Sparsity+1))
	} else if c.Lambda > 0 {
		grid = append(grid, fmt.Sprintf("--lambda=%v,%v", c.Lambda, c.Lambda/2))
	}
	j.Samples.Atoms, j.Coding.Sparsity, j.Coding.Lambda = 0, 0, 0
	flags := slices.Concat([]string{"select", "--out=sizes", "--holdout-share=0.25"}, flagsOf(j.settings()), grid)
	var want, got selection
	wantErr := t.commandInto(&want, slices.Concat(flags, []string{"in/plain.npy", "--threads=1"})...)
	err := t.commandInto(&got, slices.Concat(flags, t.allShards(), flagsOf([]setting{{"ranks", "", t.Layout.Ranks + 1}, {"threads", "", t.Layout.Threads}}))...)
	distinct := slices.CompactFunc(slices.SortedFunc(slices.Values(t.Y), slices.Compare), slices.Equal)
	if refusedFor(wantErr, "") && refusedFor(err, "") && (len(distinct) < 10 || hasHoles(t.Y...)) {
		return nil // too few samples are left on one side
	} else if err := cmp.Or(wantErr, err); err != nil {
		return err
	}
	t.tally["grids"]++
	if got.row != want.row || !slices.Equal(got.Trials, want.Trials) || len(want.Trials) != 4*len(grid) {
		return fmt.Errorf("its table is\n\t%v, but on one rank\n\t%v", got, want)
	}
	if !slices.Contains(want.Trials, want.row) || want.StopReason == "dropped" {
		return fmt.Errorf("the choice %v is no finished trial", want.row)
	} else if want.StopReason == "empty codes" { // which train refuses
		return nil
	}
	j.Samples.Atoms, j.Coding.Sparsity, j.Coding.Lambda = got.Atoms, got.Sparsity, got.Lambda
	if _, err := t.command(append([]string{"train", "in/plain.npy", "--out=rest.h5", "--holdout-share=0.25"}, flagsOf(j.settings())...)...); err != nil {
		return err
	}
	var chosen, trained outcome
	return cmp.Or(t.python.call(&chosen, "read_model", t.dir, got.Model), t.python.call(&trained, "read_model", t.dir, "rest.h5"), same("the atoms", chosen.D, trained.D))
}

// predictHiddenCells holds select to Python's hidden_score, which worker.py holds to hiding each cell by hand.
func (t *trial) predictHiddenCells() error {
	var rmse float64
	var model any = t.planted
	parameters := parametersOf(append(t.Coding.settings(), setting{"", "n_jobs", t.Layout.Threads}))
	if t.Training != nil {
		model = filepath.Join(t.dir, "plain.h5")
	}
	err := t.python.call(&rmse, "hidden_score", t.Y, model, parameters)
	if refusedFor(err, "no cell") && !slices.ContainsFunc(t.Y, func(y []float64) bool { return len(t.model.problem(y).y) > 0 }) {
		return nil
	}
	if t.tally["hidden scores"]++; err != nil || t.Training == nil {
		return err
	}
	var s selection
	command := slices.Concat([]string{"select", "in/plain.npy"}, flagsOf(t.settings()))
	if err := cmp.Or(t.mustRefuse("trained on too", append(command, "--holdout=in/../in/plain.npy")...),
		t.python.call(nil, "save", t.dir, "copy.npy", t.Y), t.commandInto(&s, append(command, "--holdout=copy.npy")...)); err != nil {
		return err
	}
	if !(math.Abs(s.HiddenRMSE-rmse) <= 1e-12*rmse) {
		return fmt.Errorf("select has %v, and Python %v", s.HiddenRMSE, rmse)
	}
	return nil
}

// compareAtoms seeks the job's atoms among unrelated ones, and among shuffled, flipped and spoilt copies of some.
func (t *trial) compareAtoms() error {
	D, random := t.plain.D, rand.New(rand.NewPCG(t.Samples.Seed, 3))
	unrelated := samples{Seed: t.seed(), Atoms: 24}.plant(len(D[0]))
	copies := slices.Clone(unrelated[:1+random.IntN(len(unrelated))])
	for k := range copies {
		copies[k] = floats.AddScaledTo(make([]float64, len(D[0])), D[random.IntN(len(D))], random.Float64()/2, copies[k])
		floats.Scale(random.NormFloat64()*t.Samples.Scale, copies[k])
	}
	others, paths := []matrix{copies, unrelated}[:1+random.IntN(2)], []string{}
	for i, other := range others {
		paths = append(paths, filepath.Join(t.dir, fmt.Sprintf("other-%d.npy", i)))
		if err := t.python.call(nil, "save", t.dir, filepath.Base(paths[i]), other); err != nil {
			return err
		}
	}
	var found struct {
		Cosines  []float64
		Partners [][]int
		Matched  float64
	}
	var inPython []float64
	dict, _ := t.dict()
	if err := cmp.Or(t.commandInto(&found, slices.Concat([]string{"compare", "--threads=1", strings.TrimPrefix(dict, "--dict=")}, paths)...),
		t.python.call(&inPython, "compare", D, paths, t.Layout.Threads)); err != nil {
		return err
	}
	t.tally["comparisons"]++
	least := slices.Repeat([]float64{1}, len(D))
	for i, other := range others {
		cosines, err := judgePairs(D, other, found.Partners[i])
		if err != nil {
			return err
		}
		for k := range least {
			least[k] = min(least[k], cosines[k])
		}
	}
	matched := float64(floats.Count(func(cosine float64) bool { return cosine >= 0.9 }, least)) / float64(len(D))
	return cmp.Or(near("the cosines", matrix{found.Cosines}, matrix{least}, func(int) float64 { return 1e-12 }),
		same("Python's cosines", matrix{inPython}, matrix{found.Cosines}), same("the share that recurs", matrix{{found.Matched}}, matrix{{matched}}))
}

// judgePairs gives each atom's |cos| with its partner. Taking the closest pair first, again and again, is the
// only way to leave no two atoms that are closer to each other than to their partners. Ties may go either way.
func judgePairs(A, B matrix, partners []int) ([]float64, error) {
	const tie = 1e-6
	cosine := func(i, j int) float64 { return math.Abs(floats.Dot(A[i], B[j])) / norm(A[i]) / norm(B[j]) }
	ofA, ofB := make([]float64, len(A)), make([]float64, len(B))
	for i, j := range partners {
		if j >= 0 && slices.Index(partners, j) != i {
			return nil, fmt.Errorf("atom %d is the partner of two", j)
		} else if j >= 0 {
			ofA[i], ofB[j] = cosine(i, j), cosine(i, j)
		}
	}
	for i := range A {
		for j := range B {
			if cosine(i, j) > max(ofA[i], ofB[j])+tie {
				return nil, fmt.Errorf("atoms %d and %d have |cos| %v, but with their partners only %v and %v", i, j, cosine(i, j), ofA[i], ofB[j])
			}
		}
	}
	return ofA, nil
}
