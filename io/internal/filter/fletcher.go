package filter

import (
	"encoding/binary"
	"errors"
	"io"
	"math/bits"
	"slices"
)

// AppendChecksum adds the trailer of the filter fletcher32.
func AppendChecksum(chunk []byte) []byte {
	return binary.LittleEndian.AppendUint32(chunk, fletcher(chunk))
}

// stripChecksum verifies and removes the trailer.
func stripChecksum(chunk []byte) ([]byte, error) {
	if len(chunk) < 4 {
		return nil, io.ErrUnexpectedEOF
	}
	data, trailer := chunk[:len(chunk)-4], binary.LittleEndian.Uint32(chunk[len(chunk)-4:])
	if sum := fletcher(data); sum>>16%0xffff != trailer>>16%0xffff || sum&0xffff%0xffff != trailer&0xffff%0xffff {
		return nil, errors.New("wrong checksum")
	}
	return data, nil
}

// fletcher gives the two sums over big-endian 16-bit words. Modulo 65535, swapping the bytes of
// each word swaps those of the sums, so the words are added as they lie, four at a time.
func fletcher(data []byte) uint32 {
	const blockBytes = 2048 // so that no 32-bit lane overflows
	const lanes = 0x0000ffff0000ffff
	var low, high uint64
	for block := range slices.Chunk(data, blockBytes) {
		var even, odd, evenHigh, oddHigh uint64 // of words 0 and 2, and of words 1 and 3
		high += uint64(len(block)/8*4) * low
		for ; len(block) >= 8; block = block[8:] {
			four := binary.LittleEndian.Uint64(block)
			even, odd = even+four&lanes, odd+four>>16&lanes
			evenHigh, oddHigh = evenHigh+even, oddHigh+odd
		}
		w0, w1, w2, w3 := even&0xffffffff, odd&0xffffffff, even>>32, odd>>32
		low += w0 + w1 + w2 + w3
		high += 4*(evenHigh&0xffffffff+oddHigh&0xffffffff+evenHigh>>32+oddHigh>>32) - (w1 + 2*w2 + 3*w3)
		for word := range slices.Chunk(block, 2) {
			if low += uint64(word[0]); len(word) == 2 {
				low += uint64(word[1]) << 8
			}
			high += low
		}
		low, high = reduce(low), reduce(high)
	}
	return uint32(bits.ReverseBytes16(uint16(high)))<<16 | uint32(bits.ReverseBytes16(uint16(low)))
}

// reduce is modulo 65535, except that only zero gives zero, as in libhdf5.
func reduce(sum uint64) uint64 {
	if sum == 0 {
		return 0
	}
	return (sum-1)%0xffff + 1
}
