package main

import (
	"encoding/binary"
	"fmt"
	"math/rand/v2"
	"os"
	"slices"
	"testing"

	"github.com/klauspost/compress/zstd"

	"example.com/cksvd/io/array/arraytest"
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

func TestRanksWriteAZarrSideBySide(t *testing.T) {
	f := newFolder(t)
	f.check(arraytest.Write(f.path("v.npy"), []int{6, 40, 50}, gaussian(6*40*50, 2)))
	const denoise = " --sigma 1 --size 4"
	f.mustRun("denoise v.npy --out v.zarr" + denoise)
	f.writeText("v.zarr/.zarray", `{"zarr_format": 2, "shape": [6, 40, 50], "chunks": [4, 16, 32], "dtype": "<f8", "order": "C", "compressor": null, "fill_value": 1}`)
	for _, key := range []string{"0/0/0", "0/1/0", "1/2/1"} {
		f.check(os.MkdirAll(f.path("v.zarr/"+key[:3]), 0o777))
		raw, err := binary.Append(nil, binary.LittleEndian, gaussian(4*16*32, uint64(key[2])))
		f.check(err)
		f.writeText("v.zarr/"+key, string(raw))
	}
	f.mustRefuse("denoise v.npy --out v.zarr"+denoise, "v.zarr has been changed")
	f.mustRefuse("denoise v.zarr --out v.zarr/"+denoise, "is also an input")
	f.mustRefuse("denoise v.zarr --out v.zarr/clean.zarr"+denoise, "within the Zarr")
	f.mustRun("denoise v.zarr/ --out one.npy" + denoise)
	for _, out := range []string{"all.zarr", "all.zarr/", "folder"} {
		f.mustRun("denoise v.zarr --ranks 3 --out " + out + denoise)
	}
	f.expectClose("the named Zarr", f.array("all.zarr", ""), f.array("one.npy", ""), 0)
	f.expectClose("the Zarr in a folder", f.array("folder/v.zarr", ""), f.array("one.npy", ""), 0)

	f.mustRun("train v.zarr --size 4 --atoms 16 --sparsity 3 --iters 1 --out model.h5")
	f.mustRun("encode v.zarr --stride 3 --dict model.h5 --out codes.h5 --error-maps maps")
	f.mustRun("decode codes.h5 --dict model.h5 --out one")
	f.mustRun("decode codes.h5 --dict model.h5 --out all.zarr --ranks 4")
	f.expectClose("the rebuilt Zarr", f.array("all.zarr", ""), f.array("one/v.zarr", ""), 0)
	if len(f.array("maps/v.zarr", "")) != 6*40*50 || f.glob(".*.tmp") != nil {
		t.Errorf("the map has another size, or %v is left behind", f.glob(".*.tmp"))
	}
}
