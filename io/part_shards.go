package io

import (
	"fmt"
	"os"
	"path/filepath"
)

// arrange puts shards in the order of their runs. A folder stands for all that was written there, and must
// hold it. Files and globs may choose among a run's shards, so there a lost one gets a warning.
// Without warn, nothing is looked for.
func (l *Listing) arrange(paths []string, partOf func(string) Part, warn func(error)) ([]string, error) {
	arranged, sets, err := Arrange(paths, partOf)
	if err != nil || warn == nil {
		return arranged, err
	}
	folders := map[string]bool{}
	for _, arg := range l.arguments {
		if info, err := os.Stat(arg.text); !arg.named && err == nil && info.IsDir() {
			folders[filepath.Clean(arg.text)] = true
		}
	}
	for _, set := range sets {
		switch lost, lack := set.Lack(); {
		case lack == nil:
		case folders[filepath.Dir(set.Paths[0])]:
			return nil, fmt.Errorf("%w; restore it, or to use only the shards that are there, name them: %s", lack, filepath.Join(filepath.Dir(set.Paths[0]), "*.h5"))
		case lost:
			warn(lack)
		}
	}
	return arranged, nil
}

// CheckParts finds what [Listing.Open] would find wrong with the shards as parts of their runs. With {rank}, it takes
// the shards of so many ranks together, if it can see them.
func CheckParts(args []string, ranks int, warn func(error)) error {
	all := new(Listing)
	for rank := range ranks {
		l, err := NewListing(args, rank)
		if err != nil {
			return nil //nolint:nilerr // whoever opens the shards says so, unless they lie on another node
		}
		if all.arguments = append(all.arguments, l.arguments...); !l.Own {
			break
		}
	}
	paths, _ := all.Shards() // likewise
	_, err := all.arrange(paths, PartOf, warn)
	return err
}
