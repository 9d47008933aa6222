// Package splitmix is the SplitMix64 generator, whose sequence can be read at any place without the places before it.
package splitmix

// At is the number at a place in the seed's sequence. It may seed a sequence of its own.
func At[Seed ~uint64](seed Seed, place int64) Seed {
	z := seed + Seed(place+1)*0x9e3779b97f4a7c15
	z = (z ^ z>>30) * 0xbf58476d1ce4e5b9
	z = (z ^ z>>27) * 0x94d049bb133111eb
	return z ^ z>>31
}
