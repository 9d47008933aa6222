// Package safetensors describes the files of that name: a length, a JSON header of that length, and then the tensors.
package safetensors

import (
	"encoding/binary"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"maps"
	"os"
	"slices"

	"example.com/cksvd/io/array"
	"example.com/cksvd/io/internal/number"
)

// Magic is a length below 2³², and the start of the header.
const Magic = "????\x00\x00\x00\x00{"

const maxHeader = 100_000_000 // the format's own limit

var errHeader = errors.New("its safetensors header is damaged or cut short; copy or save it again")

var types = map[string]string{
	"F64": "float64", "F32": "float32", "F16": "float16", "BF16": "bfloat16", "BOOL": "uint8",
	"I64": "int64", "I32": "int32", "I16": "int16", "I8": "int8", "U64": "uint64", "U32": "uint32", "U16": "uint16", "U8": "uint8",
}

type tensor struct {
	Type    string   `json:"dtype"`
	Shape   []int64  `json:"shape"`
	Offsets [2]int64 `json:"data_offsets"` // from the header's end
}

// Describe gives the named tensor, or the only plausible matrix if dataset is empty.
func Describe(path, dataset string) ([]*array.Array, error) {
	tensors, start, err := readHeader(path)
	if err != nil {
		return nil, err
	}
	var members []array.Member
	for _, name := range slices.Sorted(maps.Keys(tensors)) {
		members = append(members, array.Member{Name: name, Shape: tensors[name].Shape})
	}
	i, others, err := array.Choose(members, dataset)
	if err != nil {
		return nil, err
	}
	t := tensors[members[i].Name]
	a := &array.Array{Path: path, Dataset: members[i].Name, Shape: t.Shape, Type: number.Parse(types[t.Type]), TypeName: types[t.Type], Meaning: array.Plain}
	a.Layout, a.Run = "contiguous", &array.Run{File: path, Offset: start + t.Offsets[0]}
	switch a.PassOver(others); {
	case !a.Type.Valid():
		return nil, fmt.Errorf("%s has the type %s, which is not read; save it as BF16 or F32", a.Dataset, t.Type)
	case array.CheckShape(t.Shape) != nil || array.CheckShape(t.Offsets[:1]) != nil || t.Offsets[1]-t.Offsets[0] != a.Bytes():
		return nil, errHeader
	}
	return []*array.Array{a}, a.CheckLength()
}

func readHeader(path string) (tensors map[string]tensor, end int64, err error) {
	f, err := os.Open(path)
	if err != nil {
		return nil, 0, err
	}
	defer f.Close()
	var length uint64
	var entries map[string]json.RawMessage
	if binary.Read(f, binary.LittleEndian, &length) != nil || length > maxHeader || json.NewDecoder(io.LimitReader(f, int64(length))).Decode(&entries) != nil {
		return nil, 0, errHeader
	}
	delete(entries, "__metadata__")
	tensors = map[string]tensor{}
	for name, text := range entries {
		var t tensor
		if json.Unmarshal(text, &t) != nil {
			return nil, 0, errHeader
		}
		tensors[name] = t
	}
	return tensors, 8 + int64(length), nil
}
