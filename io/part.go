package io

import (
	"cmp"
	"crypto/sha256"
	"encoding/json"
	"fmt"
	"iter"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"example.com/cksvd/io/array/h5"
	"example.com/cksvd/io/internal/hdf5"
)

// A Part is a file's place among those that one run wrote, as its root attribute "part" records it.
// A file without a record has no Run.
type Part struct {
	Run   string `json:"run"`
	Index int    `json:"index"`
	// Parts counts the run's files. A writer that cannot know that beforehand gives it in the last alone.
	Parts int   `json:"parts,omitempty"`
	First int64 `json:"first"` // among the run's rows
	Rows  int64 `json:"rows"`
	// Unrecorded is true of a file of ours without a record, as earlier releases wrote them.
	Unrecorded bool `json:"unrecorded,omitempty"`
}

// RunOf names a run after what its files depend on, so that the same job writes the same record.
func RunOf(values ...any) string {
	return fmt.Sprintf("%.8x", sha256.Sum256(fmt.Appendf(nil, "%v", values)))
}

func (p Part) write(file hdf5.Object, rows int64) error {
	if p.Rows = rows; p.Run == "" {
		return nil
	}
	text, _ := json.Marshal(p) // it has only text and whole numbers
	return file.SetAttributes(hdf5.Named{Name: "part", Value: string(text)})
}

// PartOf leaves it to the file's reader to say why it cannot be opened.
func PartOf(path string) (p Part) {
	file, err := h5.OpenFile(path)
	if err != nil {
		return p
	}
	defer file.Close()
	record, _ := file.Attribute("part")
	if json.Unmarshal([]byte(record.Text), &p) != nil || p.Index < 0 || p.Parts != 0 && p.Parts <= p.Index {
		kind, _ := file.Attribute("kind")
		return Part{Unrecorded: kind.Text == kindShard || kind.Text == kindCodes} // or another program's attribute of that name
	}
	return p
}

// A Set is the files of one run among those that were given.
type Set struct {
	Paths []string // in the run's order
	parts []Part
	slots []int // among those given
}

// Arrange puts the files of each run in their order, in the places that they have among paths.
// It refuses a part that is there twice, and files of different runs that are named as one series.
func Arrange(paths []string, partOf func(path string) Part) (arranged []string, sets []*Set, err error) {
	parts, byRun, bySeries := make([]Part, len(paths)), map[string]*Set{}, map[series]int{}
	for i, path := range paths {
		if parts[i] = partOf(path); parts[i].Run == "" {
			continue
		}
		if s, numbered := seriesOf(path, parts[i].Index); numbered {
			if first, known := bySeries[s]; !known {
				bySeries[s] = i
			} else if parts[first].Run != parts[i].Run {
				return nil, nil, otherRun(path, paths[first])
			}
		}
		if byRun[parts[i].Run] == nil {
			sets = append(sets, new(Set))
			byRun[parts[i].Run] = sets[len(sets)-1]
		}
		byRun[parts[i].Run].slots = append(byRun[parts[i].Run].slots, i)
	}
	for i, path := range paths {
		for s := range numbersIn(path) {
			if first, known := bySeries[s]; known && parts[i].Unrecorded {
				return nil, nil, otherRun(path, paths[first])
			}
		}
	}
	arranged = slices.Clone(paths)
	for _, s := range sets {
		order := slices.Clone(s.slots)
		slices.SortStableFunc(order, func(a, b int) int { return parts[a].Index - parts[b].Index })
		for n, i := range order {
			// A run's only file may be given twice, like any other file.
			if n > 0 && s.parts[n-1].Index == parts[i].Index && parts[i].Parts != 1 {
				return nil, nil, fmt.Errorf("%s and %s are the same part of one run, whose samples would count twice; leave out one", s.Paths[n-1], paths[i])
			}
			s.Paths, s.parts, arranged[s.slots[n]] = append(s.Paths, paths[i]), append(s.parts, parts[i]), paths[i]
		}
	}
	return arranged, sets, nil
}

func otherRun(path, first string) error {
	return fmt.Errorf("%s is from another run than %s, so one of them is stale or foreign; remove it, or write all again", path, first)
}

// Lack is nil if the set is whole, and otherwise names a part that is not in it.
// lost says that this part does not lie beside the others either, so that it was not left out by choice.
func (s *Set) Lack() (lost bool, lack error) {
	last := s.parts[len(s.parts)-1]
	parts := cmp.Or(last.Parts, last.Index+2)
	names, numbered := seriesOf(s.Paths[0], s.parts[0].Index)
	for index := 0; index < parts && !lost; index++ {
		if _, given := slices.BinarySearchFunc(s.parts, index, func(p Part, index int) int { return p.Index - index }); given {
			continue
		}
		name := fmt.Sprintf("the one of index %d", index)
		if lost = true; numbered {
			name = names.path(index, s.Paths[0])
			_, err := os.Stat(name)
			lost = err != nil
		}
		if lost || lack == nil {
			count := strconv.Itoa(parts)
			if last.Parts == 0 {
				count += " or more"
			}
			lack = fmt.Errorf("%s is one of %s files that one run wrote, and %s is missing", s.Paths[0], count, name)
		}
	}
	return lost, lack
}

// A series is the paths that differ only in one number.
type series struct{ before, after string }

var digitRun = regexp.MustCompile(`\d+`)

// numbersIn gives each series that a path is in, with its number there, from the last.
func numbersIn(path string) iter.Seq2[series, int] {
	path = filepath.Clean(path)
	return func(yield func(series, int) bool) {
		for _, at := range slices.Backward(digitRun.FindAllStringIndex(strings.TrimSuffix(path, filepath.Ext(path)), -1)) {
			if n, err := strconv.Atoi(path[at[0]:at[1]]); err == nil && !yield(series{path[:at[0]], path[at[1]:]}, n) {
				return
			}
		}
	}
}

// seriesOf looks for the last number in a path that is the part's index.
func seriesOf(path string, index int) (series, bool) {
	for s, n := range numbersIn(path) {
		if n == index {
			return s, true
		}
	}
	return series{}, false
}

// path pads the index as another path of the series is padded.
func (s series) path(index int, like string) string {
	digits := strings.TrimSuffix(strings.TrimPrefix(filepath.Clean(like), s.before), s.after)
	if digits[0] != '0' {
		digits = ""
	}
	return fmt.Sprintf("%s%0*d%s", s.before, len(digits), index, s.after)
}
