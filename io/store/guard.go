// Package store is the one way to write a file. It keeps outputs whole, keeps them off inputs and other
// people's files, keeps the pieces from which a job resumes, and tells whether an input is still the same.
package store

import (
	"cmp"
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"sync"
	"syscall"

	"example.com/cksvd/engine/setting"
	"example.com/cksvd/io/array/h5"
	"example.com/cksvd/io/internal/disk"
)

// A Guard stands between one rank of a job and the file system. The job names its inputs, and then claims its
// outputs, and so is refused before any work. An output is checked again when it is created, claimed or not.
type Guard struct {
	// Behind, if set, lists the further files that an input draws on.
	Behind func(input string) []string
	// Sources, set with it, lists those that it was made from. They may be a great many, as for ProtectSamples.
	Sources func(input string) []string

	turn     sync.Mutex
	inputs   []string                   // not yet in known
	samples  []func() []string          // not yet in inputs
	untraced []string                   // inputs whose Sources are not yet in known
	known    map[fileID]string          // why each may not be replaced
	claimed  map[string]string          // the outputs, by their resolved paths
	replaced map[fileID]string          // those of them that are there already
	locks    []string                   // the outputs to hold
	stems    map[string]map[string]bool // of the outputs, by folder
	stores   map[string][]string        // the Zarrs around each folder
	sealed   sync.Map                   // the Zarrs that were found to be ours, with their versions
	releases []func()

	watched      []*Input
	byPath       map[string]*Input
	watchedBytes int64
}

// A fileID is the same for every name and link of a file.
type fileID struct{ device, inode uint64 }

func idIn(info os.FileInfo) fileID {
	stat := info.Sys().(*syscall.Stat_t)
	return fileID{stat.Dev, stat.Ino}
}

func idOf(path string) (id fileID, exists bool) {
	info, err := os.Stat(path)
	if err != nil {
		return id, false
	}
	return idIn(info), true
}

// FirstShared is the first of some paths whose file is among the others under any name, or empty.
func FirstShared(paths, others []string) string {
	known := map[fileID]bool{}
	for _, other := range others {
		if id, exists := idOf(other); exists {
			known[id] = true
		}
	}
	for _, path := range paths {
		if id, _ := idOf(path); known[id] {
			return path
		}
	}
	return ""
}

// Protect keeps outputs off some files, and off all that is Behind them or among their Sources. Paths without a file are passed over.
func (g *Guard) Protect(inputs ...string) {
	g.turn.Lock()
	defer g.turn.Unlock()
	g.inputs = append(g.inputs, inputs...)
}

// ProtectSamples is Protect for files that may be a great many, and are neither models nor codes.
// They are listed only if an output would replace something else than those.
func (g *Guard) ProtectSamples(list func() []string) { g.samples = append(g.samples, list) }

// IsResult reports whether path is one of our models or codes files.
func IsResult(path string) bool {
	kind, _ := h5.Identify(path)
	return kind == "model" || kind == "codes"
}

// admit refuses an output that would replace an input, or lie within one.
func (g *Guard) admit(path string) error {
	id, exists := idOf(path)
	g.turn.Lock()
	defer g.turn.Unlock()
	stores := g.around(Resolved(path))
	if !exists && stores == nil {
		return nil
	}
	maybeSamples := stores != nil || !IsResult(path)
	if maybeSamples {
		for _, list := range g.samples {
			g.inputs = append(g.inputs, list()...)
		}
		g.samples = nil
	}
	for _, input := range g.inputs {
		if input == "" {
			continue
		}
		for _, store := range g.around(filepath.Clean(input)) {
			g.learn(store, "holds the input "+input)
		}
		if g.learn(input, "is also an input") && g.Behind != nil {
			for _, other := range g.Behind(input) {
				g.learn(other, "holds the data of the input "+input)
			}
			g.untraced = append(g.untraced, input)
		}
	}
	for ; maybeSamples && len(g.untraced) > 0; g.untraced = g.untraced[1:] {
		for _, source := range g.Sources(g.untraced[0]) {
			g.learn(source, "holds the data of the input "+g.untraced[0])
		}
	}
	if g.inputs = nil; g.known[id] != "" {
		return fmt.Errorf("the output %s %s; write elsewhere", path, g.known[id])
	}
	for _, store := range stores {
		if id, _ := idOf(store); g.known[id] != "" {
			return fmt.Errorf("the output %s would lie within the Zarr %s, which %s; write elsewhere", path, store, strings.Replace(g.known[id], "also ", "", 1))
		}
	}
	return nil
}

// learn reports whether there is such a file, and the reason is news.
func (g *Guard) learn(path, reason string) bool {
	id, exists := idOf(path)
	if !exists || g.known[id] == reason || g.known[id] == "is also an input" {
		return false
	}
	put(&g.known, id, reason)
	return true
}

func put[K comparable, V any](m *map[K]V, key K, value V) {
	if *m == nil {
		*m = map[K]V{}
	}
	(*m)[key] = value
}

// At returns the output at path.
func (g *Guard) At(path string) Output { return Output{guard: g, path: path} }

// Claim refuses files that the user has named as outputs, if they cannot or must not be written. It passes over "".
func (g *Guard) Claim(paths ...string) error {
	for _, path := range paths {
		if path == "" {
			continue
		}
		if err := cmp.Or(g.Probe(path), g.claim(path)); err != nil {
			return err
		}
		g.Exclusive(path)
	}
	return nil
}

// Probe finds out whether a file could be written.
func (g *Guard) Probe(path string) error {
	if IsFolderName(path) {
		folder, err := g.At(path).CreateFolder(nil)
		if err == nil {
			folder.Abort()
		}
		return err
	}
	file, err := g.At(path).Create()
	if err == nil {
		file.Abort()
	}
	return err
}

func (g *Guard) claim(path string) error {
	resolved := Resolved(path)
	if g.claimed[resolved] != "" {
		return fmt.Errorf("two outputs are both %s", path)
	}
	put(&g.claimed, resolved, path)
	if id, exists := idOf(path); exists {
		put(&g.replaced, id, path)
	}
	g.sweepLater(resolved)
	return g.admit(path)
}

// CheckClaims refuses an output that was claimed before the input that it would replace was named.
func (g *Guard) CheckClaims() error {
	for _, path := range g.claimed {
		if err := g.admit(path); err != nil {
			return err
		}
	}
	return nil
}

// claimIn makes a folder for outputs that the user has not named one by one.
func (g *Guard) claimIn(dir string, names []string) error {
	for _, name := range names {
		if err := g.claim(join(dir, name)); err != nil {
			return err
		}
	}
	if err := os.MkdirAll(dir, 0o777); err != nil {
		return fmt.Errorf("cannot make the folder %s: %w", dir, disk.Cause(err))
	}
	return g.Probe(join(dir, "cksvd-probe"))
}

func errChanged(path string) error {
	return fmt.Errorf("%s has been changed since cksvd wrote it, and would be replaced; move or remove it, or write elsewhere", path)
}

func errForeign(path string) error {
	return fmt.Errorf("%s would be replaced, but nothing shows that cksvd wrote it; move or remove it, or write elsewhere", path)
}

// ClaimNames keeps, for the job's own files, all names in dir that match. It refuses an input or output with such a
// name, and a file that is not ours. It follows the job's other claims.
func (g *Guard) ClaimNames(dir string, names *regexp.Regexp, isOurs func(path string) bool) error {
	resolved := Resolved(dir)
	if err := g.admit(join(dir, "*")); err != nil {
		return err
	}
	for path, given := range g.claimed {
		if path == resolved || filepath.Dir(path) == resolved && names.MatchString(filepath.Base(path)) {
			return fmt.Errorf("the output %s has a name that the job needs for its own files; write elsewhere", given)
		}
	}
	entries, _ := os.ReadDir(dir) // there may be no such folder yet
	for _, entry := range entries {
		if path := join(dir, entry.Name()); !names.MatchString(entry.Name()) {
			continue
		} else if err := g.admit(path); err != nil {
			return err
		} else if !isOurs(path) {
			return errForeign(path)
		}
	}
	return nil
}

// Exclusive has Begin hold a file or folder against other jobs.
func (g *Guard) Exclusive(path string) { g.locks = append(g.locks, path) }

func (g *Guard) sweepLater(path string) {
	stems := g.stems[filepath.Dir(path)]
	put(&stems, stem(path), true)
	put(&g.stems, filepath.Dir(path), stems)
}

// Begin holds the outputs, and removes what killed jobs left of them. All ranks must call it before any writes.
// Copies that a launcher has started without telling them their ranks fail here, and do not pass for a success.
func (g *Guard) Begin() error {
	for _, path := range g.locks {
		dir, name := filepath.Split(Resolved(path))
		lock := dir + "." + name + ".lock"
		if info, err := os.Stat(path); err == nil && info.IsDir() && !IsFolderName(path) {
			lock = join(path, folderLock)
		}
		refusal := setting.Errorf("another running job writes %s; choose another <out>, or if both should be ranks of one job, set CKSVD_RANK and CKSVD_SIZE", path)
		if err := g.Hold(lock, refusal); err != nil {
			return err
		}
	}
	for dir, stems := range g.stems {
		sweep(dir, func(stem string) bool { return stems[stem] })
	}
	g.locks, g.stems = nil, nil
	return nil
}

// Release ends the job's hold on its outputs.
func (g *Guard) Release() {
	for _, release := range slices.Backward(g.releases) {
		release()
	}
	g.releases = nil
}
