package picture

import (
	"bufio"
	"bytes"
	"cmp"
	"encoding/binary"
	"hash/crc32"
	"image"
	"image/color"
	"image/jpeg"
	_ "image/png" // registers the format
	"io"
	"math"
	"slices"

	"github.com/klauspost/compress/zlib"
	"golang.org/x/image/bmp"

	"example.com/cksvd/io/array/tiff"
	"example.com/cksvd/io/internal/number"
)

// Encode writes samples as PNG or TIFF, or else as JPEG or BMP, which take 8 bits and no alpha.
func (h Header) Encode(w io.Writer, samples []byte) error {
	switch h.Format {
	case "png":
		return h.encodePNG(w, samples)
	case "tiff":
		return h.encodeTIFF(w, samples)
	}
	var buffer bytes.Buffer
	var err error
	if h.Format == "bmp" {
		err = bmp.Encode(&buffer, h.image(samples))
	} else {
		err = jpeg.Encode(&buffer, h.image(samples), &jpeg.Options{Quality: 95})
	}
	if err != nil {
		return err
	}
	file := buffer.Bytes()
	if parts := slices.Collect(slices.Chunk(h.Profile, profilePart)); h.Format == "jpeg" {
		for i, part := range slices.Backward(parts) {
			segment := append(binary.BigEndian.AppendUint16([]byte("\xff\xe2"), uint16(16+len(part))), profilePrefix...)
			file = slices.Insert(file, 2, append(append(segment, byte(i+1), byte(len(parts))), part...)...)
		}
	}
	switch across, down := h.PerMetre[1], h.PerMetre[0]; {
	case !h.HoldsDensity():
	case h.Format == "bmp":
		binary.LittleEndian.PutUint32(file[bmpDensity:], uint32(across+0.5))
		binary.LittleEndian.PutUint32(file[bmpDensity+4:], uint32(down+0.5))
	default:
		jfif := binary.BigEndian.AppendUint16([]byte("\xff\xe0\x00\x10JFIF\x00\x01\x01\x01"), uint16(across/inchesPerMetre+0.5))
		file = slices.Insert(file, 2, append(binary.BigEndian.AppendUint16(jfif, uint16(down/inchesPerMetre+0.5)), 0, 0)...)
	}
	_, err = w.Write(file)
	return err
}

// HoldsDensity reports whether the format's whole numbers can give PerMetre to 1%.
func (h Header) HoldsDensity() bool {
	low, high := min(h.PerMetre[0], h.PerMetre[1]), max(h.PerMetre[0], h.PerMetre[1])
	if h.Format == "jpeg" {
		return low >= 50*inchesPerMetre && high <= math.MaxUint16*inchesPerMetre
	}
	return low >= 50 && high <= math.MaxInt32
}

func (h Header) image(samples []byte) image.Image {
	bounds := image.Rect(0, 0, h.Width, h.Height)
	switch {
	case h.Palette != nil:
		entries := make(color.Palette, 256)
		for i := range entries {
			c := h.Palette.Color(i)
			entries[i] = color.RGBA{c[0], c[1], c[2], 0xff}
		}
		return &image.Paletted{Pix: samples, Stride: h.Width, Rect: bounds, Palette: entries}
	case h.Channels == 1:
		return &image.Gray{Pix: samples, Stride: h.Width, Rect: bounds}
	}
	m := image.NewRGBA(bounds)
	for i := range h.Width * h.Height {
		m.Pix[4*i], m.Pix[4*i+1], m.Pix[4*i+2], m.Pix[4*i+3] = samples[3*i], samples[3*i+1], samples[3*i+2], 0xff
	}
	return m
}

func (h Header) encodeTIFF(w io.Writer, samples []byte) error {
	s := tiff.Stack{
		Width: h.Width, Height: h.Height, Samples: h.Samples(), Pages: 1, Photometric: tiff.BlackIsZero,
		Type: number.Type{Kind: number.Unsigned, Size: h.Bits / 8},
	}
	if h.Channels == 3 {
		s.Photometric = tiff.RGB
	}
	if h.Alpha {
		s.Tags = append(s.Tags, tiff.Shorts(tiff.TagExtraSamples, tiff.UnassociatedAlpha))
	}
	if h.HoldsDensity() {
		s.Tags = append(s.Tags, tiff.Resolution(h.PerMetre[1]/100, h.PerMetre[0]/100, tiff.Centimetre)...)
	}
	_, err := io.Copy(w, io.MultiReader(bytes.NewReader(s.Header()), bytes.NewReader(samples)))
	return err
}

// pngChunk writes each Write as one chunk.
type pngChunk struct {
	to   io.Writer
	name string
}

func (c pngChunk) Write(data []byte) (int, error) {
	chunk := append(append(binary.BigEndian.AppendUint32(nil, uint32(len(data))), c.name...), data...)
	_, err := c.to.Write(binary.BigEndian.AppendUint32(chunk, crc32.ChecksumIEEE(chunk[4:])))
	return len(data), err
}

// encodePNG exists because package png chooses the channels by itself, and writes no pixel size.
func (h Header) encodePNG(w io.Writer, samples []byte) error {
	const indexed, filterAverage = 3, 3
	_, err := io.WriteString(w, "\x89PNG\r\n\x1a\n")
	write := func(to io.Writer, data ...byte) {
		_, failed := to.Write(data)
		err = cmp.Or(err, failed)
	}
	pair := func(a, b float64) []byte {
		return binary.BigEndian.AppendUint32(binary.BigEndian.AppendUint32(nil, uint32(a+0.5)), uint32(b+0.5))
	}
	kind, palette := map[int]byte{1: 0, 2: 4, 3: 2, 4: 6}[h.Samples()], []byte(nil)
	for i := range len(h.Palette) / 3 {
		c := h.Palette.Color(i)
		kind, palette = indexed, append(palette, c[:]...)
	}
	write(pngChunk{w, "IHDR"}, append(pair(float64(h.Width), float64(h.Height)), byte(h.Bits), kind, 0, 0, 0)...)
	if h.Profile != nil {
		packed := bytes.NewBufferString("ICC profile\x00\x00")
		packer := zlib.NewWriter(packed)
		write(packer, h.Profile...)
		err = cmp.Or(err, packer.Close())
		write(pngChunk{w, "iCCP"}, packed.Bytes()...)
	}
	for _, extra := range h.Extras {
		if extra.Format == "png" && len(extra.Data) >= 4 {
			write(pngChunk{w, string(extra.Data[:4])}, extra.Data[4:]...)
		}
	}
	if palette != nil {
		write(pngChunk{w, "PLTE"}, palette...)
	}
	if h.HoldsDensity() {
		write(pngChunk{w, "pHYs"}, append(pair(h.PerMetre[1], h.PerMetre[0]), 1)...)
	}
	chunks := bufio.NewWriterSize(pngChunk{w, "IDAT"}, 1<<16)
	packer := zlib.NewWriter(chunks)
	// Each row is led by a pixel of zeros, which the filter takes as its left neighbour.
	pixel, swap := h.Samples()*h.Bits/8, h.Bits/16
	row, above, filtered := make([]byte, (h.Width+1)*pixel), make([]byte, (h.Width+1)*pixel), make([]byte, 1+h.Width*pixel)
	filtered[0] = filterAverage
	for stored := range slices.Chunk(samples, h.Width*pixel) {
		for i := range stored {
			row[pixel+i] = stored[i^swap]
			filtered[1+i] = row[pixel+i] - byte((int(row[i])+int(above[pixel+i]))/2)
		}
		write(packer, filtered...)
		row, above = above, row
	}
	err = cmp.Or(err, packer.Close(), chunks.Flush())
	write(pngChunk{w, "IEND"})
	return err
}
