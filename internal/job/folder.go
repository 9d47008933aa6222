package job

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"

	"example.com/cksvd/engine/setting"
	ckio "example.com/cksvd/io"
	"example.com/cksvd/io/store"
)

// ShardPaths names so many new shards in dir.
func ShardPaths(dir string, count int) []string {
	paths := make([]string, count)
	for i := range paths {
		paths[i] = filepath.Join(dir, fmt.Sprintf("shard-%04d.h5", i))
	}
	return paths
}

// PrepareFolder makes dir, and checks that it can take the named files without harm to the inputs.
func PrepareFolder(dir string, inputs []string, names ...string) error {
	if err := os.MkdirAll(dir, 0o777); err != nil {
		return setting.Errorf("cannot make the folder <out>: %w", err)
	}
	for _, name := range names {
		if err := ckio.CheckOutput(filepath.Join(dir, name), inputs); err != nil {
			return err
		}
	}
	return nil
}

// PrepareShards returns the paths of count new shards in dir. It refuses a
// folder with further shards, which would silently join the corpus.
func PrepareShards(dir string, count int, inputs []string) ([]string, error) {
	names, paths := make([]string, count), ShardPaths(dir, count)
	for i := range names {
		names[i] = filepath.Base(paths[i])
	}
	if err := PrepareFolder(dir, inputs, names...); err != nil {
		return nil, err
	}
	entries, err := os.ReadDir(dir)
	slices.Sort(names)
	for _, entry := range entries {
		isShard, _ := filepath.Match("shard-*.h5", entry.Name())
		if _, replaced := slices.BinarySearch(names, entry.Name()); isShard && !replaced && entry.Name() != store.Marker {
			return nil, setting.Errorf("%s would join the %d new shards; remove it, or choose another <out>", filepath.Join(dir, entry.Name()), count)
		}
	}
	return paths, err
}
