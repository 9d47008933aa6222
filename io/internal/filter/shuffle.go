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

// unshuffle undoes shuffle.
func unshuffle(dst, src []byte, size int) {
	n := len(src) / size
	done := 0
	if size%4 == 0 {
		done = n &^ 7
		for b := 0; b < size && done > 0; b += 4 {
			interleave4(dst[b:], src[b*n:], n, done, size)
		}
	}
	for b := 0; b < size && done < n; b++ {
		for i := done; i < n; i++ {
			dst[i*size+b] = src[b*n+i]
		}
	}
	copy(dst[n*size:], src[n*size:])
}

// interleave4 fills four bytes of count numbers from four planes of length n. It takes eight
// numbers at a time, as two 4 x 4 blocks of bytes that are transposed side by side.
func interleave4(dst, planes []byte, n, count, size int) {
	const evenBytes, evenPairs = 0x00ff00ff00ff00ff, 0x0000ffff0000ffff
	le := binary.LittleEndian
	p0, p1, p2, p3 := planes[:count], planes[n:][:count], planes[2*n:][:count], planes[3*n:][:count]
	for i := 0; i+8 <= count; i += 8 {
		a, b := swapAcross(le.Uint64(p0[i:i+8]), le.Uint64(p1[i:i+8]), 8, evenBytes)
		c, d := swapAcross(le.Uint64(p2[i:i+8]), le.Uint64(p3[i:i+8]), 8, evenBytes)
		a, c = swapAcross(a, c, 16, evenPairs)
		b, d = swapAcross(b, d, 16, evenPairs)
		if size == 4 {
			out := dst[4*i : 4*i+32]
			a, b = swapAcross(a, b, 32, 0xffffffff)
			c, d = swapAcross(c, d, 32, 0xffffffff)
			le.PutUint64(out[0:], a)
			le.PutUint64(out[8:], c)
			le.PutUint64(out[16:], b)
			le.PutUint64(out[24:], d)
			continue
		}
		for j, word := range [4]uint64{a, b, c, d} {
			low, high := (i+j)*size, (i+j+4)*size
			le.PutUint32(dst[low:low+4], uint32(word))
			le.PutUint32(dst[high:high+4], uint32(word>>32))
		}
	}
}

// swapAcross exchanges the odd fields of x with the even fields of y.
func swapAcross(x, y uint64, width int, even uint64) (uint64, uint64) {
	differ := (x>>width ^ y) & even
	return x ^ differ<<width, y ^ differ
}
