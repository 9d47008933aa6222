package tiff

import (
	"cmp"
	"encoding/binary"
	"math"
	"slices"
	"strings"

	"example.com/cksvd/io/internal/number"
)

// stripBytes is about how much a strip holds, so that readers need not load a large page whole.
const stripBytes = 8 << 20

// Stack describes an uncompressed file to write: all directories first, then the pixels of all pages without a gap.
// libtiff would put a directory between any two pages, and ImageJ, which reads its stacks in one run, would show them shifted.
type Stack struct {
	Width, Height, Samples, Pages int
	Planar                        bool
	Photometric                   int
	Type                          number.Type // its byte order is the file's
	Tags                          Tags        // of the first page
	Later                         map[int]Tags
	// Masked adds a page of one bit a pixel for each, which is 0 where there is no data. Their rows follow all other pixels.
	Masked bool
}

// Header returns all that comes before the pixels.
func (s Stack) Header() []byte {
	directories, big := s.Pages, false
	if header := s.header(directories, big, 0); int64(len(header))+int64(s.Pages)*s.pageBytes()+s.MaskBytes() > math.MaxUint32 {
		// ImageJ opens no BigTIFF. Past 4 GB it keeps the first directory alone, and counts the pages in the description.
		isImageJ := func(t Tag) bool { return t.ID == TagDescription && strings.HasPrefix(t.Text(), "ImageJ=") }
		if big = !slices.ContainsFunc(s.Tags, isImageJ) || s.Masked || s.pageBytes() > math.MaxInt32; !big {
			directories = 1
		}
	}
	return s.header(directories, big, int64(len(s.header(directories, big, 0))))
}

func (s Stack) pageBytes() int64 {
	return int64(s.Width) * int64(s.Height) * int64(s.Samples) * int64(s.Type.Size)
}

// MaskBytes is the size of all masks.
func (s Stack) MaskBytes() int64 {
	if !s.Masked {
		return 0
	}
	return int64(s.Pages) * int64(s.Height) * int64((s.Width+7)/8)
}

func (s Stack) header(directories int, big bool, pixels int64) []byte {
	w := directoryWriter{order: binary.LittleEndian, word: 4, file: []byte("II")}
	if s.Type.BigEndian {
		w.order, w.file = binary.BigEndian, []byte("MM")
	}
	if big {
		w.word = 8
		w.file = w.order.AppendUint16(w.order.AppendUint16(w.order.AppendUint16(w.file, 43), 8), 0)
	} else {
		w.file = w.order.AppendUint16(w.file, 42)
	}
	w.file = w.appendWord(w.file, len(w.file)+w.word)
	for page := range directories {
		tags := append(s.structure(pixels+int64(page)*s.pageBytes(), 8*s.Type.Size, big), s.Later[page]...)
		for _, t := range s.Tags {
			if page == 0 || slices.Contains(onEveryPage, t.ID) && !s.Later[page].has(t.ID) {
				tags = append(tags, t)
			}
		}
		w.directory(tags, page == directories-1 && !s.Masked)
	}
	const isMask = 4
	mask := Stack{Width: s.Width, Height: s.Height, Samples: 1, Photometric: transparency, Type: number.Type{Kind: number.Unsigned}}
	for page := 0; s.Masked && page < s.Pages; page++ {
		offset := pixels + int64(s.Pages)*s.pageBytes() + s.MaskBytes()/int64(s.Pages)*int64(page)
		w.directory(append(mask.structure(offset, 1, big), long(tagSubfile, isMask)), page == s.Pages-1)
	}
	return append(w.file, make([]byte, -len(w.file)&15)...)
}

var onEveryPage = []uint16{tagOrientation, tagXResolution, tagYResolution, tagResolutionUnit, TagPalette, TagExtraSamples, TagNoData}

// structure gives the tags that say how to read a page whose pixels start at offset.
func (s Stack) structure(offset int64, bits int, big bool) []Tag {
	planes, planar := 1, uint16(1)
	if s.Planar {
		planes, planar = s.Samples, 2
	}
	rowBytes := (s.Width*s.Samples/planes*bits + 7) / 8
	rows := min(max(stripBytes/rowBytes, 1), s.Height)
	var offsets, sizes []uint64
	for range planes {
		for row := 0; row < s.Height; row += rows {
			size := min(rows, s.Height-row) * rowBytes
			offsets, sizes = append(offsets, uint64(offset)), append(sizes, uint64(size))
			offset += int64(size)
		}
	}
	places := func(id uint16, values []uint64) Tag {
		if big {
			return Tag{id, typeLong8, number.Bytes(values)}
		}
		narrow := make([]uint32, len(values))
		number.Cast(narrow, values)
		return Tag{id, typeLong, number.Bytes(narrow)}
	}
	each := func(id, value uint16) Tag { return Shorts(id, slices.Repeat([]uint16{value}, s.Samples)...) }
	format := map[number.Kind]uint16{number.Unsigned: 1, number.Signed: 2, number.Float: 3}[s.Type.Kind]
	return []Tag{
		long(tagWidth, s.Width), long(tagHeight, s.Height), long(tagRowsPerStrip, rows), places(tagStripOffsets, offsets), places(tagStripBytes, sizes),
		Shorts(tagCompression, 1), Shorts(tagPhotometric, uint16(s.Photometric)), Shorts(tagSamples, uint16(s.Samples)), Shorts(tagPlanar, planar),
		each(tagBits, uint16(bits)), each(tagSampleFormat, format),
	}
}

type directoryWriter struct {
	order binary.AppendByteOrder
	word  int // the bytes of an offset
	file  []byte
}

func (w *directoryWriter) appendWord(to []byte, value int) []byte {
	if w.word == 8 {
		return w.order.AppendUint64(to, uint64(value))
	}
	return w.order.AppendUint32(to, uint32(value))
}

// directory appends the entries, and after them the values that are too long for an entry.
func (w *directoryWriter) directory(tags []Tag, last bool) {
	slices.SortStableFunc(tags, func(a, b Tag) int { return cmp.Compare(a.ID, b.ID) })
	if w.word == 8 {
		w.file = w.appendWord(w.file, len(tags))
	} else {
		w.file = w.order.AppendUint16(w.file, uint16(len(tags)))
	}
	end := len(w.file) + len(tags)*(4+2*w.word) + w.word
	var values []byte
	for _, t := range tags {
		data, size := slices.Clone(t.Data), max(typeBytes[t.Type], 1)
		w.file = w.appendWord(w.order.AppendUint16(w.order.AppendUint16(w.file, t.ID), t.Type), len(data)/size)
		if w.order == binary.BigEndian {
			for value := range slices.Chunk(data, t.numberBytes()) {
				slices.Reverse(value)
			}
		}
		if len(data) <= w.word {
			w.file = append(append(w.file, data...), make([]byte, w.word-len(data))...)
		} else {
			w.file = w.appendWord(w.file, end+len(values))
			values = append(append(values, data...), make([]byte, len(data)%2)...)
		}
	}
	next := end + len(values)
	if last {
		next = 0
	}
	w.file = append(w.appendWord(w.file, next), values...)
}
