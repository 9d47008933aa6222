// Package npy describes the files and archives of NumPy, and makes their headers.
package npy

import (
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"os"
	"regexp"
	"strconv"
	"strings"

	"example.com/cksvd/io/array"
	"example.com/cksvd/io/internal/disk"
	"example.com/cksvd/io/internal/number"
)

const (
	// Magic begins every file.
	Magic     = "\x93NUMPY"
	maxHeader = 1 << 16
)

var errHeader = errors.New("its NumPy header is damaged or cut short; copy or save it again")

// bfloat16 is what numpy.save makes of that type of ml_dtypes, JAX and TensorFlow.
var bfloat16 = array.Foreign{Name: "an array of two opaque bytes a value, which may be bfloat16", Advice: "if so, widen it",
	Script: `np.save(a[2],(np.load(a[1]).view("<u2").astype("<u4")<<16).view("<f4"))`}

var kinds = map[byte]string{
	'c': "complex", 'S': "string", 'U': "string", 'O': "object", 'V': "opaque", 'M': "time", 'm': "time", 'f': "long double",
}

// Describe reads the header.
func Describe(path, _ string) ([]*array.Array, error) {
	f, err := os.Open(path)
	if err != nil {
		return nil, disk.Cause(err)
	}
	defer f.Close()
	a, err := readHeader(f, path)
	if err == nil {
		err = a.CheckLength()
	}
	if err != nil {
		return nil, err
	}
	// Calling numpy.save again on an open file appends an array that numpy.load would not see either.
	next := make([]byte, len(Magic))
	if n, _ := f.ReadAt(next, a.Run.Offset+a.Bytes()); string(next[:n]) == Magic {
		return nil, errors.New("it holds several arrays, one after another; save each to a file of its own")
	}
	return []*array.Array{a}, nil
}

// readHeader reads versions 1 to 3: the magic, the version, a length, then a Python dictionary.
func readHeader(r io.Reader, path string) (*array.Array, error) {
	var start [12]byte
	if _, err := io.ReadFull(r, start[:10]); err != nil {
		return nil, errHeader
	}
	lead := 10
	switch version := start[6]; version {
	case 1:
	case 2, 3:
		lead = 12
		if _, err := io.ReadFull(r, start[10:]); err != nil {
			return nil, errHeader
		}
	default:
		return nil, fmt.Errorf("version %d of NumPy's format is unknown; save the array as HDF5", version)
	}
	length := binary.LittleEndian.Uint32(start[8:])
	header := make([]byte, min(length, maxHeader))
	if _, err := io.ReadFull(r, header); err != nil || length > maxHeader {
		return nil, errHeader
	}
	field := func(key, pattern string) (string, bool) {
		match := regexp.MustCompile(`['"]` + key + `['"]\s*:\s*` + pattern).FindSubmatch(header)
		if match == nil {
			return "", false
		}
		return string(match[1]), true
	}
	if _, records := field("descr", `(\[)`); records {
		return nil, fmt.Errorf("it has %w", array.WrongType("compound"))
	}
	descr, hasType := field("descr", `['"]([<>|=][A-Za-z][^'"]*)['"]`)
	order, hasOrder := field("fortran_order", `(True|False)`)
	sides, hasShape := field("shape", `\(([^)]*)\)`)
	if !hasType || !hasOrder || !hasShape {
		return nil, errHeader
	}
	a := &array.Array{Path: path, Meaning: array.Plain}
	a.Layout, a.Run = "contiguous", &array.Run{File: path, Offset: int64(lead + len(header)), Fortran: order == "True"}
	for _, side := range strings.Fields(strings.ReplaceAll(sides, ",", " ")) {
		n, err := strconv.ParseInt(strings.TrimSuffix(side, "L"), 10, 64) // Python 2 wrote 300L
		if err != nil {
			return nil, errHeader
		}
		a.Shape = append(a.Shape, n)
	}
	var err error
	if descr[1:] == "V2" {
		return a, bfloat16.Refuse(path)
	}
	if a.Type, err = ParseType(descr); err != nil {
		return a, err
	}
	a.TypeName = a.Type.String()
	return a, array.CheckShape(a.Shape)
}

// ParseType takes NumPy's spelling of a type, such as <f4.
func ParseType(descr string) (number.Type, error) {
	if len(descr) < 2 {
		return number.Type{}, errHeader
	}
	size, _ := strconv.Atoi(descr[2:])
	t := number.Type{Kind: number.Kind(descr[1]), Size: size, BigEndian: descr[0] == '>' && size > 1}
	if descr[1] == 'b' { // bool
		t.Kind = number.Unsigned
	}
	if t.Valid() {
		return t, nil
	}
	if name, ok := kinds[descr[1]]; ok {
		return t, fmt.Errorf("it has %w", array.WrongType(name))
	}
	return t, errHeader
}

// Header returns the start of a file in C order, of a little-endian type.
func Header(t number.Type, shape []int64) []byte {
	var sides string
	for _, n := range shape {
		sides += fmt.Sprintf("%d, ", n)
	}
	header := fmt.Sprintf("{'descr': '<%c%d', 'fortran_order': False, 'shape': (%s), }", t.Kind, t.Size, sides)
	header += strings.Repeat(" ", 63-(10+len(header))%64) + "\n" // the data starts at a multiple of 64
	return append(binary.LittleEndian.AppendUint16([]byte(Magic+"\x01\x00"), uint16(len(header))), header...)
}
