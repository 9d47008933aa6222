package raster

import (
	"errors"
	"io"
	"os"
	"sync"

	"example.com/cksvd/io/images/internal/picture"
	"example.com/cksvd/io/images/internal/tiff"
	"example.com/cksvd/io/internal/number"
)

// tiffSource reads uncompressed pages where they lie. It decodes the others into a store, each row of blocks when it is first read.
type tiffSource struct {
	*series
	file    *os.File
	store   unpacked
	held    number.Type
	turning picture.Orientation

	turn    sync.Mutex
	bands   map[band]func() error // decodes once
	handles []*tiff.File          // those not in use
}

type band struct{ page, plane, index int }

var readBuffers = sync.Pool{New: func() any { return new([8 * maxRun]byte) }}

func newTIFFSource(path string, of *series, scratch string) (source, error) {
	s := &tiffSource{series: of, held: of.Type.number(), turning: picture.Orientation(of.pages[0].Orientation), bands: map[band]func() error{}}
	var err error
	if s.file, err = os.Open(path); err != nil {
		return nil, err
	}
	for _, page := range s.pages {
		if !s.isRaw(page) {
			if s.store, err = newStore(s.cells()*int64(s.held.Size), scratch); err != nil {
				s.file.Close()
			}
			break
		}
	}
	return s, err
}

func (s *tiffSource) isRaw(page tiff.Page) bool {
	return page.Offset != 0 && s.lookup == nil && !s.turning.Turns()
}

func (s *tiffSource) read(dst []float64, cell int64) error {
	size := int64(s.held.Size)
	for len(dst) > 0 {
		index, within := int(cell/s.pageCells()), cell%s.pageCells()
		if s.TIFF.Order != nil {
			index = s.TIFF.Order[index]
		}
		n := min(int64(len(dst)), s.pageCells()-within, maxRun)
		if page := s.pages[index]; s.isRaw(page) {
			if err := s.readRaw(dst[:n], page.Offset+within*size); err != nil {
				return err
			}
		} else {
			if err := s.decodeCells(index, within, n); err != nil {
				return err
			}
			number.Convert(dst[:n], s.store.bytes[(int64(index)*s.pageCells()+within)*size:], s.held)
		}
		dst, cell = dst[n:], cell+n
	}
	return nil
}

func (s *tiffSource) readRaw(dst []float64, offset int64) error {
	buffer, stored := readBuffers.Get().(*[8 * maxRun]byte), s.held
	defer readBuffers.Put(buffer)
	_, err := s.file.ReadAt(buffer[:len(dst)*stored.Size], offset)
	if errors.Is(err, io.EOF) {
		return errors.New("the file is truncated")
	}
	stored.BigEndian = s.TIFF.BigEndian && stored.Size > 1
	number.Convert(dst, buffer[:], stored)
	return err
}

// decodeCells makes sure that n cells of a page are in the store.
func (s *tiffSource) decodeCells(index int, within, n int64) error {
	page := s.pages[index]
	rowCells := s.pageCells() / int64(page.Planes()*page.Height)
	first, last := int(within/rowCells), int((within+n-1)/rowCells) // rows, counted through the planes
	if s.turning.Turns() {
		first, last = 0, page.Planes()*page.Height-1
	}
	for row := first; row <= last; {
		b := band{index, row / page.Height, row % page.Height / page.BlockHeight}
		s.turn.Lock()
		decode := s.bands[b]
		if decode == nil {
			decode = sync.OnceValue(func() error { return s.decodeBand(b) })
			s.bands[b] = decode
		}
		s.turn.Unlock()
		if err := decode(); err != nil {
			return err
		}
		row = b.plane*page.Height + min((b.index+1)*page.BlockHeight, page.Height)
	}
	return nil
}

func (s *tiffSource) decodeBand(b band) error {
	handle, err := s.borrow()
	if err != nil {
		return err
	}
	defer s.giveBack(handle)
	defer s.store.release()
	page := s.pages[b.page]
	planeBytes := s.pageCells() / int64(page.Planes()) * int64(s.held.Size)
	plane := s.store.bytes[int64(b.page*page.Planes()+b.plane)*planeBytes:][:planeBytes]
	pixel := int(planeBytes) / (page.Width * page.Height)
	origin, stepX, stepY := s.turning.Steps(page.Width, page.Height)
	across, top := (page.Width+page.BlockWidth-1)/page.BlockWidth, b.index*page.BlockHeight
	for column := range across {
		block, err := handle.ReadBlock(page, (b.plane*page.Bands()+b.index)*across+column)
		if err != nil {
			return err
		}
		left, step := column*page.BlockWidth, page.BlockWidth*pixel
		width := min(page.BlockWidth, page.Width-left)
		if block == nil && across == 1 && s.NoData == nil && !s.isOnMap() { // libtiff says the same of a list of strips that ends early
			return errors.New("the TIFF file is damaged or unfinished (a strip is missing)")
		} else if block == nil {
			block, step = s.emptyRow(width*pixel/s.held.Size), 0
		} else if s.lookup != nil {
			block = s.lookUp(block)
		}
		for y := range min(page.BlockHeight, page.Height-top) {
			row, at := block[y*step:][:width*pixel], origin+left*stepX+(top+y)*stepY
			if stepX == 1 {
				copy(plane[at*pixel:], row)
				continue
			}
			for x := range width {
				copy(plane[(at+x*stepX)*pixel:], row[x*pixel:][:pixel])
			}
		}
	}
	return nil
}

func (s *tiffSource) lookUp(values []byte) []byte {
	samples := make([]byte, 0, len(values)*len(s.lookup[0]))
	for _, v := range values {
		samples = append(samples, s.lookup[v]...)
	}
	return samples
}

// emptyRow is a row of a block that was never written.
func (s *tiffSource) emptyRow(cells int) []byte {
	row := make([]byte, cells*s.held.Size)
	for i := 0; s.NoData != nil && i < len(row); i += s.held.Size {
		number.Store(row[i:], []float64{*s.NoData}, s.held)
	}
	return row
}

func (s *tiffSource) borrow() (*tiff.File, error) {
	s.turn.Lock()
	defer s.turn.Unlock()
	if len(s.handles) == 0 {
		return tiff.Open(s.file.Name())
	}
	handle := s.handles[len(s.handles)-1]
	s.handles = s.handles[:len(s.handles)-1]
	return handle, nil
}

func (s *tiffSource) giveBack(handle *tiff.File) {
	s.turn.Lock()
	defer s.turn.Unlock()
	s.handles = append(s.handles, handle)
}

func (s *tiffSource) settle() error {
	s.store.release()
	return nil
}

func (s *tiffSource) close() {
	for _, handle := range s.handles {
		handle.Close()
	}
	s.file.Close()
	s.store.close()
}
