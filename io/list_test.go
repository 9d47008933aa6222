package io

import (
	"os"
	"slices"
	"testing"

	"example.com/cksvd/io/store/storetest"
)

func TestList(t *testing.T) {
	t.Chdir(t.TempDir())
	for _, dir := range []string{"a", "a/sub.h5", "b[1]", "empty"} {
		must(t, os.Mkdir(dir, 0o777))
	}
	for _, name := range []string{"a/shard-10.h5", "a/shard-2.H5", "a/shard-003.npy", "a/notes.txt", "a/x.dat", "b[1]/07.nc"} {
		must(t, os.WriteFile(name, []byte("unreadable, which is for the opening to report"), 0o666))
	}
	must(t, os.Symlink("gone", "a/shard-11.h5"))
	must(t, WriteModel(storetest.At("a/truth.h5"), &Model{Atoms: 1, Dim: 1, D: []float64{1}}))
	writeCodes(t, "a/codes.h5", CodesOptions{Atoms: 1}, sparse{})
	all := []string{"a/shard-2.H5", "a/shard-003.npy", "a/shard-10.h5", "a/shard-11.h5"}
	for _, test := range []struct {
		args, want []string
		own        bool
	}{
		{args: []string{"a"}, want: all},
		{args: []string{"a/*"}, want: all},
		{args: []string{"a/*.dat", "b[1]"}, want: []string{"a/x.dat", "b[1]/07.nc"}},
		{args: []string{"a/shard-10.h5", "a/truth.h5", "a/shard-2.H5"}, want: []string{"a/shard-10.h5", "a/shard-2.H5"}},
		{args: []string{"a/truth.h5"}, want: []string{"a/truth.h5"}},
		{args: []string{"b[1]/{rank:02}.nc"}, want: []string{"b[1]/07.nc"}, own: true},
	} {
		paths, own, err := List(test.args, 7)
		if err != nil || own != test.own || !slices.Equal(paths, test.want) {
			t.Errorf("%q gives %q, %t, %v", test.args, paths, own, err)
		}
	}
	for cause, args := range map[string][]string{
		"empty: no shards":        {"empty"},
		"*.mat: no shards":        {"a/*.mat"},
		"a/7.h5: no such file":    {"a/{rank}.h5"},
		"in all shard paths or i": {"a", "{rank}.h5"},
	} {
		_, _, err := List(args, 7)
		mustMention(t, err, cause)
	}
}
