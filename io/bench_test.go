package io

import (
	"math"
	"math/rand/v2"
	"strconv"
	"syscall"
	"testing"
	"time"

	"example.com/cksvd/engine/parallel"
	"example.com/cksvd/io/internal/hdf5"
	"example.com/cksvd/io/internal/number"
	"example.com/cksvd/io/store/storetest"
)

// patchLike returns float32 rows of 8-bit pixels less their mean, which compress as patches do.
func patchLike(rows, dim int) []float64 {
	random := rand.New(rand.NewPCG(1, 2))
	values := make([]float64, rows*dim)
	for row := range rows {
		level, mean, contrast := 0.0, random.Float64(), 1+8*random.Float64()
		for i := range dim {
			level += contrast * random.NormFloat64()
			values[row*dim+i] = (math.Round(level) - mean) / 255
		}
	}
	return values
}

// BenchmarkGzip alternates between H5Dread into memory that is already paged in, and opening
// a corpus and reading all of it on two threads. The shard has chunks of 512 KiB, and 64 MiB of float32.
func BenchmarkGzip(b *testing.B) {
	const rows, dim, chunk = 1 << 18, 64, 2048
	values := patchLike(rows, dim)
	for _, name := range []string{"plain", "shuffled"} {
		b.Run(name, func(b *testing.B) {
			path := b.TempDir() + "/a.h5"
			writeGzip(b, path, values, dim, name == "shuffled")
			memory := make([]byte, 4*rows*dim)
			clear(memory)
			var library, ours, busy time.Duration
			for b.Loop() {
				start := time.Now()
				file, err := hdf5.Open(path)
				must(b, err)
				dataset, err := file.Open("Y")
				must(b, err)
				must(b, dataset.Read([]int64{0, 0}, []int64{rows, dim}, number.Float32, memory))
				dataset.Close()
				file.Close()
				middle, spent := time.Now(), cpuTime(b)
				c := open(b, Options{Threads: 2}, path)
				rooms := [2][]float32{make([]float32, chunk*dim), make([]float32, chunk*dim)}
				parallel.Do(2, rows/chunk, func(thread, i int) { c.Rows32(int64(i)*chunk, chunk, rooms[thread]) })
				must(b, c.Err())
				library, ours = library+middle.Sub(start), ours+time.Since(middle)
				busy += cpuTime(b) - spent
				c.Close()
			}
			b.ReportMetric(float64(b.N*len(memory))/1e6/library.Seconds(), "H5Dread-MB/s")
			b.ReportMetric(float64(b.N*len(memory))/1e6/ours.Seconds(), "our-MB/s")
			b.ReportMetric(library.Seconds()/ours.Seconds(), "speed-up")
			b.ReportMetric(busy.Seconds()/ours.Seconds(), "cores") // well below 2 on a busy machine
		})
	}
}

func cpuTime(b *testing.B) time.Duration {
	var usage syscall.Rusage
	must(b, syscall.Getrusage(syscall.RUSAGE_SELF, &usage))
	return time.Duration(usage.Utime.Nano() + usage.Stime.Nano())
}

// writeGzip leaves the compression to h5py, since our own encoder's output could favour our decoder.
func writeGzip(b *testing.B, path string, values []float64, dim int64, shuffled bool) {
	shard := writeShard(b, path+".plain", ShardOptions{Dim: int(dim)}, values)
	python(b, "-c", `import h5py, sys
with h5py.File(sys.argv[2], "w") as f:
    f.create_dataset("Y", data=h5py.File(sys.argv[1])["Y"][:], chunks=(2048, 64), compression="gzip", shuffle=sys.argv[3] == "true")`,
		shard, path, strconv.FormatBool(shuffled))
}

// BenchmarkWriteCodes writes a million samples of 8 non-zeros, from creation to the final sync.
func BenchmarkWriteCodes(b *testing.B) {
	const block, blocks, sparsity = 1000, 1000, 8
	codes := sparse{start: make([]int64, block+1), index: make([]int32, block*sparsity), value: patchLike(block, sparsity)}
	for i := range codes.index {
		codes.index[i], codes.start[i/sparsity+1] = int32(i%sparsity*32+i*i%31), int64(i+1)
	}
	path := b.TempDir() + "/codes.h5"
	for b.Loop() {
		w, err := CreateCodes(storetest.At(path), CodesOptions{Atoms: 256})
		must(b, err)
		for range blocks {
			must(b, w.Append(codes.start, codes.index, codes.value, nil, nil))
		}
		must(b, w.Commit())
	}
	b.ReportMetric(float64(b.N*block*blocks)/b.Elapsed().Seconds(), "samples/s")
}

// BenchmarkRows32 reads blocks of a mapped shard of each stored type.
func BenchmarkRows32(b *testing.B) {
	for _, name := range []string{"f32.h5", "f64.h5", "u8.h5", "f16.h5", "f32_be.h5", "netcdf4_packed.nc"} {
		b.Run(name, func(b *testing.B) {
			c, buffer := open(b, Options{}, forms+name), make([]float32, 256*16)
			for b.Loop() {
				c.Rows32(0, 256, buffer)
			}
			b.ReportMetric(float64(b.Elapsed())/float64(b.N*len(buffer)), "ns/value")
		})
	}
}
