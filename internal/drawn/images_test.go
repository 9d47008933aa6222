package drawn

import (
	"cmp"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
)

func (p patches) flags() []string {
	return flagsOf([]setting{{"size", "", p.Size}, {"stride", "", p.Stride}, {"keep-mean", "", p.KeepMean}})
}

// onImages is inLayout on the images themselves.
func (t *trial) onImages(args ...string) (summary, error) {
	defer func(shards []string, l layout) { t.shards, t.Layout = shards, l }(t.shards, t.Layout)
	t.shards, t.Layout.Edit = append(t.Storage.Patches.flags(), "in/images"), false
	if err := os.RemoveAll(filepath.Join(t.dir, args[0]+"-checkpoint")); err != nil {
		return summary{}, err
	}
	t.tally[args[0]+" on images"]++
	return t.inLayout(args...)
}

// encodeImages must give the codes that their ordered shards gave, and the maps and features that follow from those.
func (t *trial) encodeImages(encode []string, codes string, want outcome) error {
	p, out := t.Storage.Patches, "--out=direct-"+codes
	s, err := t.onImages(slices.Concat(encode, []string{out, "--error-maps=maps"})...)
	if err != nil {
		return err
	}
	var got outcome
	if err := t.readCodes(&got, s, "direct-"+codes); err != nil {
		return err
	}
	if err := cmp.Or(same("the codes", got.X, want.X), same("the errors", got.Errors, want.Errors), same("the means", matrix{got.Means}, matrix{want.Means}),
		t.python.call(nil, "check_places", t.dir, "direct-"+codes, codes), t.python.call(nil, "check_maps", t.dir, got.Errors, p)); err != nil || p.Pool == "" {
		return err
	}
	if _, err := t.onImages(slices.Concat(encode, []string{"--out=pooled-" + codes, "--pool=" + p.Pool, fmt.Sprintf("--grid=%d,%d", p.Grid[0], p.Grid[1])})...); err != nil {
		return err
	}
	return t.python.call(nil, "check_features", t.dir, "pooled-"+codes, got.X, got.Errors, p)
}

// trainOnImages must end as patches and then train do, where the layout does not shape the atoms.
func (t *trial) trainOnImages() error {
	p := t.Storage.Patches
	draw := flagsOf([]setting{{"count", "", p.Count}, {"keep-missing", "", true}})
	if _, err := t.command(slices.Concat([]string{"patches", "in/images", "--out=drawn", fmt.Sprint("--seed=", t.seed())}, p.flags(), draw)...); err != nil {
		return nil //nolint:nilerr // a draw has no patch that is all missing, so it may have none
	}
	_, wantErr := t.command(append([]string{"train", "drawn", "--out=of-shards.h5"}, flagsOf(t.settings())...)...)
	_, err := t.onImages(slices.Concat([]string{"train", "--out=of-images.h5"}, flagsOf(t.settings()), draw)...)
	if _, refused := errors.AsType[refusal](err); refused && wantErr != nil {
		return nil //nolint:nilerr // both ways refuse
	}
	var got, want outcome
	if err := cmp.Or(err, wantErr); err != nil {
		return err
	}
	return cmp.Or(t.python.call(&got, "read_model", t.dir, "of-images.h5"), t.python.call(&want, "read_model", t.dir, "of-shards.h5"), same("the atoms", got.D, want.D))
}
