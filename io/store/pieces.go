package store

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"example.com/cksvd/io/internal/disk"
)

// A Span is the rows or tiles of an output from First up to End.
type Span struct{ First, End int64 }

// Pieces are the finished spans of an output, which any ranks add in any order and one of them joins.
// Each is a file with a record beside it. Spans count over all ranks, so other ranks can go on from them.
type Pieces struct {
	guard             *Guard
	Dir               string
	prefix, extension string
}

// Pieces returns those in dir whose names have this prefix and extension.
func (g *Guard) Pieces(dir, prefix, extension string) Pieces {
	return Pieces{g, dir, prefix, extension}
}

func (p Pieces) path(s Span, extension string) string {
	return filepath.Join(p.Dir, fmt.Sprintf("%s-%d-%d%s", p.prefix, s.First, s.End, extension))
}

// Path is where a piece lies.
func (p Pieces) Path(s Span) string { return p.path(s, p.extension) }

// Names matches the names of all pieces and records.
func (p Pieces) Names() *regexp.Regexp {
	return regexp.MustCompile(`^` + p.prefix + `-\d+-\d+(\.json|` + regexp.QuoteMeta(p.extension) + `)$`)
}

// Add returns the output for a new piece. What span and note point to counts as it is at the Commit.
func (p Pieces) Add(span *Span, note any) (Output, error) {
	if err := os.MkdirAll(p.Dir, 0o777); err != nil {
		return Output{}, disk.Failuref("%w", err)
	}
	return Output{guard: p.guard, path: p.Path(*span), isPiece: true, record: func(hidden, _ string) (string, error) {
		info, err := os.Stat(hidden)
		if err == nil {
			err = record{Bytes: info.Size()}.write(p.path(*span, ".json"), note)
		}
		return p.Path(*span), err
	}}, nil
}

// List returns the pieces in order, whole or not.
func (p Pieces) List() (found []Span, err error) {
	entries, err := os.ReadDir(p.Dir) // NFS forgets by this, too, that it lacked what other ranks have since written
	for _, entry := range entries {
		var s Span
		if _, err := fmt.Sscanf(strings.TrimPrefix(entry.Name(), p.prefix), "-%d-%d", &s.First, &s.End); err == nil && entry.Name() == filepath.Base(p.path(s, ".json")) {
			found = append(found, s)
		}
	}
	slices.SortFunc(found, func(a, b Span) int { return cmp.Compare(a.First, b.First) })
	if err == nil || errors.Is(err, fs.ErrNotExist) {
		return found, nil
	}
	return nil, disk.Failuref("%w", err)
}

// Note reads what was noted with a piece. It removes one that is not whole, and says why.
func (p Pieces) Note(s Span, note any) error {
	r, err := readRecord(p.path(s, ".json"), note)
	info, statErr := os.Stat(p.Path(s))
	if err = cmp.Or(err, statErr); err == nil && info.Size() != r.Bytes {
		err = fmt.Errorf("it has %d of its %d bytes", info.Size(), r.Bytes)
	}
	if err != nil {
		p.Remove(s)
		return fmt.Errorf("%s is damaged (%w)", p.Path(s), err)
	}
	return nil
}

// Join hands use the pieces that make up whole, in order. If use fails, and not because of the storage,
// the piece is damaged. It is then removed, so that the next run makes it anew.
func (p Pieces) Join(ctx context.Context, whole Span, use func(Span) error) error {
	found, err := p.List()
	for _, s := range found {
		if s.First != whole.First || s.End > whole.End {
			continue
		}
		if err := use(s); ctx.Err() != nil || errors.Is(err, disk.ErrStorage) {
			return cmp.Or(context.Cause(ctx), err)
		} else if err != nil {
			p.Remove(s)
			return disk.Failuref("%w; run the same command again", err)
		}
		whole.First = s.End
	}
	if err == nil && whole.First < whole.End {
		return disk.Failuref("%s lacks the work of another rank, from number %d on; all ranks must see that folder", p.Dir, whole.First)
	}
	return err
}

// Sweep removes the pieces that killed jobs left unfinished. No rank may be adding one.
func (p Pieces) Sweep() { sweep(p.Dir, p.Names().MatchString) }

// IsRecorded reports whether a file with one of the Names is a piece or a record of ours.
func (p Pieces) IsRecorded(path string) bool {
	r, err := readRecord(strings.TrimSuffix(strings.TrimSuffix(path, ".json"), p.extension)+".json", nil)
	return err == nil && r.Bytes > 0
}

// Remove removes some pieces, as far as it can.
func (p Pieces) Remove(spans ...Span) {
	for _, s := range spans {
		os.Remove(p.Path(s))
		os.Remove(p.path(s, ".json"))
	}
}
