package main

import (
	"fmt"
	"math/rand/v2"
	"os"
	"slices"
	"testing"

	"github.com/klauspost/compress/zstd"
)

// writeBytes stores rows of random bytes as NAME.npy, and as NAME.zarr in chunks of so many rows.
func (f folder) writeBytes(name string, rows, dim, chunkRows int) {
	values := make([]byte, rows*dim)
	_, _ = rand.NewChaCha8([32]byte{}).Read(values)
	header := fmt.Sprintf("{'descr': '|i1', 'fortran_order': False, 'shape': (%d, %d)}", rows, dim)
	f.writeText(name+".npy", fmt.Sprintf("\x93NUMPY\x01\x00\x76\x00%-118s%s", header, values))
	f.check(os.Mkdir(f.path(name+".zarr"), 0o777))
	f.writeText(name+".zarr/.zarray", fmt.Sprintf(`{"zarr_format": 2, "shape": [%d, %d], "chunks": [%d, %[2]d],
		"dtype": "|i1", "order": "C", "compressor": {"id": "zstd"}, "fill_value": 0}`, rows, dim, chunkRows))
	encoder, err := zstd.NewWriter(nil, zstd.WithEncoderLevel(zstd.SpeedFastest))
	f.check(err)
	for i, chunk := range slices.Collect(slices.Chunk(values, chunkRows*dim)) {
		f.writeText(fmt.Sprintf("%s.zarr/%d.0", name, i), string(encoder.EncodeAll(slices.Concat(chunk, make([]byte, chunkRows*dim-len(chunk))), nil)))
	}
}

func TestChunksAreTrainedOnInPlaceToTheSameBits(t *testing.T) {
	f := newFolder(t)
	f.writeBytes("large", 1_200_000, 64, 3001) // more than the window holds
	const flags = " --atoms 16 --sparsity 2 --iters 6 --holdout-share 0.001 --scratch absent"
	f.mustRun("train large.npy --out plain.h5" + flags)
	f.mustRun("train large.zarr --out chunks.h5 --ranks 2"+flags, "decoded in place")
	f.expectSameBits("chunks.h5", "plain.h5")
}

func TestADamagedChunkLeavesNoWrongCodes(t *testing.T) {
	f := newFolder(t)
	f.writeBytes("y", 200_000, 12, 100)
	f.mustRun(smallTrain + "--iters 1 --out model.h5")
	f.mustRun("encode y.npy --dict model.h5 --out plain.h5")
	const chunk, encode = "y.zarr/1508.0", "encode y.zarr --dict model.h5 --out codes.h5 --scratch absent"
	sound, err := os.ReadFile(f.path(chunk))
	f.check(err)
	f.writeText(chunk, string(sound[:100])+"?"+string(sound[101:]))
	f.mustRefuse(encode, "y.zarr", "1508.0", "damaged")
	if left := f.glob("*codes*"); left != nil {
		t.Errorf("left behind: %v", left)
	}
	f.writeText(chunk, string(sound))
	f.mustRun(encode + " --ranks 3")
	f.expectClose("the codes", f.array("codes.h5", "X/data"), f.array("plain.h5", "X/data"), 0)
}
