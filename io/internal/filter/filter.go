// Package filter applies and undoes the common chunk filters of HDF5 and Zarr. libhdf5 runs its own
// under one lock, and needs plugins for zstd, lzf and Blosc.
package filter

import (
	"fmt"
	"slices"
)

// ID is a filter's number in the HDF Group's register.
type ID int

// The filters that this package can undo.
const (
	Gzip       ID = 1 // a stream in zlib's format
	Shuffle    ID = 2
	Fletcher32 ID = 3
	LZF        ID = 32000
	Blosc      ID = 32001
	Zstd       ID = 32015

	// These are Zarr's, and in no register.
	GzipFile ID = -1
	CRC32C   ID = -2
)

// Stage is one step of a dataset's pipeline.
type Stage struct {
	ID     ID
	Params []uint32
}

const (
	generalPackage = "Debian's hdf5-filter-plugin"
	pythonPackage  = "Python's hdf5plugin"
)

var known = map[ID]struct{ name, source string }{
	Gzip:       {name: "gzip"},
	Shuffle:    {name: "shuffle"},
	Fletcher32: {name: "fletcher32"},
	LZF:        {name: "lzf"},
	Zstd:       {name: "zstd"},
	Blosc:      {name: "blosc"},
	GzipFile:   {name: "gzip"},
	CRC32C:     {name: "crc32c"},
	4:          {"szip", "a libhdf5 built with libaec"},
	5:          {name: "nbit"},
	6:          {name: "scaleoffset"},
	305:        {"lzo", "PyTables"},
	307:        {"bzip2", generalPackage},
	32004:      {"lz4", generalPackage},
	32008:      {"bitshuffle", "Debian's bitshuffle"},
	32013:      {"zfp", "Debian's hdf5-filter-plugin-zfp-serial"},
	32017:      {"sz", pythonPackage},
	32018:      {"fcidecomp", pythonPackage},
	32024:      {"sz3", pythonPackage},
	32026:      {"blosc2", pythonPackage},
}

func (id ID) String() string {
	if k, ok := known[id]; ok {
		return k.name
	}
	return fmt.Sprintf("number %d", int(id))
}

// Package names where the filter's plugin comes from.
func (id ID) Package() string {
	if source := known[id].source; source != "" {
		return source
	}
	return "the plugin of the program that wrote the file"
}

// Decodable reports whether a Decoder can undo the whole pipeline.
func Decodable(pipeline []Stage) bool {
	return !slices.ContainsFunc(pipeline, func(s Stage) bool {
		return !slices.Contains([]ID{Gzip, Shuffle, Fletcher32, LZF, Blosc, Zstd}, s.ID)
	})
}

// MaxChunkBytes is the largest unpacked chunk that is read.
const MaxChunkBytes = 1 << 30

// Room is how many bytes a chunk of size bytes can take at any stage of a pipeline.
func Room(size int64) int64 { return size + size/8 + 1024 }
