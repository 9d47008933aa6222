package tiff

import (
	"errors"
	"io"
	"os"
	"slices"
	"sync"

	"example.com/cksvd/io/array"
	"example.com/cksvd/io/internal/number"
)

// lossy are the numbers of JPEG, old and new, and WebP.
var lossy = []int{6, 7, 50001}

func (s *series) turning() array.Orientation { return array.Orientation(s.pages[0].Orientation) }

// describeStorage makes each row of blocks a chunk, or each plane if it must be turned or is read where it lies.
func (s *series) describeStorage(bigEndian bool) {
	s.Direct = s.pages[0].lookup == nil && !s.turning().Turns() && !slices.ContainsFunc(s.pages, func(p Page) bool { return p.Offset == 0 })
	s.Type.BigEndian = s.Direct && bigEndian && s.Type.Size > 1
	y := s.rowAxis
	s.Lossy = slices.Contains(lossy, s.pages[0].compression)
	if s.Chunk = append(slices.Repeat([]int64{1}, y), s.Shape[y:]...); !s.Direct && !s.turning().Turns() {
		s.Chunk[y] = int64(slices.MaxFunc(s.pages, func(a, b Page) int { return a.BlockHeight - b.BlockHeight }).BlockHeight)
	}
	s.Obstacle, s.Open = "it is stored in pages", func() (array.Source, error) {
		file, err := os.Open(s.Path)
		return &source{series: s, file: file, strides: array.Strides(s.Shape)}, err
	}
}

type source struct {
	*series
	file    *os.File
	strides []int64

	turn    sync.Mutex
	handles []*File // those not in use
}

func (s *source) Read(r array.Region, room *array.Room) ([]byte, []int64, error) {
	index := array.Offset(r.Origin, s.strides[:s.lead]) / array.Product(s.Shape[s.lead:])
	if s.Direct {
		values, err := s.readInPlace(s.pages[index], array.Region{Origin: r.Origin[s.lead:], Extent: r.Extent[s.lead:]}, room)
		return values, array.Strides(r.Extent), err
	}
	page, y, plane := s.pages[index], s.rowAxis, 0
	if page.Planar {
		plane = int(r.Origin[s.lead])
	}
	first, end := int(r.Origin[y])/page.BlockHeight, int(r.Origin[y]+r.Extent[y]-1)/page.BlockHeight+1
	if s.turning().Turns() {
		first, end = 0, page.Bands()
	}
	values, err := s.decode(page, plane, first, end, room)
	if err != nil {
		return nil, nil, err
	}
	skipped := array.Offset(r.Origin[y:], s.strides[y:]) - int64(first*page.BlockHeight)*s.strides[y]
	return values[skipped*int64(s.Type.Size):], s.strides, nil
}

// readInPlace reads a region of an uncompressed page.
func (s *source) readInPlace(page Page, r array.Region, room *array.Room) ([]byte, error) {
	size := int64(s.Type.Size)
	values, err := room.Bytes(size * array.Product(r.Extent))
	if err != nil {
		return nil, err
	}
	rest := values
	for cell, n := range r.Runs(s.Shape[s.lead:]) {
		if _, err := s.file.ReadAt(rest[:n*size], page.Offset+cell*size); errors.Is(err, io.EOF) {
			return nil, errors.New("the file is truncated")
		} else if err != nil {
			return nil, err
		}
		rest = rest[n*size:]
	}
	return values, nil
}

// decode gives a plane's rows of blocks from first up to end, upright.
func (s *source) decode(page Page, plane, first, end int, room *array.Room) (values []byte, err error) {
	handle, err := s.borrow()
	if err != nil {
		return nil, err
	}
	defer s.giveBack(handle)
	pixel, height := s.samples/page.Planes()*s.Type.Size, min(end*page.BlockHeight, page.Height)-first*page.BlockHeight
	origin, stepX, stepY := s.turning().Steps(page.Width, height)
	across := (page.Width + page.BlockWidth - 1) / page.BlockWidth
	for i := range (end - first) * across {
		block, err := handle.ReadBlock(page, (plane*page.Bands()+first)*across+i)
		top, left, step := i/across*page.BlockHeight, i%across*page.BlockWidth, page.BlockWidth*pixel
		width := min(page.BlockWidth, page.Width-left)
		switch {
		case err != nil:
			return nil, err
		case block == nil && across == 1 && s.blank == nil: // libtiff says the same of a list of strips that ends early
			return nil, errors.New("the TIFF file is damaged or unfinished (a strip is missing)")
		case block == nil:
			block, step = page.lookUp(s.emptyRow(width*page.Samples/page.Planes())), 0
		default:
			block = page.lookUp(block)
		}
		if end-first == 1 && step == page.Width*pixel && across == 1 && !s.turning().Turns() { // a strip is the answer as it is
			return block, nil
		}
		if values, err = room.Bytes(int64(height * page.Width * pixel)); err != nil {
			return nil, err
		}
		for y := range min(page.BlockHeight, height-top) {
			row, at := block[y*step:][:width*pixel], origin+left*stepX+(top+y)*stepY
			if stepX == 1 {
				copy(values[at*pixel:], row)
				continue
			}
			for x := range width {
				copy(values[(at+x*stepX)*pixel:], row[x*pixel:][:pixel])
			}
		}
	}
	return values, nil
}

// emptyRow is a row of a block that was never written.
func (s *source) emptyRow(cells int) []byte {
	row := make([]byte, cells*s.Type.Size)
	for i := 0; s.blank != nil && i < len(row); i += s.Type.Size {
		number.Store(row[i:], []float64{*s.blank}, s.Type)
	}
	return row
}

func (s *source) borrow() (*File, error) {
	s.turn.Lock()
	defer s.turn.Unlock()
	if len(s.handles) == 0 {
		return Open(s.Path)
	}
	handle := s.handles[len(s.handles)-1]
	s.handles = s.handles[:len(s.handles)-1]
	return handle, nil
}

func (s *source) giveBack(handle *File) {
	s.turn.Lock()
	defer s.turn.Unlock()
	s.handles = append(s.handles, handle)
}

func (s *source) Close() {
	for _, handle := range s.handles {
		handle.Close()
	}
	s.file.Close()
}
