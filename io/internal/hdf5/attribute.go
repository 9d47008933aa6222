package hdf5

// #include "shim.h"
import "C"

import (
	"errors"
	"slices"
	"strings"
	"unsafe"

	"example.com/cksvd/io/internal/number"
)

// maxStringBytes bounds what a damaged file can make us allocate for text or an attribute.
const maxStringBytes = 64 << 20

var errTooLong = errors.New("an attribute or a list of strings is implausibly long")

// Attribute is the value of an attribute: numbers, text, or neither if it is of another type.
type Attribute struct {
	Exists  bool
	Element Element
	Numbers []float64
	Texts   []string
	Text    string  // the first of them
	Shape   []int64 // of the numbers
}

// copyPrefix marks the copy, of fixed length, that we write beside each text. h5py gives a str only
// for text of variable length, but that lies in a heap with no checksum, where damage can change it
// or crash libhdf5. The copy lies in the object's header, which has one.
const copyPrefix = "checked_"

// AttributeNames returns the names of an object's attributes, as far as they can be read.
func (o Object) AttributeNames() (names []string) {
	_ = o.do(func(c *call) {
		names = c.names(func(text **C.char, size *C.size_t) C.herr_t { return C.ck_attributes(o.id, text, size) })
	})
	return names
}

// hasCurrentCopy reports whether an attribute has a copy, and was not replaced after that was written.
func (c *call) hasCurrentCopy(o Object, name string) bool {
	if C.H5Aexists(o.id, cString(copyPrefix+name)) <= 0 {
		return false
	}
	var original, copied C.H5A_info_t
	c.ok(C.H5Aget_info_by_name(o.id, cString("."), cString(name), &original, C.H5P_DEFAULT))
	c.ok(C.H5Aget_info_by_name(o.id, cString("."), cString(copyPrefix+name), &copied, C.H5P_DEFAULT))
	return bool(original.corder_valid) && original.corder+1 == copied.corder
}

// Attribute reads an attribute, which need not exist.
func (o Object) Attribute(name string) (a Attribute, err error) {
	err = o.do(func(c *call) {
		guard.short.Store(true)
		if a.Exists = c.count(int64(C.H5Aexists(o.id, cString(name)))) > 0; !a.Exists {
			return
		}
		if c.hasCurrentCopy(o, name) {
			name = copyPrefix + name
		}
		id := c.use(C.H5Aopen(o.id, cString(name), C.H5P_DEFAULT))
		stored, n := c.use(C.H5Aget_type(id)), c.points(c.use(C.H5Aget_space(id)))
		a.Element = c.element(stored)
		switch {
		case n == 0:
		case n > maxStringBytes/8:
			c.err = errTooLong
		case a.Element.Numeric:
			a.Numbers, a.Shape = make([]float64, n), c.shape(c.use(C.H5Aget_space(id)))
			c.ok(C.H5Aread(id, typeID(number.Float64), pointer(a.Numbers)))
		case a.Element.Name == "string":
			if texts := c.strings(stored, n, maxStringBytes, func(into unsafe.Pointer) C.herr_t { return C.H5Aread(id, stored, into) }); len(texts) > 0 {
				a.Texts, a.Text = texts, texts[0]
			}
		}
	})
	return a, err
}

// DimensionScales gives, for each axis of a dataset, the path of the first dataset that is attached to it, such as a netCDF dimension.
func (o Object) DimensionScales() (paths []string) {
	_ = o.do(func(c *call) { // what cannot be read names nothing
		name := cString("DIMENSION_LIST")
		if guard.short.Store(true); C.H5Aexists(o.id, name) <= 0 {
			return
		}
		id := c.use(C.H5Aopen(o.id, name, C.H5P_DEFAULT))
		lists := make([]C.hvl_t, min(c.points(c.use(C.H5Aget_space(id))), C.H5S_MAX_RANK+1))
		if len(lists) == 0 || len(lists) > C.H5S_MAX_RANK || !c.ok(C.H5Aread(id, c.use(C.H5Tvlen_create(C.H5T_STD_REF_OBJ_g)), pointer(lists))) {
			return
		}
		for axis, list := range lists {
			if paths = append(paths, ""); list.len > 0 {
				paths[axis] = c.text(func(text *C.char, size C.size_t) C.ssize_t {
					return C.H5Rget_name(o.id, C.H5R_OBJECT, list.p, text, size)
				})
			}
			C.H5free_memory(list.p)
		}
	})
	return paths
}

// Strings reads a dataset of strings. Any other dataset has none.
func (o Object) Strings() (texts []string, err error) {
	err = o.do(func(c *call) {
		stored, n := c.use(C.H5Dget_type(o.id)), c.points(c.use(C.H5Dget_space(o.id)))
		// A list for each of many images is long, but no longer than its file.
		var fileBytes C.hsize_t
		c.ok(C.H5Fget_filesize(c.use(C.H5Iget_file_id(o.id)), &fileBytes))
		guard.short.Store(C.H5Tis_variable_str(stored) > 0 || n*int64(C.H5Tget_size(stored)) <= maxStringBytes)
		if n > 0 && C.H5Tget_class(stored) == C.H5T_STRING {
			texts = c.strings(stored, n, max(int64(fileBytes), maxStringBytes), func(into unsafe.Pointer) C.herr_t {
				return C.H5Dread(o.id, stored, C.H5S_ALL, C.H5S_ALL, C.H5P_DEFAULT, into)
			})
		}
	})
	return texts, err
}

// strings reads n strings of fixed or variable length.
func (c *call) strings(stored C.hid_t, n, mostBytes int64, read func(unsafe.Pointer) C.herr_t) (texts []string) {
	size := int64(C.H5Tget_size(stored))
	if size == 0 || n > mostBytes/size {
		c.err = errTooLong
		return nil
	}
	if C.H5Tis_variable_str(stored) > 0 {
		pointers := make([]*C.char, n)
		c.ok(read(pointer(pointers)))
		for _, p := range pointers {
			texts = append(texts, C.GoString(p))
			C.H5free_memory(unsafe.Pointer(p))
		}
		return texts
	}
	padded := make([]byte, n*size)
	c.ok(read(pointer(padded)))
	for i := range n {
		text, _, _ := strings.Cut(string(padded[i*size:(i+1)*size]), "\x00")
		texts = append(texts, strings.TrimRight(text, " "))
	}
	return texts
}

// stringType is UTF-8 of the given size.
func (c *call) stringType(size C.size_t) C.hid_t {
	kind := c.use(C.H5Tcopy(C.H5T_C_S1_g))
	c.ok(C.H5Tset_size(kind, size))
	c.ok(C.H5Tset_cset(kind, C.H5T_CSET_UTF8))
	return kind
}

// padded returns the type and the memory of texts at one fixed length.
func (c *call) padded(texts ...string) (kind C.hid_t, data unsafe.Pointer) {
	texts, size := slices.Clone(texts), 1
	for i, text := range texts {
		texts[i] = strings.ToValidUTF8(text, "\uFFFD")
		size = max(size, len(texts[i])+1)
	}
	memory := make([]byte, size*len(texts))
	for i, text := range texts {
		copy(memory[i*size:], text)
	}
	return c.stringType(C.size_t(size)), pointer(memory)
}

// SetAttributes adds attributes whose values are of type string, []string, int64, []int64, []float64 or *Values, in the order given.
func (o Object) SetAttributes(attributes ...Named) error {
	return o.do(func(c *call) {
		for _, a := range attributes {
			write := func(kind C.hid_t, data unsafe.Pointer, shape ...int64) {
				id := c.use(C.H5Acreate2(o.id, cString(a.Name), kind, c.space(shape, nil), C.H5P_DEFAULT, C.H5P_DEFAULT))
				c.ok(C.H5Awrite(id, kind, data))
			}
			switch v := a.Value.(type) {
			case string:
				text := C.CString(strings.ToValidUTF8(v, "\uFFFD"))
				write(c.stringType(^C.size_t(0) /* H5T_VARIABLE */), unsafe.Pointer(&text))
				C.free(unsafe.Pointer(text))
				a.Name = copyPrefix + a.Name
				write(c.padded(v))
			case []string:
				texts := make([]*C.char, len(v))
				for i, text := range v {
					texts[i] = C.CString(strings.ToValidUTF8(text, "\uFFFD"))
					defer C.free(unsafe.Pointer(texts[i]))
				}
				write(c.stringType(^C.size_t(0)), pointer(texts), int64(len(v)))
			case *Values:
				if v.fit() {
					write(typeID(v.Type), pointer(v.Bytes), v.Shape...)
				}
			case int64:
				write(typeID(number.Int64), unsafe.Pointer(&v))
			case []int64:
				write(typeID(number.Int64), pointer(v), int64(len(v)))
			case []float64:
				write(typeID(number.Float64), pointer(v), int64(len(v)))
			default:
				panic("hdf5: unsupported type of attribute " + a.Name)
			}
		}
	})
}

// Named is an attribute to write.
type Named struct {
	Name  string
	Value any
}

// Values are the numbers of an attribute, in a type of their own.
type Values struct {
	Type  number.Type
	Shape []int64
	Bytes []byte
}

// NewValues takes numbers that t holds.
func NewValues(t number.Type, shape []int64, numbers ...float64) *Values {
	t.BigEndian = false
	v := &Values{t, shape, make([]byte, len(numbers)*t.Size)}
	number.Store(v.Bytes, numbers, t)
	return v
}

// fit is false of those from a damaged record.
func (v *Values) fit() bool {
	size := int64(v.Type.Size)
	for _, n := range v.Shape {
		size *= n
	}
	return v.Type.Valid() && size > 0 && size == int64(len(v.Bytes))
}
