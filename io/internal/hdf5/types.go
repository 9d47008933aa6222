package hdf5

// #include "shim.h"
import "C"

import (
	"fmt"
	"math/bits"
	"unsafe"

	"example.com/cksvd/io/internal/number"
)

// Element says what a dataset or attribute is made of.
type Element struct {
	Name    string      // such as "big-endian int16", "string" or "complex"
	Numeric bool        // real numbers, which Read can convert
	Type    number.Type // valid if the stored bytes can be converted without the library
}

var classNames = map[C.H5T_class_t]string{
	C.H5T_STRING:    "string",
	C.H5T_TIME:      "time",
	C.H5T_OPAQUE:    "opaque",
	C.H5T_COMPOUND:  "compound",
	C.H5T_REFERENCE: "reference",
	C.H5T_VLEN:      "variable-length",
	C.H5T_ARRAY:     "array",
	C.H5T_ARRAY + 1: "complex", // H5T_COMPLEX, from release 2.0
}

func (c *call) element(id C.hid_t) Element {
	class, size := C.H5Tget_class(id), int(C.H5Tget_size(id))
	t := number.Type{Kind: number.Unsigned, Size: size}
	switch class {
	case C.H5T_ENUM: // as h5py stores bool
		return c.element(c.use(C.H5Tget_super(id)))
	case C.H5T_FLOAT:
		t.Kind = number.Float
	case C.H5T_INTEGER:
		if C.H5Tget_sign(id) != C.H5T_SGN_NONE {
			t.Kind = number.Signed
		}
	case C.H5T_BITFIELD: // as PyTables stores bool
	default:
		if class == C.H5T_COMPOUND && c.isComplex(id) {
			return Element{Name: "complex"}
		}
		if name, ok := classNames[class]; ok {
			return Element{Name: name}
		}
		return Element{Name: "unknown"}
	}
	order := C.H5Tget_order(id)
	t.BigEndian = order == C.H5T_ORDER_BE && size > 1
	precision := int(C.H5Tget_precision(id))
	if !t.Valid() || order == C.H5T_ORDER_VAX || precision != 8*size || t.Kind == number.Float && !c.isIEEE(id, size) {
		return Element{Name: fmt.Sprintf("%s (a layout of its own, %d bits)", t, precision), Numeric: class != C.H5T_BITFIELD}
	}
	return Element{Name: t.String(), Numeric: true, Type: t}
}

// isComplex recognises the pairs that h5py and MATLAB write.
func (c *call) isComplex(id C.hid_t) bool {
	if C.H5Tget_nmembers(id) != 2 {
		return false
	}
	first := C.H5Tget_member_name(id, 0)
	defer C.H5free_memory(unsafe.Pointer(first))
	name := C.GoString(first)
	return name == "r" || name == "re" || name == "real"
}

func (c *call) isIEEE(id C.hid_t, size int) bool {
	var sign, exponentAt, exponentBits, mantissaAt, mantissaBits C.size_t
	c.ok(C.H5Tget_fields(id, &sign, &exponentAt, &exponentBits, &mantissaAt, &mantissaBits))
	return int(exponentBits) == map[int]int{2: 5, 4: 8, 8: 11}[size] &&
		int(sign) == 8*size-1 && exponentAt+exponentBits == sign && mantissaBits == exponentAt &&
		C.H5Tget_ebias(id) == 1<<(exponentBits-1)-1
}

// typeID returns the library's name for one of the types that are written.
func typeID(t number.Type) C.hid_t {
	ids := [4]C.hid_t{2: C.H5T_IEEE_F32LE_g, C.H5T_IEEE_F64LE_g} // by size; the library refuses 0
	switch t.Kind {
	case number.Signed:
		ids = [4]C.hid_t{C.H5T_STD_I8LE_g, C.H5T_STD_I16LE_g, C.H5T_STD_I32LE_g, C.H5T_STD_I64LE_g}
	case number.Unsigned:
		ids = [4]C.hid_t{C.H5T_STD_U8LE_g, C.H5T_STD_U16LE_g, C.H5T_STD_U32LE_g, C.H5T_STD_U64LE_g}
	}
	return ids[bits.TrailingZeros(uint(t.Size))]
}

// space makes a dataspace, which is a scalar if shape is empty.
func (c *call) space(shape, limit []int64) C.hid_t {
	if len(shape) == 0 {
		return c.use(C.H5Screate(C.H5S_SCALAR))
	}
	return c.use(C.H5Screate_simple(C.int(len(shape)), sizes(shape), sizes(limit)))
}

func (c *call) shape(space C.hid_t) []int64 {
	shape := make([]int64, c.count(int64(C.H5Sget_simple_extent_ndims(space))))
	c.ok(C.H5Sget_simple_extent_dims(space, sizes(shape), nil))
	return shape
}

func (c *call) points(space C.hid_t) int64 {
	return c.count(int64(C.H5Sget_select_npoints(space)))
}
