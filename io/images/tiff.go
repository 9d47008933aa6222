package images

import (
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"regexp"
	"strconv"
)

// Package tiff decodes a file's first directory, and overlooks the tags read here.
const (
	tagSubfileType     = 254
	tagDescription     = 270
	tagOrientation     = 274
	tagSamplesPerPixel = 277
	tagPlanar          = 284
	tagImageDepth      = 32997

	subfileThumbnail = 1
	subfileMask      = 4
	planarSeparate   = 2
	entryBytes       = 12
)

type tiffFile struct {
	io.ReaderAt
	order binary.ByteOrder
}

// openTIFF also returns the offset of the first directory.
func openTIFF(file io.ReaderAt) (tiffFile, uint32, error) {
	var header [8]byte
	if _, err := file.ReadAt(header[:], 0); err != nil {
		return tiffFile{}, 0, err
	}
	t := tiffFile{file, binary.LittleEndian}
	if header[0] == 'M' {
		t.order = binary.BigEndian
	}
	return t, t.order.Uint32(header[4:]), nil
}

// directory returns the entries at offset by their tags, and the offset of the next directory.
func (t tiffFile) directory(offset uint32) (tags map[uint16][]byte, next uint32, err error) {
	var count [2]byte
	if _, err := t.ReadAt(count[:], int64(offset)); err != nil {
		return nil, 0, err
	}
	body := make([]byte, int(t.order.Uint16(count[:]))*entryBytes+4)
	if _, err := t.ReadAt(body, int64(offset)+2); err != nil {
		return nil, 0, err
	}
	tags = map[uint16][]byte{}
	for ; len(body) > entryBytes; body = body[entryBytes:] {
		tags[t.order.Uint16(body)] = body[:entryBytes]
	}
	return tags, t.order.Uint32(body), nil
}

// number is the value of an entry that holds one SHORT or LONG, and 0 for a missing entry.
func (t tiffFile) number(entry []byte) uint32 {
	const typeShort = 3
	switch {
	case entry == nil:
		return 0
	case t.order.Uint16(entry[2:]) == typeShort:
		return uint32(t.order.Uint16(entry[8:]))
	}
	return t.order.Uint32(entry[8:])
}

var (
	imageJCount      = regexp.MustCompile(`(?s)^ImageJ=.*\nimages=(\d+)`)
	tifffileShortcut = regexp.MustCompile(`^\{"shape": \[(\d+).*"truncated": true`)
)

// declaredPages reads the descriptions of ImageJ and tifffile, whose stacks may have a directory for the first page alone.
func (t tiffFile) declaredPages(description []byte) (pages int) {
	if description == nil {
		return 0
	}
	text := make([]byte, min(t.order.Uint32(description[4:]), 4096))
	n, _ := t.ReadAt(text, int64(t.order.Uint32(description[8:])))
	for _, pattern := range []*regexp.Regexp{imageJCount, tifffileShortcut} {
		if match := pattern.FindSubmatch(text[:n]); match != nil {
			pages, _ = strconv.Atoi(string(match[1]))
		}
	}
	return pages
}

// tiffPages lists every page of a stack, less thumbnails and masks.
func tiffPages(file io.ReaderAt, template page) ([]page, error) {
	t, offset, err := openTIFF(file)
	if err != nil {
		return nil, err
	}
	var pages []page
	declared := 0
	for seen := map[uint32]bool{}; offset != 0 && !seen[offset]; {
		seen[offset] = true
		tags, next, err := t.directory(offset)
		if err != nil {
			return nil, err
		}
		declared = max(declared, t.declaredPages(tags[tagDescription]))
		switch {
		case t.number(tags[tagSubfileType])&(subfileThumbnail|subfileMask) != 0:
		case t.number(tags[tagPlanar]) == planarSeparate && t.number(tags[tagSamplesPerPixel]) > 1:
			return nil, errors.New("its channels are stored as separate planes; save it with interleaved channels")
		case t.number(tags[tagImageDepth]) > 1:
			return nil, errors.New("it holds a volume in one page; save it with a page for each slice")
		default:
			p := template
			p.directory, p.orientation = offset, orientation(t.number(tags[tagOrientation]))
			pages = append(pages, p)
		}
		offset = next
	}
	if declared > len(pages) {
		return nil, fmt.Errorf("it is a stack of %d images with directories for %d; save it as an image sequence", declared, len(pages))
	}
	if len(pages) == 0 {
		return nil, errors.New("it holds no full-size page")
	}
	return pages, nil
}

// redirected is a TIFF file whose header seems to point to another directory,
// so that a decoder of first pages decodes that one.
type redirected struct {
	io.ReaderAt
	directory uint32
}

func (r redirected) ReadAt(p []byte, offset int64) (int, error) {
	n, err := r.ReaderAt.ReadAt(p, offset)
	if offset == 0 && n >= 8 {
		if p[0] == 'M' {
			binary.BigEndian.PutUint32(p[4:], r.directory)
		} else {
			binary.LittleEndian.PutUint32(p[4:], r.directory)
		}
	}
	return n, err
}
