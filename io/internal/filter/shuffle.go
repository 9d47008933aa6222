package filter

import "encoding/binary"

// shuffle gathers the first bytes of all numbers of the given size, then the second bytes, and so on.
func shuffle(dst, src []byte, size int) {
	n := len(src) / size
	for b := range size {
		plane := dst[b*n : (b+1)*n]
		for i := range plane {
			plane[i] = src[i*size+b]
		}
	}
	copy(dst[n*size:], src[n*size:])
}

// unshuffle undoes shuffle, four planes at a time where it can.
func unshuffle(dst, src []byte, size int) {
	n := len(src) / size
	b := 0
	for ; b+4 <= size && n > 0; b += 4 {
		p0, p1, p2, p3 := src[b*n:][:n], src[(b+1)*n:][:n], src[(b+2)*n:][:n], src[(b+3)*n:][:n]
		for i := range p0 {
			binary.LittleEndian.PutUint32(dst[i*size+b:], uint32(p0[i])|uint32(p1[i])<<8|uint32(p2[i])<<16|uint32(p3[i])<<24)
		}
	}
	for ; b < size && n > 0; b++ {
		for i, v := range src[b*n : (b+1)*n] {
			dst[i*size+b] = v
		}
	}
	copy(dst[n*size:], src[n*size:])
}
