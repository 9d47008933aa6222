// Package array is the lazy array under shards and images alike. A format, in one of the folders
// below, only describes an [Array]: its shape, what its axes and values mean, and where its
// bytes lie. A [Matrix] then sees it as rows, mapped, decoded as they are read or unpacked, and a [Reader] reads any region of it.
package array

import (
	"errors"
	"fmt"
	"math"
	"os"
	"strings"

	"example.com/cksvd/io/internal/number"
)

// Array describes a stored array. It holds nothing open.
type Array struct {
	Path     string
	Format   string // its name in the table of formats
	Dataset  string // within a file that may have several
	Shape    []int64
	Type     number.Type // of the bytes that are read
	TypeName string      // of what the file holds
	Meaning  Meaning
	Storage
	Look

	// Guessed says that Axes are only how the writer happened to lay out an array of this shape.
	Guessed bool
	// Misfit says why the file's description of its axes cannot be true. Only axes that the user names let it be read.
	Misfit  error
	Images  int    // if above 1, the first axis counts images that the file keeps apart
	Mask    *Array // 0 where a pixel has no data; it has the same axes, less the samples of a pixel
	Lossy   bool   // its compression blurs the values
	Negated bool   // the stored values, of under 8 bits, are read from white down
	Pages   []int  // the number, from 1, of each page in a file of several
	Carried any    // what only an output in the same format can take over

	Patch      string   // the dataset's attribute of that name
	Checksum   *uint32  // of the rows, if cksvd recorded one
	Version    int64    // the format version, if cksvd wrote the file
	Bystanders []string // the other matrices in the file
	Doubts     []error  // where the array, or the meaning of its values, rests on a guess
}

// Storage says where an array's bytes lie: in a Run, else in Blocks, else behind Open.
type Storage struct {
	Run    *Run
	Blocks []Block
	Open   func() (Source, error)

	Chunk  []int64 // no read of the Source crosses the border of one; nil if any region may be read
	Direct bool    // a part of a chunk costs no more than its share, so nothing that is read is worth keeping
	// MostCells, if not 0, bounds a read where there are no chunks.
	MostCells int64

	Files    []string // other than Path, that the bytes lie in or are reached through
	Layout   string   // the format's own word for it
	Filters  []string // that chunks have passed through
	Obstacle string   // why there is no Run
}

// Run is a whole array in one stretch of a file.
type Run struct {
	File    string
	Offset  int64
	Fortran bool // the first axis varies fastest
}

// Block is N places along the first axis of another array, from First, which are a stack's places from At.
type Block struct {
	*Array
	First, At, N int64
}

// Name says which array this is, for messages.
func (a *Array) Name() string {
	if a.Dataset == "" {
		return a.Path
	}
	return a.Path + ": " + a.Dataset
}

// Cells is the number of values.
func (a *Array) Cells() int64 { return Product(a.Shape) }

// Bytes is the size of all values.
func (a *Array) Bytes() int64 { return a.Cells() * int64(a.Type.Size) }

// CheckLength makes sure that the Run's file holds the whole array.
func (a *Array) CheckLength() error {
	info, err := os.Stat(a.Run.File)
	if need := a.Run.Offset + a.Bytes(); err == nil && info.Size() < need {
		return fmt.Errorf("truncated file: it has %d bytes of %d; copy or write it again", info.Size(), need)
	}
	return err
}

// maxCells keeps every product of a shape, in bytes, within an int64.
const maxCells = 1 << 56

// CheckShape refuses one that only a damaged file can have.
func CheckShape[N int | int64](shape []N) error {
	cells := 1.0
	for _, n := range shape {
		if cells *= max(1, math.Abs(float64(n))); n < 0 || cells > maxCells {
			return errors.New("an impossible shape; the file is damaged")
		}
	}
	return nil
}

// Product counts the cells of a shape.
func Product(shape []int64) int64 {
	cells := int64(1)
	for _, n := range shape {
		cells *= n
	}
	return cells
}

// FormatShape gives a shape as "300 x 16".
func FormatShape[N int | int64](shape []N) string {
	if len(shape) == 0 {
		return "a single value"
	}
	return strings.ReplaceAll(strings.Trim(fmt.Sprint(shape), "[]"), " ", " x ")
}
