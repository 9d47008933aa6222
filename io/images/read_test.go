package images

import (
	"bytes"
	"encoding/binary"
	"hash/crc32"
	"image"
	"image/color"
	"image/jpeg"
	"image/png"
	"maps"
	"math"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"gonum.org/v1/gonum/floats"

	"example.com/cksvd/engine/geometry"
	"example.com/cksvd/io/images/raster"
	"example.com/cksvd/io/store/storetest"
)

const (
	tagSubfileType = 254
	tagDescription = 270
	tagOrientation = 274
	exifPrefix     = "Exif\x00\x00"
)

// lumaOf gives an image as one patch.
func lumaOf(t *testing.T, path string) []float64 {
	t.Helper()
	r, err := raster.Open(path, raster.Options{})
	if err != nil {
		t.Fatal(err)
	}
	defer r.Close()
	g, w := &grid{Image: r.Info, Sides: r.Size, Steps: r.Size, Channels: 1}, new(window)
	if err := w.load(&source{Raster: r, grid: g}, band{rows: 1, columns: 1}); err != nil || len(w.pixels) != r.Size.Cells() {
		t.Fatal(len(w.pixels), err)
	}
	return w.pixels
}

func save(t testing.TB, name string, content []byte) string {
	t.Helper()
	path := filepath.Join(t.TempDir(), name)
	if err := os.WriteFile(path, content, 0o666); err != nil {
		t.Fatal(err)
	}
	return path
}

// read gives all the levels of an image's first frame.
func read(path string) (raster.Info, []float64, error) {
	r, err := raster.Open(path, raster.Options{})
	if err != nil {
		return raster.Info{}, nil, err
	}
	defer r.Close()
	levels := make([]float64, r.Size.Cells()*r.Channels)
	return r.Info, levels, r.Read(geometry.Box{Size: r.Size}, levels)
}

func mustRead(t *testing.T, path string) (raster.Info, []float64) {
	t.Helper()
	info, levels, err := read(path)
	if err != nil {
		t.Fatal(err)
	}
	return info, levels
}

func asPNG(t testing.TB, m image.Image) []byte {
	var file bytes.Buffer
	if err := png.Encode(&file, m); err != nil {
		t.Fatal(err)
	}
	return file.Bytes()
}

// withChunk puts a chunk after a PNG's header, or in its place.
func withChunk(file []byte, name string, data []byte) []byte {
	const signature, afterHeader = 8, 33
	chunk := append(binary.BigEndian.AppendUint32(nil, uint32(len(data))), name+string(data)...)
	chunk = binary.BigEndian.AppendUint32(chunk, crc32.ChecksumIEEE(chunk[4:]))
	if name == "IHDR" {
		return slices.Concat(file[:signature], chunk, file[afterHeader:])
	}
	return slices.Concat(file[:afterHeader], chunk, file[afterHeader:])
}

// grayTIFF is a stack of 3 × 2 pages, page i holding 10i+1 to 10i+6, each with more tags of its own.
func grayTIFF(order binary.AppendByteOrder, pages ...map[uint16]uint32) []byte {
	file := order.AppendUint16([]byte(map[string]string{"LittleEndian": "II", "BigEndian": "MM"}[order.String()]), 42)
	for i, more := range pages {
		pixels := uint32(len(file) + 4)
		file = order.AppendUint32(file, pixels+6)
		for v := range 6 {
			file = append(file, byte(10*i+v+1))
		}
		tags := map[uint16]uint32{256: 3, 257: 2, 258: 8, 262: 1, 273: pixels, 279: 6}
		maps.Copy(tags, more)
		file = order.AppendUint16(file, uint16(len(tags)))
		for _, tag := range slices.Sorted(maps.Keys(tags)) {
			const long = 4
			file = order.AppendUint32(order.AppendUint32(order.AppendUint16(order.AppendUint16(file, tag), long), 1), tags[tag])
		}
	}
	return order.AppendUint32(file, 0)
}

func TestOrientations(t *testing.T) {
	for tag, want := range map[uint32][]float64{
		1: {1, 2, 3, 4, 5, 6}, 2: {3, 2, 1, 6, 5, 4}, 3: {6, 5, 4, 3, 2, 1}, 4: {4, 5, 6, 1, 2, 3},
		5: {1, 4, 2, 5, 3, 6}, 6: {4, 1, 5, 2, 6, 3}, 7: {6, 3, 5, 2, 4, 1}, 8: {3, 6, 2, 5, 1, 4},
	} {
		exif := grayTIFF(binary.BigEndian, map[uint16]uint32{tagOrientation: tag})
		stored := &image.Gray{Pix: []byte{1, 2, 3, 4, 5, 6}, Stride: 3, Rect: image.Rect(0, 0, 3, 2)}
		for name, file := range map[string][]byte{"a.tif": exif, "a.png": withChunk(asPNG(t, stored), "eXIf", exif)} {
			if img, levels := mustRead(t, save(t, name, file)); !slices.Equal(levels, want) || (img.Size[2] == 2) != (tag >= 5) {
				t.Errorf("%s, orientation %d: %v, %d wide", name, tag, levels, img.Size[2])
			}
		}
	}
}

func TestAPhonesJPEGIsUpright(t *testing.T) {
	var file bytes.Buffer
	if err := jpeg.Encode(&file, image.NewGray(image.Rect(0, 0, 16, 8)), nil); err != nil {
		t.Fatal(err)
	}
	exif := append([]byte(exifPrefix), grayTIFF(binary.LittleEndian, map[uint16]uint32{tagOrientation: 6})...)
	path := save(t, "misnamed.png", slices.Concat(file.Bytes()[:2], []byte{0xff, 0xe1, 0, byte(len(exif) + 2)}, exif, file.Bytes()[2:]))
	if img, _ := mustRead(t, path); img.Size != (geometry.Size{1, 16, 8}) {
		t.Error(img)
	}
}

func TestEveryPageOfAStack(t *testing.T) {
	for _, order := range []binary.AppendByteOrder{binary.LittleEndian, binary.BigEndian} {
		const thumbnail = 1
		stack := save(t, "stack.tif", grayTIFF(order, nil, map[uint16]uint32{tagSubfileType: thumbnail}, nil, map[uint16]uint32{256: 2, 257: 3}))
		rows, _ := cutAll(t, PatchJob{Job: Job{Cut: Cut{Size: geometry.Size{1, 2, 2}, Stride: Strides{geometry.Size{2, 2, 2}}, KeepMean: true}}, Inputs: []string{stack}})
		if got := slices.Sorted(slices.Values(corners(rows))); !slices.Equal(got, []int{1 * 257, 21 * 257, 31 * 257}) {
			t.Errorf("corners %v", got)
		}
	}
}

func TestRefusalsNameTheCause(t *testing.T) {
	small := asPNG(t, image.NewGray(image.Rect(0, 0, 9, 9)))
	described := func(text string) []byte {
		file := grayTIFF(binary.LittleEndian, map[uint16]uint32{tagDescription: 0})
		entry := bytes.Index(file, []byte{tagDescription % 256, tagDescription / 256})
		binary.LittleEndian.PutUint64(file[entry+4:], uint64(len(file))<<32|uint64(len(text)))
		file[entry+2] = 2 // text
		return append(file, text...)
	}
	for want, file := range map[string][]byte{
		"not a PNG":          nil,
		"truncated":          small[:len(small)-14],
		"over the limit":     withChunk(small, "IHDR", []byte{0, 1, 0, 0, 0, 1, 0, 0, 8, 0, 0, 0, 0}),
		"animation":          withChunk(small, "acTL", []byte{0, 0, 0, 2, 0, 0, 0, 0}),
		"stack of 40 images": described("ImageJ=1.54\nimages=40\n"),
		"stack of 50 images": described(`{"shape": [50, 2, 3], "truncated": true}`),
		"complex":            grayTIFF(binary.LittleEndian, map[uint16]uint32{339: 6}),
		"damaged":            []byte("II+\x00\x08\x00\x00\x00"),
	} {
		if _, _, err := read(save(t, "bad.png", file)); err == nil || !strings.Contains(err.Error(), want) || !strings.Contains(err.Error(), "bad.png") {
			t.Errorf("got %v, want %q", err, want)
		}
	}
}

func TestLumaIgnoresAlphaAndKeeps16Bits(t *testing.T) {
	src := image.NewNRGBA64(image.Rect(0, 0, 4, 1))
	for x, c := range []color.NRGBA64{{R: 0xffff, A: 1}, {G: 0xffff, A: 9}, {B: 0xffff, A: 0xffff}, {R: 12345, G: 12345, B: 12345, A: 500}} {
		src.SetNRGBA64(x, 0, c)
	}
	got := lumaOf(t, save(t, "a.png", asPNG(t, src)))
	for i, want := range []float32{0.2126, 0.7152, 0.0722, 12345.0 / 65535} {
		if got[i] != float64(want) {
			t.Errorf("got %v", got)
		}
	}
}

func TestWrittenImagesReadBack(t *testing.T) {
	for _, name := range []string{"a.png", "a.TIFF", "a.bmp"} {
		for kind := range 8 {
			like := raster.Info{Frames: 1, Size: geometry.Size{1, 2, 3}, Channels: 1 + 2*(kind&1), Type: []raster.Type{"uint8", "uint16"}[kind>>1&1]}
			like.Axes, like.RGB, like.Alpha, like.Shape = "YXC", like.Channels == 3, kind >= 4, []int64{2, 3, int64(like.Channels + kind/4)}
			if name == "a.bmp" && kind >= 2 {
				continue
			}
			var levels []float64
			for i := range 6 * like.Channels {
				levels = append(levels, float64(i*7919%int(like.White())))
			}
			path := filepath.Join(t.TempDir(), name)
			w, err := raster.Create(storetest.At(path), like, raster.Output{})
			if err != nil || w.Write(geometry.Box{Size: like.Size}, levels) != nil || w.Commit() != nil {
				t.Fatal(name, err)
			}
			if info, got := mustRead(t, path); !slices.Equal(got, levels) || info.Type != like.Type || info.Alpha != like.Alpha || info.Size != like.Size {
				t.Errorf("%s: got %v of %v, want %v of %v", name, got, info, levels, like)
			}
		}
	}
}

func TestOnePictureInManyFormats(t *testing.T) {
	dir, err := exec.Command("go", "list", "-m", "-f", "{{.Dir}}", "golang.org/x/image").Output()
	if err != nil {
		t.Fatal(err)
	}
	luma := func(name string) []float64 {
		return lumaOf(t, filepath.Join(strings.TrimSpace(string(dir)), "testdata", name))
	}
	for _, c := range []struct {
		original, other string
		levels          float64
	}{
		{"video-001.png", "video-001.bmp", 0}, {"video-001.png", "video-001-tile-64x64.tiff", 0},
		{"bw-gopher.png", "bw-gopher_ccittGroup4.tiff", 0}, {"tux.png", "tux.lossless.webp", 0},
		{"blue-purple-pink-large.png", "blue-purple-pink-large.normal-filter.lossy.webp", 3},
	} {
		a, b := luma(c.original), luma(c.other)
		var difference float64
		for i := range a {
			difference += 255 * math.Abs(a[i]-b[i]) / float64(len(a))
		}
		if difference > c.levels {
			t.Errorf("%s is %.2f levels from %s", c.other, difference, c.original)
		}
	}
}

func TestPngSuite(t *testing.T) {
	const dir = "../../../shared/inputs/real/pngsuite/"
	if _, err := os.Stat(dir); err != nil {
		t.Skip(err)
	}
	for name, want := range map[string]float64{"basn0g08": 130056, "basi0g08": 130056, "basn0g16": 37857070, "basi0g16": 37857070} {
		_, levels := mustRead(t, dir+name+".png")
		if sum := floats.Sum(levels); sum != want {
			t.Errorf("%s sums to %g, want %g", name, sum, want)
		}
	}
}

func FuzzRead(f *testing.F) {
	f.Add(grayTIFF(binary.BigEndian, map[uint16]uint32{tagOrientation: 6, tagDescription: 8}, nil))
	f.Add(withChunk(asPNG(f, image.NewGray(image.Rect(0, 0, 3, 2))), "eXIf", grayTIFF(binary.LittleEndian, nil)))
	f.Fuzz(func(t *testing.T, file []byte) {
		all, _ := raster.OpenAll(save(t, "a", file), raster.Options{})
		for _, r := range all {
			if cells := r.Size.Cells() * r.Channels; cells <= 1<<16 {
				if err := r.Read(geometry.Box{Size: r.Size}, make([]float64, cells)); err != nil && !strings.Contains(err.Error(), r.Path) {
					t.Errorf("%v does not name the file", err)
				}
				r.Close()
			}
		}
	})
}
