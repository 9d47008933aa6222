package store

import (
	"cmp"
	"errors"
	"os"
	"path/filepath"
	"strings"

	"example.com/cksvd/io/internal/disk"
)

// A Ledger is the hidden folder that has a record of each output in a folder, and the pieces of the unfinished ones.
// By it a later run knows what is done, and what is ours to replace.
type Ledger struct {
	// Disposable, if set, says of a file that no record vouches for whether it may be replaced all the same.
	Disposable func(name string) bool

	guard       *Guard
	folder, dir string
}

// Ledger returns that of a folder. Outputs go by their names within it, which may have further folders.
func (g *Guard) Ledger(folder string) Ledger {
	return Ledger{guard: g, folder: folder, dir: filepath.Join(folder, ".cksvd")}
}

// LedgerFor returns a ledger for one output alone, which the user has named and so lets us replace.
func (g *Guard) LedgerFor(path string) Ledger {
	folder, name := filepath.Split(path)
	return Ledger{func(string) bool { return true }, g, folder, join(folder, ".cksvd-"+Hash(name))}
}

// join leaves any ".." to the system, which takes it after symbolic links.
func join(folder, name string) string {
	if folder == "" {
		return name
	}
	return strings.TrimSuffix(folder, "/") + "/" + name
}

// Path is that of an output.
func (l Ledger) Path(name string) string { return join(l.folder, name) }

func (l Ledger) piecesOf(name string) string { return filepath.Join(l.dir, Hash([]byte(name))) }
func (l Ledger) recordOf(name string) string { return l.piecesOf(name) + ".json" }

// Claim is Reserve and Check.
func (l Ledger) Claim(names ...string) error {
	err := l.Reserve(names...)
	for i := 0; i < len(names) && err == nil; i++ {
		_, err = l.Check(names[i])
	}
	return err
}

// Reserve makes the folder, and refuses outputs that would replace an input.
func (l Ledger) Reserve(names ...string) error {
	for _, name := range names {
		l.guard.sweepLater(l.recordOf(name))
	}
	return l.guard.claimIn(l.folder, names)
}

// Check refuses a file in an output's place that is not as we wrote it, and says whether it is the one last recorded.
// It reads the file, so ranks share this work.
func (l Ledger) Check(name string) (current bool, err error) {
	path := l.Path(name)
	if _, err := os.Lstat(path); err != nil {
		return false, nil //nolint:nilerr // there is nothing to lose
	}
	r, unrecorded := readRecord(l.recordOf(name), nil)
	if unrecorded == nil {
		if sum, err := checksum(nil, path); err == nil && (sum == r.Checksum || sum == r.Replaced && sum != 0) {
			return sum == r.Checksum, nil
		}
	}
	switch {
	case l.Disposable != nil && l.Disposable(name):
		return false, nil
	case unrecorded == nil:
		return false, errChanged(path)
	}
	return false, errForeign(path)
}

// At returns an output that will be recorded with note, as that is at the Commit.
func (l Ledger) At(name string, note any) (Output, error) {
	_, err := l.Check(name)
	if err := cmp.Or(err, os.MkdirAll(l.dir, 0o777), os.MkdirAll(filepath.Dir(l.Path(name)), 0o777)); err != nil {
		return Output{}, err
	}
	return Output{guard: l.guard, path: l.Path(name), record: func(hidden, target string) (string, error) {
		sum, err := checksum(nil, hidden)
		if err != nil {
			return "", err
		}
		r := record{Checksum: sum}
		if old, err := checksum(nil, target); err == nil && old != sum {
			r.Replaced = old
		}
		return target, r.write(l.recordOf(name), note)
	}}, nil
}

// Note reads what was noted with an output.
func (l Ledger) Note(name string, note any) error {
	if folder, err := os.Open(l.dir); err == nil { // so NFS forgets that it lacked what other ranks have since written
		folder.Close()
	}
	_, err := readRecord(l.recordOf(name), note)
	return storageFailure(err)
}

// Has reports whether there is a record of an output.
func (l Ledger) Has(name string) bool {
	_, err := os.Stat(l.recordOf(name))
	return err == nil
}

// Amend replaces the note.
func (l Ledger) Amend(name string, note any) error {
	r, err := readRecord(l.recordOf(name), nil)
	if err == nil {
		err = r.write(l.recordOf(name), note)
	}
	return storageFailure(err)
}

// Pieces returns those of an output that were made from what stamp stands for.
func (l Ledger) Pieces(name, stamp string) Pieces { return l.guard.Pieces(l.piecesOf(name), stamp, "") }

// KeepPieces removes an output's pieces of any other stamp, and what a kill left half written.
func (l Ledger) KeepPieces(name, stamp string) (err error) {
	entries, _ := os.ReadDir(l.piecesOf(name)) // listing the pieces reports a bad folder
	for _, entry := range entries {
		if !strings.HasPrefix(entry.Name(), stamp) {
			err = errors.Join(err, os.Remove(filepath.Join(l.piecesOf(name), entry.Name())))
		}
	}
	return storageFailure(err)
}

// DropPieces removes all pieces of an output.
func (l Ledger) DropPieces(name string) error { return storageFailure(os.RemoveAll(l.piecesOf(name))) }

// Close removes the ledger if it is empty, or if it is not wanted any more.
func (l Ledger) Close(wanted bool) {
	if os.Remove(l.dir); !wanted {
		os.RemoveAll(l.dir)
	}
}

// storageFailure marks an error, unless it is nil, as one for which no input is to blame.
func storageFailure(err error) error {
	if err == nil {
		return nil
	}
	return disk.Failuref("%w", err)
}
