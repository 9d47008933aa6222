package job

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"slices"

	"example.com/cksvd/engine"
	ckio "example.com/cksvd/io"
	"example.com/cksvd/io/store"
)

// An encode's checkpoint is a folder of segments: whole codes files, each for a run of the
// corpus's rows, with a record beside it. Rows are numbered over all ranks, so another
// number of ranks can go on from them. In the end they are joined and removed.

const segmentPattern = "codes-%d-%d"

// errSegmentDue ends a segment.
var errSegmentDue = errors.New("a segment is due")

// A segment holds the codes of the corpus's rows from first up to end.
type segment struct{ first, end int64 }

// A segmentRecord is written after its segment, which counts only with it.
type segmentRecord struct {
	Bytes int64      `json:"bytes"`
	Fit   engine.Fit `json:"fit"`
}

// segments is one rank's part in an encode with a checkpoint.
type segments struct {
	*Encoding
	*checkpoints
	options ckio.CodesOptions // of the output
	earlier []segment         // found at the start, in order
	joined  []segment         // into this rank's output
	data    *corpus
	fit     engine.Fit // of the segments that begin in this rank's rows
	coded   int64      // rows that this run has added
}

func (s *segments) path(g segment, extension string) string {
	return filepath.Join(s.dir, fmt.Sprintf(segmentPattern, g.first, g.end)+extension)
}

func (s *segments) list() (found []segment, err error) {
	entries, err := os.ReadDir(s.dir)
	for _, entry := range entries {
		var g segment
		if _, err := fmt.Sscanf(entry.Name(), segmentPattern, &g.first, &g.end); err == nil && entry.Name() == filepath.Base(s.path(g, ".json")) {
			found = append(found, g)
		}
	}
	slices.SortFunc(found, func(a, b segment) int { return cmp.Compare(a.first, b.first) })
	return found, err
}

// fitOf fails for a segment that is not whole.
func (s *segments) fitOf(g segment) (engine.Fit, error) {
	var record segmentRecord
	text, err := os.ReadFile(s.path(g, ".json"))
	if err != nil {
		return record.Fit, err
	}
	info, err := os.Stat(s.path(g, ".h5"))
	if err = cmp.Or(err, json.Unmarshal(text, &record)); err == nil && info.Size() != record.Bytes {
		err = fmt.Errorf("it has %d of its %d bytes", info.Size(), record.Bytes)
	}
	return record.Fit, err
}

func (s *segments) remove(g segment) {
	os.Remove(s.path(g, ".json"))
	os.Remove(s.path(g, ".h5"))
}

func (s *segments) record(unnamed string, g segment, fit engine.Fit) error {
	info, err := os.Stat(unnamed)
	if err != nil {
		return err
	}
	if err := os.Rename(unnamed, s.path(g, ".h5")); err != nil {
		return err
	}
	return new(store.Guard).At(s.path(g, ".json")).Write(func(w io.Writer) error { return json.NewEncoder(w).Encode(segmentRecord{info.Size(), fit}) })
}

// clear removes the checkpoint of a job that has succeeded, which is as large as its output.
func (s *segments) clear() {
	for _, g := range s.joined {
		s.remove(g)
	}
	_ = s.store.Clear() // the codes are safe
}
