package drawn

import (
	"cmp"
	"errors"
	"fmt"
	"math"
	"os"
	"path/filepath"
	"slices"
	"strings"
)

// mishaps are what a user may do after a job. Each gets the job's encode, without --out, and the rows that decode gave.
var mishaps = map[string]func(t *trial, encode []string, rebuilt matrix) error{
	"score": func(t *trial, encode []string, _ matrix) error {
		score := slices.Concat([]string{"score"}, encode[1:], t.ranks(t.Layout.Ranks))
		if !slices.ContainsFunc(t.Y, func(y []float64) bool { return len(t.model.problem(y).y) > 0 }) {
			return t.mustRefuse("no cell", score...)
		}
		s, err := t.command(score...)
		if err == nil && !(math.Abs(s.RMSE-t.plain.RMSE) <= 1e-12*t.plain.RMSE) {
			err = fmt.Errorf("it gives %v, and encode %v", s.RMSE, t.plain.RMSE)
		}
		return err
	},

	"select":       func(t *trial, _ []string, _ matrix) error { return t.selectOnAnyRanks() },
	"hidden_score": func(t *trial, _ []string, _ matrix) error { return t.predictHiddenCells() },
	"compare":      func(t *trial, _ []string, _ matrix) error { return t.compareAtoms() },

	// The trial sees to it that the input is unchanged, too.
	"an input as the output": func(t *trial, encode []string, _ matrix) error {
		inputs, err := filepath.Glob(filepath.Join(t.dir, "in", "shards", "*"))
		if err := cmp.Or(err, os.Symlink("in/shards", filepath.Join(t.dir, "link"))); err != nil {
			return err
		}
		name := filepath.Base(inputs[int(t.Samples.Seed)%len(inputs)])
		out := "--out=" + []string{"link/", "in/../in/shards/"}[t.Samples.Seed%2] + name
		if err := t.mustRefuse(name, slices.Concat(encode, t.ranks(t.Layout.Ranks), []string{out})...); err != nil || t.Training == nil {
			return err
		}
		return t.mustRefuse(name, slices.Concat([]string{"train", out}, t.shards, flagsOf(t.settings()), t.ranks(t.Layout.Ranks))...)
	},

	"parts in another order": func(t *trial, encode []string, rebuilt matrix) error {
		parts, err := t.encodeParts(encode, 3)
		if err != nil {
			return err
		}
		slices.Reverse(parts)
		return t.decodesTo(rebuilt, encode[1], parts...)
	},

	"a missing part": func(t *trial, encode []string, _ matrix) error {
		parts, err := t.encodeParts(encode, 3)
		if err != nil || len(parts) == 1 {
			return err
		}
		if err := os.Remove(filepath.Join(t.dir, parts[int(t.Samples.Seed)%len(parts)])); err != nil {
			return err
		}
		return t.mustRefuse("part", "decode", "part-{rank}.h5", encode[1], "--out=again.npy")
	},

	"a stale part": func(t *trial, encode []string, rebuilt matrix) error {
		_, errMore := t.encodeParts(encode, 3)
		_, errFewer := t.encodeParts(encode, 2)
		if err := cmp.Or(errMore, errFewer); err != nil {
			return err
		}
		err := t.decodesTo(rebuilt, encode[1], "part-{rank}.h5")
		if message, refused := errors.AsType[refusal](err); refused && strings.Contains(string(message), "part-2.h5") {
			return nil
		}
		return err
	},
}

// ranks is the flag for so many, unless the shards' names fix their number.
func (t *trial) ranks(n int) []string {
	if t.Storage.Naming == "rank" {
		n = t.Storage.Files
	}
	return []string{fmt.Sprint("--ranks=", n)}
}

func (t *trial) mustRefuse(naming string, args ...string) error {
	_, err := t.command(args...)
	if message, refused := errors.AsType[refusal](err); !refused || !strings.Contains(string(message), naming) {
		return fmt.Errorf("%s was not refused for %s: %v", args[0], naming, err) //nolint:errorlint // it may be nil
	}
	return nil
}

func (t *trial) encodeParts(encode []string, ranks int) (parts []string, err error) {
	if _, err := t.command(slices.Concat(encode, t.ranks(ranks), []string{"--out=part-{rank}.h5"})...); err != nil {
		return nil, err
	}
	parts, err = filepath.Glob(filepath.Join(t.dir, "part-*.h5"))
	for i := range parts {
		parts[i] = filepath.Base(parts[i])
	}
	return parts, err
}

func (t *trial) decodesTo(rebuilt matrix, dict string, codes ...string) error {
	var again outcome
	if _, err := t.command(append([]string{"decode", dict, "--out=again.npy"}, codes...)...); err != nil {
		return err
	}
	if err := t.python.call(&again, "read_rebuilt", t.dir, "again.npy"); err != nil {
		return err
	}
	return same("the rebuilt samples", again.Rebuilt, rebuilt)
}

// resumeOnOtherSamples tries a paused job's command on a copy of its samples in which one cell differs.
func (t *trial) resumeOnOtherSamples(args []string) error {
	Y := slices.Clone(t.Y)
	row := int(t.Samples.Seed) % len(Y)
	Y[row] = slices.Clone(Y[row])
	if Y[row][0] *= 2; Y[row][0] == 0 || math.IsNaN(Y[row][0]) {
		Y[row][0] = t.Samples.Scale
	}
	if err := t.python.call(nil, "save", t.dir, "edited.npy", Y); err != nil {
		return err
	}
	args = slices.DeleteFunc(slices.Clone(args), func(arg string) bool { return slices.Contains(t.shards, arg) })
	return t.mustRefuse("data", append(args, "edited.npy")...)
}
