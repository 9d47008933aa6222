package store

import (
	"cmp"
	"encoding/json"
	"os"
)

// A record is a JSON object that describes one file: the store's facts, and the fields of the job's own note.
// It is written before its file takes its name, and so is never missing.
type record struct {
	Bytes    int64  `json:"bytes,omitempty"`    // of a piece
	Checksum uint32 `json:"checksum,omitempty"` // of an output in a ledger
	Replaced uint32 `json:"replaced,omitempty"` // the checksum of its forerunner, which a kill may have left in place
}

// write need not sync: a record that a power cut spoils only has its file made again.
func (r record) write(path string, note any) error {
	fields := map[string]json.RawMessage{}
	for _, part := range []any{note, r} {
		text, err := json.Marshal(part)
		if err == nil && part != nil {
			err = json.Unmarshal(text, &fields)
		}
		if err != nil {
			return err
		}
	}
	text, _ := json.Marshal(fields) // they have been parsed
	hidden := hiddenPath(path, os.Getpid())
	if err := os.WriteFile(hidden, text, 0o666); err != nil {
		os.Remove(hidden)
		return err
	}
	return os.Rename(hidden, path)
}

// readRecord also fills in note, which may be nil.
func readRecord(path string, note any) (r record, err error) {
	text, err := os.ReadFile(path)
	return r, cmp.Or(err, json.Unmarshal(text, &r), json.Unmarshal(text, &note))
}
