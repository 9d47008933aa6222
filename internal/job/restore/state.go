package restore

import (
	"bufio"
	"crypto/sha256"
	"encoding/binary"
	"encoding/json"
	"errors"
	"fmt"
	"hash/crc32"
	"io"
	"io/fs"
	"math"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"

	"example.com/cksvd/engine/setting"
	"example.com/cksvd/internal/job"
	"example.com/cksvd/io/store"
)

// state is the hidden folder in which a job keeps its progress. For each output it has a folder
// of finished tiles, and then in its place a record. Every file in it appears whole.
type state struct{ dir string }

func newState(out string, isFolder bool) state {
	if isFolder {
		return state{filepath.Join(out, ".cksvd")}
	}
	return state{filepath.Join(filepath.Dir(out), ".cksvd-"+hash(filepath.Base(out)))}
}

func hash(values ...any) string {
	sum := sha256.New()
	fmt.Fprintf(sum, "%#v", values)
	return fmt.Sprintf("%.10x", sum.Sum(nil))
}

func (s state) tilesOf(e entry) string  { return filepath.Join(s.dir, hash(e.Name)) }
func (s state) recordOf(e entry) string { return s.tilesOf(e) + ".json" }

func (s state) tile(e entry, i int) string {
	return filepath.Join(s.tilesOf(e), e.Stamp+"-"+strconv.Itoa(i))
}

// tidy removes the folder if it is empty.
func (s state) tidy() { os.Remove(s.dir) }

// write makes a file of the state. No input is to blame if that fails.
func write(path string, content func(io.Writer) error) error {
	err := os.MkdirAll(filepath.Dir(path), 0o777)
	if err == nil {
		err = new(store.Guard).At(path).Write(content)
	}
	return job.Failure(err)
}

// keptTiles lists the finished tiles, and removes those of other settings and what a kill left half written.
func (s state) keptTiles(e entry) (map[int]bool, error) {
	found, err := os.ReadDir(s.tilesOf(e))
	if errors.Is(err, fs.ErrNotExist) {
		return nil, nil
	}
	kept := map[int]bool{}
	for _, file := range found {
		number, ours := strings.CutPrefix(file.Name(), e.Stamp+"-")
		if i, notNumber := strconv.Atoi(number); ours && notNumber == nil {
			kept[i] = true
		} else {
			err = errors.Join(err, os.Remove(filepath.Join(s.tilesOf(e), file.Name())))
		}
	}
	return kept, job.Failure(err)
}

func (s state) dropTiles(e entry) error { return job.Failure(os.RemoveAll(s.tilesOf(e))) }

var castagnoli = crc32.MakeTable(crc32.Castagnoli)

// keepTile writes a line of JSON, the values as little-endian floats of a width in bytes, and a checksum of both.
func (s state) keepTile(e entry, i int, found findings, values []float64, width int) error {
	return write(s.tile(e, i), func(file io.Writer) error {
		sum := crc32.New(castagnoli)
		w := io.MultiWriter(file, sum)
		err := json.NewEncoder(w).Encode(found)
		var raw []byte
		for run := range slices.Chunk(values, 1<<13) {
			raw = raw[:0]
			for _, v := range run {
				if width == 4 {
					raw = binary.LittleEndian.AppendUint32(raw, math.Float32bits(float32(v)))
				} else {
					raw = binary.LittleEndian.AppendUint64(raw, math.Float64bits(v))
				}
			}
			_, _ = w.Write(raw) // WriteFile reports the first error
		}
		_, _ = file.Write(sum.Sum(nil))
		return err
	})
}

// readTile fills values. It removes a damaged tile, so that the next run does it again.
func (s state) readTile(e entry, i int, values []float64, width int) (found findings, err error) {
	content, err := os.ReadFile(s.tile(e, i))
	if err != nil {
		return found, job.Failure(setting.Errorf("%w; all ranks must see the same <out>", err))
	}
	end := len(content) - crc32.Size
	start := end - width*len(values)
	if start < 0 || crc32.Checksum(content[:end], castagnoli) != binary.BigEndian.Uint32(content[end:]) || json.Unmarshal(content[:start], &found) != nil {
		os.Remove(s.tile(e, i))
		return found, job.Failure(fmt.Errorf("the finished tile %s is damaged; run the same command again", s.tile(e, i)))
	}
	for i := range values {
		if raw := content[start+width*i:]; width == 4 {
			values[i] = float64(math.Float32frombits(binary.LittleEndian.Uint32(raw)))
		} else {
			values[i] = math.Float64frombits(binary.LittleEndian.Uint64(raw))
		}
	}
	return found, nil
}

// A record says what an output was made from, and what was found on the way.
type record struct {
	Stamp    string   `json:"stamp"`
	Checksum uint32   `json:"checksum"` // of the output
	Findings findings `json:"findings"`
	PSNR     *float64 `json:"psnr"` // nil if it is infinite or not asked for
}

func (s state) keepRecord(e entry, r record) error {
	return write(s.recordOf(e), func(w io.Writer) error { return json.NewEncoder(w).Encode(r) })
}

func (s state) readRecord(e entry) (r record, err error) {
	text, err := os.ReadFile(s.recordOf(e))
	if err == nil {
		err = json.Unmarshal(text, &r)
	}
	return r, job.Failure(err)
}

// isWritten reports whether the output is there, and is what this job would write.
func (s state) isWritten(e entry) bool {
	r, err := s.readRecord(e)
	if err != nil || r.Stamp != e.Stamp {
		return false
	}
	sum, err := checksum(string(e.Out))
	return err == nil && sum == r.Checksum
}

func checksum(path string) (uint32, error) {
	file, err := os.Open(path)
	if err != nil {
		return 0, err
	}
	defer file.Close()
	sum := crc32.New(castagnoli)
	_, err = bufio.NewReaderSize(file, 1<<20).WriteTo(sum)
	return sum.Sum32(), err
}

// refresh makes a network file system forget that a folder lacked the files that other ranks have since written.
func refresh(dir string) {
	if folder, err := os.Open(dir); err == nil {
		folder.Close()
	}
}
