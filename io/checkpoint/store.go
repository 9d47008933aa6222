package checkpoint

import (
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"math"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"example.com/cksvd/io/store"
)

const namePattern = "rank-%04d-iter-%09d.ckpt"

const lockName = ".lock"

// Names matches the names of all ranks' checkpoints.
func Names() *regexp.Regexp { return regexp.MustCompile(`^rank-\d+-iter-\d+\.ckpt$`) }

// Store is one rank's checkpoints in a folder, which other ranks may share.
type Store struct {
	guard *store.Guard
	dir   string
	rank  int
}

// Open creates dir if need be. Rank 0 holds it against other jobs until the guard's Release.
func Open(guard *store.Guard, dir string, rank int) (*Store, error) {
	if err := os.MkdirAll(dir, 0o777); err != nil {
		return nil, err
	}
	s := &Store{guard, dir, rank}
	if err := guard.Probe(s.path(math.MaxInt32)); err != nil || rank != 0 {
		return s, err
	}
	return s, guard.Hold(filepath.Join(dir, lockName), fmt.Errorf("another running job keeps its checkpoints in %s; give each job its own folder", dir))
}

// IsHeld reports whether this is a folder that a rank 0 has opened.
func (s *Store) IsHeld() bool {
	_, err := os.Stat(filepath.Join(s.dir, lockName))
	return err == nil
}

// Load returns this rank's sound checkpoints, newest first, and an error for each damaged one.
func (s *Store) Load() (sound []*Checkpoint, damaged []error, err error) {
	iterations, _, err := s.list()
	if err != nil {
		return nil, nil, err
	}
	for _, iteration := range iterations {
		c, err := readFile(s.path(iteration))
		switch _, unreadable := errors.AsType[*fs.PathError](err); {
		case unreadable:
			return nil, nil, err
		case errors.Is(err, errVersion):
			return nil, nil, fmt.Errorf("%s was %w", s.path(iteration), err)
		case err != nil:
			damaged = append(damaged, fmt.Errorf("%s is damaged: %w", s.path(iteration), err))
		default:
			sound = append(sound, c)
		}
	}
	slices.SortFunc(sound, func(a, b *Checkpoint) int { return cmp.Compare(b.Iteration, a.Iteration) })
	return sound, damaged, nil
}

func readFile(path string) (*Checkpoint, error) {
	file, err := os.Open(path)
	if err != nil {
		return nil, err
	}
	defer file.Close()
	info, err := file.Stat()
	if err != nil {
		return nil, err
	}
	c := new(Checkpoint)
	return c, c.read(file, info.Size())
}

// Save writes c whole or not at all, and then removes this rank's other
// checkpoints, except that of the iteration keep.
func (s *Store) Save(c *Checkpoint, keep int) error {
	if err := s.guard.At(s.path(c.Iteration)).Write(c.write); err != nil {
		return err
	}
	return s.removeAllBut(c.Iteration, keep)
}

// Clear removes this rank's checkpoints.
func (s *Store) Clear() error { return s.removeAllBut() }

func (s *Store) removeAllBut(keep ...int) error {
	iterations, unfinished, err := s.list()
	for _, path := range unfinished {
		err = errors.Join(err, os.Remove(path))
	}
	for _, iteration := range iterations {
		if !slices.Contains(keep, iteration) {
			err = errors.Join(err, os.Remove(s.path(iteration)))
		}
	}
	return err
}

func (s *Store) path(iteration int) string {
	return filepath.Join(s.dir, fmt.Sprintf(namePattern, s.rank, iteration))
}

// list returns the iterations for which this rank has a file, and
// the hidden files of saves that a crash cut short.
func (s *Store) list() (iterations []int, unfinished []string, err error) {
	entries, err := os.ReadDir(s.dir)
	for _, entry := range entries {
		var rank, iteration int
		name, hidden := strings.CutPrefix(entry.Name(), ".")
		switch _, err := fmt.Sscanf(name, "rank-%d-iter-%d.ckpt", &rank, &iteration); {
		case err != nil || rank != s.rank:
		case hidden && strings.HasSuffix(name, ".tmp"):
			unfinished = append(unfinished, filepath.Join(s.dir, entry.Name()))
		case entry.Name() == filepath.Base(s.path(iteration)):
			iterations = append(iterations, iteration)
		}
	}
	return iterations, unfinished, err
}
