package filter

import "errors"

var errLZF = errors.New("invalid stream")

// unpackLZF decodes a series of items. The top three bits of an item's first byte are zero for a
// run of literals; otherwise they start the length of a copy from earlier output.
func unpackLZF(dst, src []byte) ([]byte, error) {
	size := 0
	for len(src) > 0 {
		length, low := int(src[0]>>5), int(src[0]&31)
		src = src[1:]
		if length == 0 {
			length = low + 1
			if length > len(src) {
				return nil, errLZF
			}
			if size+length > len(dst) {
				return nil, ErrTooLong
			}
			size += copy(dst[size:], src[:length])
			src = src[length:]
			continue
		}
		if length == 7 && len(src) > 0 {
			length += int(src[0])
			src = src[1:]
		}
		if len(src) == 0 {
			return nil, errLZF
		}
		from, end := size-(low<<8|int(src[0]))-1, size+length+2
		src = src[1:]
		if from < 0 {
			return nil, errLZF
		}
		if end > len(dst) {
			return nil, ErrTooLong
		}
		for size < end { // a copy may overlap its own output, and then repeats it
			size += copy(dst[size:end], dst[from:size])
		}
	}
	return dst[:size], nil
}
