package tiff

import (
	"example.com/cksvd/io/array"
	"example.com/cksvd/io/internal/number"
)

// What a page's samples stand for.
const (
	WhiteIsZero  = 0
	BlackIsZero  = 1
	RGB          = 2
	Palette      = 3
	transparency = 4
	Inks         = 5
	sensorCFA    = 32803
	sensorRaw    = 34892
)

var readable = []int{WhiteIsZero, BlackIsZero, RGB, Palette, transparency, Inks, sensorCFA, sensorRaw}

// The kinds of an extra sample that is alpha.
const (
	associatedAlpha   = 1 // the others have been multiplied by it
	UnassociatedAlpha = 2
)

// The units of resolution.
const (
	NoUnit     = 1
	Inch       = 2
	Centimetre = 3
)

const (
	maxPageValues = 1 << 40
	maxBlockBytes = 1 << 30 // a block is decoded in memory
)

// sampleKinds maps the values of the SampleFormat tag. 4 is "undefined", which readers take as unsigned.
var sampleKinds = map[int]number.Kind{1: number.Unsigned, 2: number.Signed, 3: number.Float, 4: number.Unsigned}

// Form is what the pages of one stack have in common.
type Form struct {
	Width, Height, Samples   int
	Bits, Format             int
	Photometric, Orientation int
	Planar                   bool // each sample has a plane of its own
	Alpha                    int  // the kind of the last sample, if it is an extra one
}

// Page is one image of a file, in blocks: strips or tiles.
type Page struct {
	Form
	BlockWidth, BlockHeight int
	// Offset is where the pixels lie in the file if they can be used as they are, and otherwise 0.
	Offset int64

	depth, compression int
	directory          uint64
	isReduced, isMask  bool // the first is a thumbnail, or a level of a pyramid
	index, number      int  // of its directory, and among the pages that are neither, from 0
	palette            array.Palette
	lookup             [][]byte // the samples that each stored value stands for, unless it stands for itself
}

// Type holds a decoded sample. It is not valid if none does.
func (f Form) Type() number.Type {
	t := number.Type{Kind: sampleKinds[f.Format]}
	switch {
	case f.Bits%8 == 0:
		t.Size = f.Bits / 8
	case f.Bits < 16 && t.Kind == number.Unsigned:
		t.Size = f.Bits/8 + 1
	}
	return t
}

// Planes counts the parts of a page that are stored one after another.
func (f Form) Planes() int {
	if f.Planar {
		return f.Samples
	}
	return 1
}

// sides are the lengths of a page's axes as they are stored, and axes their letters.
func (f Form) sides() (sides []int, axes string) {
	switch {
	case f.Planar:
		return []int{f.Samples, f.Height, f.Width}, "SYX"
	case f.Samples > 1:
		return []int{f.Height, f.Width, f.Samples}, "YXS"
	}
	return []int{f.Height, f.Width}, "YX"
}

func (f Form) bytes() int64 { return int64(f.Width) * int64(f.Height) * int64(f.Samples*f.Type().Size) }

// Bands counts the rows of blocks in a plane.
func (p Page) Bands() int { return (p.Height + p.BlockHeight - 1) / p.BlockHeight }

func (p Page) blockRowValues() int { return p.BlockWidth * p.Samples / p.Planes() }

func (p Page) blockRowBytes() int { return (p.blockRowValues()*p.Bits + 7) / 8 }

// widen gives samples of 1 to 15 bits whole bytes. They are packed from the high bit, and each row starts at a byte.
func (p Page) widen(packed []byte) []byte {
	size := p.Type().Size
	if size*8 == p.Bits {
		return packed
	}
	rowBytes, values := p.blockRowBytes(), p.blockRowValues()
	wide := make([]byte, 0, len(packed)/rowBytes*values*size)
	for ; len(packed) > 0; packed = packed[rowBytes:] {
		var window uint32
		held, next := 0, 0
		for range values {
			for ; held < p.Bits; held, next = held+8, next+1 {
				window = window<<8 | uint32(packed[next])
			}
			held -= p.Bits
			value := window >> held & (1<<p.Bits - 1)
			if wide = append(wide, byte(value)); size == 2 {
				wide = append(wide, byte(value>>8))
			}
		}
	}
	return wide
}
