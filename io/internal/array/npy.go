package array

import (
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"os"
	"regexp"
	"strconv"
	"strings"

	"example.com/cksvd/io/internal/disk"
	"example.com/cksvd/io/internal/hdf5"
	"example.com/cksvd/io/internal/number"
)

const (
	npyMagic     = "\x93NUMPY"
	maxNPYHeader = 1 << 16
)

var errNPYHeader = errors.New("its NumPy header is damaged or cut short; copy or save it again")

// errTwoBytes is what numpy.save makes of the bfloat16 of ml_dtypes, JAX and TensorFlow.
var errTwoBytes = errors.New("two opaque bytes")

var npyKinds = map[byte]string{
	'c': "complex", 'S': "string", 'U': "string", 'O': "object", 'V': "opaque", 'M': "time", 'm': "time", 'f': "long double",
}

func describeNPY(path string) (*Array, error) {
	f, err := os.Open(path)
	if err != nil {
		return nil, disk.Cause(err)
	}
	defer f.Close()
	a, err := readNPYHeader(f)
	if errors.Is(err, errTwoBytes) {
		return nil, foreign(bfloat16, path)
	}
	if err != nil {
		return nil, err
	}
	a.Path, a.home = path, path
	if err := a.checkLength(); err != nil {
		return nil, err
	}
	// Calling numpy.save again on an open file appends an array that numpy.load would not see either.
	next := make([]byte, len(npyMagic))
	if n, _ := f.ReadAt(next, a.Storage.Offset+a.Cells()*int64(a.held().Size)); string(next[:n]) == npyMagic {
		return nil, errors.New("it holds several arrays, one after another; save each to a file of its own")
	}
	return a, nil
}

// readNPYHeader reads versions 1 to 3: the magic, the version, a length, then a Python dictionary.
func readNPYHeader(r io.Reader) (*Array, error) {
	var start [12]byte
	if _, err := io.ReadFull(r, start[:10]); err != nil {
		return nil, errNPYHeader
	}
	lead := 10
	switch version := start[6]; version {
	case 1:
	case 2, 3:
		lead = 12
		if _, err := io.ReadFull(r, start[10:]); err != nil {
			return nil, errNPYHeader
		}
	default:
		return nil, fmt.Errorf("version %d of NumPy's format is unknown; save the array as HDF5", version)
	}
	length := binary.LittleEndian.Uint32(start[8:])
	header := make([]byte, min(length, maxNPYHeader))
	if _, err := io.ReadFull(r, header); err != nil || length > maxNPYHeader {
		return nil, errNPYHeader
	}
	field := func(key, pattern string) (string, bool) {
		match := regexp.MustCompile(`['"]` + key + `['"]\s*:\s*` + pattern).FindSubmatch(header)
		if match == nil {
			return "", false
		}
		return string(match[1]), true
	}
	if _, records := field("descr", `(\[)`); records {
		return nil, fmt.Errorf("it has %w", wrongType("compound"))
	}
	descr, hasType := field("descr", `['"]([<>|=][A-Za-z][^'"]*)['"]`)
	order, hasOrder := field("fortran_order", `(True|False)`)
	sides, hasShape := field("shape", `\(([^)]*)\)`)
	if !hasType || !hasOrder || !hasShape {
		return nil, errNPYHeader
	}
	a := &Array{Meaning: plain, fortran: order == "True", Storage: hdf5.Storage{Layout: hdf5.Contiguous, Offset: int64(lead + len(header))}}
	for _, side := range strings.Fields(strings.ReplaceAll(sides, ",", " ")) {
		n, err := strconv.ParseInt(strings.TrimSuffix(side, "L"), 10, 64) // Python 2 wrote 300L
		if err != nil {
			return nil, errNPYHeader
		}
		a.Shape = append(a.Shape, n)
	}
	var err error
	if a.Element, err = npyElement(descr); err != nil {
		return nil, err
	}
	return a, checkShape(a.Shape)
}

func npyElement(descr string) (hdf5.Element, error) {
	size, _ := strconv.Atoi(descr[2:])
	t := number.Type{Kind: number.Kind(descr[1]), Size: size, BigEndian: descr[0] == '>' && size > 1}
	if descr[1] == 'b' { // bool
		t.Kind = number.Unsigned
	}
	if t.Valid() {
		return hdf5.Element{Name: t.String(), Numeric: true, Type: t}, nil
	}
	if descr[1:] == "V2" {
		return hdf5.Element{}, errTwoBytes
	}
	if name, ok := npyKinds[descr[1]]; ok {
		return hdf5.Element{}, fmt.Errorf("it has %w", wrongType(name))
	}
	return hdf5.Element{}, errNPYHeader
}

// NPYHeader returns the start of a NumPy file of float64 in C order.
func NPYHeader(shape []int64) []byte { return NPYHeaderOf(number.Float64, shape) }

// NPYHeaderOf is NPYHeader for any little-endian type.
func NPYHeaderOf(t number.Type, shape []int64) []byte {
	var sides string
	for _, n := range shape {
		sides += fmt.Sprintf("%d, ", n)
	}
	header := fmt.Sprintf("{'descr': '<%c%d', 'fortran_order': False, 'shape': (%s), }", t.Kind, t.Size, sides)
	header += strings.Repeat(" ", 63-(10+len(header))%64) + "\n" // the data starts at a multiple of 64
	return append(binary.LittleEndian.AppendUint16([]byte(npyMagic+"\x01\x00"), uint16(len(header))), header...)
}
