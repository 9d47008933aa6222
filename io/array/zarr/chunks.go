package zarr

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"math"
	"os"
	"slices"
	"strconv"
	"strings"

	"example.com/cksvd/io/array"
	"example.com/cksvd/io/array/npy"
	"example.com/cksvd/io/internal/filter"
	"example.com/cksvd/io/internal/number"
)

// A grid says how an array is cut into files, and what they are called.
type grid struct {
	extent            []int64 // of a file: a chunk, or a shard of chunks
	prefix, separator string
}

func (g grid) key(cell []int64) string {
	parts := make([]string, len(cell))
	for axis, at := range cell {
		parts[axis] = strconv.FormatInt(at/g.extent[axis], 10)
	}
	return g.prefix + strings.Join(parts, g.separator)
}

// An encoding turns bytes into the values of a chunk, or of a shard's index.
type encoding struct {
	order     []int // the axes as they are stored, slowest first
	bigEndian bool
	pipeline  []filter.Stage
	names     []string
}

func (e encoding) strides(extent []int64) []int64 {
	strides, step := make([]int64, len(extent)), int64(1)
	for _, axis := range slices.Backward(e.order) {
		strides[axis], step = step, step*extent[axis]
	}
	return strides
}

func identity(axes int) (order []int) {
	for axis := range axes {
		order = append(order, axis)
	}
	return order
}

// stages are the codecs from bytes to bytes that are read.
var stages = map[string]filter.ID{
	"gzip": filter.GzipFile, "zlib": filter.Gzip, "zstd": filter.Zstd, "blosc": filter.Blosc,
	"crc32c": filter.CRC32C, "shuffle": filter.Shuffle, "fletcher32": filter.Fletcher32,
}

func (e *encoding) add(name string, options object) error {
	id, known := stages[strings.TrimPrefix(name, "numcodecs.")]
	switch size := uint32(4); {
	case strings.HasSuffix(name, "bitround"): // it only clears bits
	case !known:
		return unread("the codec " + name)
	case options.text("location") == "start":
		return unread("a checksum at the start of each chunk")
	default:
		options.get("elementsize", &size)
		e.pipeline, e.names = append(e.pipeline, filter.Stage{ID: id, Params: []uint32{max(size, 1)}}), append(e.names, name)
	}
	return nil
}

// describeVersion2 reads .zarray.
func (a *stored) describeVersion2() (err error) {
	f := a.node.fields
	if !f.get("chunks", &a.extent) {
		return a.node.damaged("chunks")
	}
	if a.Chunk, a.order = a.extent, identity(len(a.Shape)); f.text("order") == "F" {
		slices.Reverse(a.order)
	}
	// Nested stores were written before the metadata could say so.
	if info, err := os.Stat(a.node.dir + "/0"); err == nil && info.IsDir() {
		a.separator = "/"
	}
	a.separator = cmp.Or(f.text("dimension_separator"), a.separator, ".")
	switch descr := f.text("dtype"); descr {
	case "":
		return fmt.Errorf("it has %w", array.WrongType("compound"))
	case "bfloat16":
		a.Type = number.BFloat16
	default:
		if a.Type, err = npy.ParseType(descr); err != nil {
			return fmt.Errorf("it has %w", array.WrongType(map[bool]string{true: "complex", false: "the " + descr}[strings.Contains(descr, "c")]))
		}
	}
	var codecs []object
	var compressor object
	if f.get("filters", &codecs); f.get("compressor", &compressor) {
		codecs = append(codecs, compressor)
	}
	for _, codec := range codecs {
		err = cmp.Or(err, a.add(codec.text("id"), codec))
	}
	return err
}

// An extension is a codec, a grid or a type of version 3. A name alone may stand for it.
type extension struct {
	Name    string `json:"name"`
	Options object `json:"configuration,omitempty"`
}

func (e *extension) UnmarshalJSON(text []byte) error {
	type fields extension
	if json.Unmarshal(text, &e.Name) == nil {
		return nil
	}
	return json.Unmarshal(text, (*fields)(e))
}

// describeVersion3 reads zarr.json.
func (a *stored) describeVersion3() error {
	var kind, cut, keys extension
	var codecs, transformers []extension
	f := a.node.fields
	f.get("storage_transformers", &transformers)
	switch {
	case !f.get("data_type", &kind) || !f.get("chunk_grid", &cut) || !f.get("chunk_key_encoding", &keys) || !f.get("codecs", &codecs):
		return a.node.damaged("type, grid or codecs")
	case cut.Name != "regular":
		return unread("the chunk grid " + cut.Name)
	case len(transformers) > 0:
		return unread("the storage transformer " + transformers[0].Name)
	case !cut.Options.get("chunk_shape", &a.extent) || !a.isExtent(a.extent):
		return a.node.damaged("chunk_shape")
	case keys.Name == "v2":
		a.separator = cmp.Or(keys.Options.text("separator"), ".")
	case keys.Name == "default":
		a.separator = cmp.Or(keys.Options.text("separator"), "/")
		a.prefix = "c" + a.separator
	default:
		return unread("the chunk key encoding " + keys.Name)
	}
	if a.Type = number.Parse(strings.Replace(kind.Name, "bool", "uint8", 1)); !a.Type.Valid() {
		return fmt.Errorf("it has %w", array.WrongType(strings.NewReplacer("complex64", "complex", "complex128", "complex").Replace(kind.Name)))
	}
	a.Chunk, a.order = a.extent, identity(len(a.Shape))
	err := a.addAll(codecs, a.addShards)
	a.Type.BigEndian = a.bigEndian && a.Type.Size > 1
	return err
}

func (a *stored) isExtent(extent []int64) bool {
	return len(extent) == len(a.Shape) && array.CheckShape(extent) == nil && array.Product(extent) > 0
}

// addAll takes a list of version 3. Where shards may come, it hands their options on.
func (e *encoding) addAll(codecs []extension, shards func(object) error) (err error) {
	for i, codec := range codecs {
		var order []int
		switch codec.Options.get("order", &order); {
		case codec.Name == "bytes":
			e.bigEndian = codec.Options.text("endian") == "big"
		case codec.Name == "transpose" && !slices.Equal(slices.Sorted(slices.Values(order)), identity(len(e.order))):
			return errors.New("its transpose has no valid order; the metadata is damaged, so copy or write it again")
		case codec.Name == "transpose":
			for i, axis := range order {
				order[i] = e.order[axis]
			}
			e.order = order
		case codec.Name != "sharding_indexed":
			err = cmp.Or(err, e.add(codec.Name, codec.Options))
		case shards == nil:
			return unread("shards within shards")
		case i < len(codecs)-1:
			return unread("the codec " + codecs[i+1].Name + " on whole shards")
		default:
			err = cmp.Or(err, shards(codec.Options))
		}
	}
	return err
}

// parseFill takes a number, a word for one, or its bits in hexadecimal. Without any, absent chunks are zeros, as zarr reads them.
func (a *stored) parseFill() error {
	text, size := strings.Trim(string(a.node.fields["fill_value"]), `"`), a.Type.Size
	text = strings.NewReplacer("true", "1", "false", "0", "null", "0").Replace(cmp.Or(text, "0"))
	a.fill = make([]byte, 8)
	bits, err := strconv.ParseUint(text, 0, 64)
	if signed, notSigned := strconv.ParseInt(text, 10, 64); notSigned == nil {
		bits, err = uint64(signed), nil
	}
	if whole := a.Type.Kind == number.Signed || a.Type.Kind == number.Unsigned; err == nil && (whole || strings.HasPrefix(text, "0x")) {
		number.View[uint64](a.fill)[0] = bits
	} else if value, err := strconv.ParseFloat(text, 64); err != nil || whole && value != math.Trunc(value) {
		return a.node.damaged("fill_value")
	} else if a.Type.Kind == number.Brain {
		number.View[uint32](a.fill)[0] = (math.Float32bits(float32(value)) + 1<<15) >> 16
	} else {
		number.Store(a.fill, []float64{value}, number.Type{Kind: a.Type.Kind, Size: size})
	}
	if a.fill = a.fill[:size]; a.Type.BigEndian {
		slices.Reverse(a.fill)
	}
	return nil
}
