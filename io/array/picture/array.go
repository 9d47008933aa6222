package picture

import (
	"os"

	"example.com/cksvd/io/array"
	"example.com/cksvd/io/internal/number"
)

// Describe reads a picture's header. Its pixels are decoded when it is opened.
func Describe(path, _ string) ([]*array.Array, error) {
	file, err := os.Open(path)
	if err != nil {
		return nil, err
	}
	defer file.Close()
	h, err := readHeader(file)
	if err != nil {
		return nil, err
	}
	a := &array.Array{
		Path: path, Shape: []int64{int64(h.Height), int64(h.Width)}, Type: number.Type{Kind: number.Unsigned, Size: h.Bits / 8}, Meaning: array.Plain,
		Look: array.Look{Axes: "YX", RGB: h.Channels == 3, Alpha: h.Alpha, Palette: h.Palette, Profile: h.Profile, Extras: h.Extras}, Lossy: h.lossy,
	}
	if h.Samples() > 1 {
		a.Shape, a.Axes = append(a.Shape, int64(h.Samples())), "YXC"
	}
	a.SetSpacing([]float64{1 / h.PerMetre[0], 1 / h.PerMetre[1]}, "m")
	a.Direct, a.Chunk, a.Open = true, a.Shape, func() (array.Source, error) {
		samples, err := h.decode(path)
		return a.InMemory(samples), err
	}
	return []*array.Array{a}, nil
}
