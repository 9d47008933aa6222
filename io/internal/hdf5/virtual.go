package hdf5

// #include "shim.h"
import "C"

import "errors"

// ErrUnlimited says that a virtual dataset grows with its sources, so that gaps cannot be told from its end.
var ErrUnlimited = errors.New("a virtual dataset with unlimited mappings")

// Source is one dataset that a virtual dataset draws on.
type Source struct {
	File, Dataset string // File is "." for the virtual dataset's own
	Cells         int64  // how many it supplies
	From, To      Bounds // of those cells, in the source and in the virtual dataset
}

// Bounds gives the lowest and highest index on each axis. They are nil for all of a dataset.
type Bounds struct{ Low, High []int64 }

func (c *call) bounds(selection C.hid_t) (b Bounds) {
	if C.H5Sget_select_type(selection) == C.H5S_SEL_HYPERSLABS {
		b = Bounds{c.shape(selection), c.shape(selection)}
		c.ok(C.H5Sget_select_bounds(selection, sizes(b.Low), sizes(b.High)))
	}
	return b
}

// Sources lists the sources of a virtual dataset, and counts the cells that none of them supplies.
func (o Object) Sources() (sources []Source, gaps int64, err error) {
	err = o.do(func(c *call) {
		creation := c.use(C.H5Dget_create_plist(o.id))
		var count C.size_t
		c.ok(C.H5Pget_virtual_count(creation, &count))
		uncovered := c.use(C.H5Dget_space(o.id))
		shape := c.shape(uncovered)
		c.ok(C.H5Sselect_hyperslab(uncovered, C.H5S_SELECT_SET, sizes(make([]int64, len(shape))), nil, sizes(shape), nil))
		for i := C.size_t(0); i < count && c.err == nil; i++ {
			target := c.use(C.H5Pget_virtual_vspace(creation, i))
			if isUnlimited(target) {
				c.err = ErrUnlimited
				return
			}
			source := Source{
				File:    c.text(func(s *C.char, n C.size_t) C.ssize_t { return C.H5Pget_virtual_filename(creation, i, s, n) }),
				Dataset: c.text(func(s *C.char, n C.size_t) C.ssize_t { return C.H5Pget_virtual_dsetname(creation, i, s, n) }),
				Cells:   c.points(target),
			}
			if source.Cells == 0 {
				continue
			}
			source.From, source.To = c.bounds(c.use(C.H5Pget_virtual_srcspace(creation, i))), c.bounds(target)
			sources = append(sources, source)
			if C.H5Sget_select_type(target) == C.H5S_SEL_ALL {
				c.ok(C.H5Sselect_none(uncovered))
			} else if c.points(uncovered) > 0 {
				c.ok(C.H5Smodify_select(uncovered, C.H5S_SELECT_NOTB, target))
			}
		}
		gaps = c.points(uncovered)
	})
	return sources, gaps, err
}

func isUnlimited(selection C.hid_t) bool {
	if C.H5Sget_select_type(selection) != C.H5S_SEL_HYPERSLABS || C.H5Sis_regular_hyperslab(selection) <= 0 {
		return false
	}
	var count, block [C.H5S_MAX_RANK]int64
	C.H5Sget_regular_hyperslab(selection, nil, nil, sizes(count[:]), sizes(block[:]))
	for axis := range count {
		if count[axis] == unlimited || block[axis] == unlimited {
			return true
		}
	}
	return false
}
