package hdf5

// #include "shim.h"
import "C"

import (
	"errors"
	"strings"
	"unsafe"
)

// Object is an open file, group or dataset. A file also stands for its root group, and stays open
// while any of its objects is.
type Object struct {
	id      C.hid_t
	reading *input // nil for a file that we are writing
}

// input is one opening of a file for reading.
type input struct {
	path string
	// After a wrong checksum, libhdf5 keeps the part of a header that came before it, and later
	// answers as if the rest had never existed. So we remember.
	damaged bool
}

// Open opens a file for reading. It honours a writer's lock where the file system has locks.
func Open(path string) (file Object, err error) {
	for _, locking := range []C.hbool_t{true, false} {
		err = Object{reading: &input{path: path}}.do(func(c *call) {
			access := c.use(C.H5Pcreate(C.H5P_CLS_FILE_ACCESS_ID_g))
			c.ok(C.H5Pset_file_locking(access, locking, true))
			if !locking {
				// Older releases open linked files and virtual sources with the default properties.
				// Newer ones refuse this call, and pass ours on.
				C.H5Pset_file_locking(C.H5P_LST_FILE_ACCESS_ID_g, false, true)
			}
			file = c.keep(C.H5Fopen(cString(path), 0 /* H5F_ACC_RDONLY */, access))
		})
		// The library forgives only ENOSYS, but NFS and Cray's DVS fail in other ways.
		if !errors.Is(err, ErrNoLocks) {
			break
		}
	}
	return file, err
}

const truncate = 2 // H5F_ACC_TRUNC, whose macro calls a function

// writeAccess asks for the format of HDF5 1.10, the first in which headers and the indexes of
// chunks all have checksums.
func (c *call) writeAccess() C.hid_t {
	access := c.use(C.H5Pcreate(C.H5P_CLS_FILE_ACCESS_ID_g))
	c.ok(C.H5Pset_libver_bounds(access, C.H5F_LIBVER_V110, C.H5F_LIBVER_V110))
	c.ok(C.H5Pset_file_locking(access, false, true))
	return access
}

// Create empties and opens a file that nobody else knows of. Large blocks start on a page boundary.
func Create(path string) (file Object, err error) {
	err = do(func(c *call) {
		access := c.writeAccess()
		c.ok(C.H5Pset_alignment(access, 64<<10, 4<<10))
		file = c.keep(C.H5Fcreate(cString(path), truncate, c.timeless(C.H5P_CLS_FILE_CREATE_ID_g), access))
	})
	return file, err
}

// Close must be called once only, even if it fails.
func (o Object) Close() error {
	return do(func(c *call) { c.ok(C.H5Idec_ref(o.id)) })
}

// Open opens the group or dataset at a path, through any links.
func (o Object) Open(path string) (child Object, err error) {
	err = o.do(func(c *call) { child = c.keep(C.H5Oopen(o.id, cString(path), C.H5P_DEFAULT)) })
	return child, err
}

// IsDataset reports whether o is a dataset.
func (o Object) IsDataset() bool { return o.is(C.H5I_DATASET) }

// IsGroup reports whether o is a group.
func (o Object) IsGroup() bool { return o.is(C.H5I_GROUP) }

func (o Object) is(kind C.H5I_type_t) (same bool) {
	_ = o.do(func(*call) { same = C.H5Iget_type(o.id) == kind })
	return same
}

// Has reports whether there is a link at path, which may dangle. Damage on the way counts as a
// link, so that opening it reports the damage.
func (o Object) Has(path string) (found bool) {
	err := o.do(func(c *call) { found = c.count(int64(C.H5Lexists(o.id, cString(path), C.H5P_DEFAULT))) > 0 })
	return found || errors.Is(err, ErrChecksum)
}

// Links returns the names in a group, sorted.
func (o Object) Links() (names []string, err error) {
	err = o.do(func(c *call) {
		names = c.names(func(text **C.char, size *C.size_t) C.herr_t { return C.ck_links(o.id, text, size) })
	})
	return names, err
}

// names calls a function that lists names, each ended by a zero byte.
func (c *call) names(list func(**C.char, *C.size_t) C.herr_t) (names []string) {
	var text *C.char
	var size C.size_t
	if c.ok(list(&text, &size)) && size > 0 {
		names = strings.Split(C.GoStringN(text, C.int(size-1)), "\x00")
	}
	C.free(unsafe.Pointer(text))
	return names
}

// LinkTarget says where the link at path leads. Only an external link has a file; a hard link has neither.
func (o Object) LinkTarget(path string) (file, object string, err error) {
	err = o.do(func(c *call) {
		var kind C.H5L_type_t
		var size C.size_t
		if !c.ok(C.ck_link_value(o.id, cString(path), &kind, &size)) || size == 0 {
			return
		}
		value := C.calloc(size+1, 1)
		defer C.free(value)
		if !c.ok(C.H5Lget_val(o.id, cString(path), value, size, C.H5P_DEFAULT)) {
			return
		}
		var fileName *C.char
		objectName := (*C.char)(value)
		if kind == C.H5L_TYPE_EXTERNAL {
			c.ok(C.H5Lunpack_elink_val(value, size, nil, &fileName, &objectName))
		}
		file, object = C.GoString(fileName), C.GoString(objectName)
	})
	return file, object, err
}

// Home returns the file that really holds o, whatever links led to it, and o's address there.
func (o Object) Home() (file string, address [16]byte, err error) {
	err = o.do(func(c *call) {
		file = c.text(func(text *C.char, size C.size_t) C.ssize_t { return C.H5Fget_name(o.id, text, size) })
		c.ok(C.ck_address(o.id, pointer(address[:])))
	})
	return file, address, err
}

// CreateGroup makes a group.
func (o Object) CreateGroup(name string) error {
	return o.do(func(c *call) { c.createGroup(o, name) })
}
