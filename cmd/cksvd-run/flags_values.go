package main

import (
	"fmt"
	"math"
	"slices"
	"strconv"
	"strings"
	"time"

	"example.com/cksvd/engine"
	"example.com/cksvd/engine/words"
)

// The types of flag values. Each is zero when its flag is absent, so none accepts a zero.

type positive int

func (p *positive) UnmarshalText(text []byte) error {
	n, err := strconv.Atoi(string(text))
	if err != nil || n < 1 {
		return fmt.Errorf("%q is not a whole number above 0", text)
	}
	*p = positive(n)
	return nil
}

type positiveReal float64

func (p *positiveReal) UnmarshalText(text []byte) error {
	x, err := strconv.ParseFloat(string(text), 64)
	if err != nil || !(x > 0) || math.IsInf(x, 0) {
		return fmt.Errorf("%q is not a number above 0", text)
	}
	*p = positiveReal(x)
	return nil
}

type threadCount int

// maxThreads stops a slip of the finger: every thread has working memory of its own.
const maxThreads = 4096

func (c *threadCount) UnmarshalText(text []byte) error {
	if (*positive)(c).UnmarshalText(text) != nil || *c > maxThreads {
		return fmt.Errorf("%q is not a whole number from 1 to %d", text, maxThreads)
	}
	return nil
}

// blockSize is a count, or "all".
type blockSize int

func (b *blockSize) UnmarshalText(text []byte) error {
	if string(text) == "all" {
		*b = engine.All
	} else if (*positive)(b).UnmarshalText(text) != nil {
		return fmt.Errorf("%q is neither all nor a whole number above 0", text)
	}
	return nil
}

// batchSize is a count, "all" or "auto".
type batchSize int

func (b *batchSize) UnmarshalText(text []byte) error {
	if string(text) == "auto" {
		*b = engine.Growing
	} else if (*blockSize)(b).UnmarshalText(text) != nil {
		return fmt.Errorf("%q is not auto, all or a whole number above 0", text)
	}
	return nil
}

type duration time.Duration

func (d *duration) UnmarshalText(text []byte) error {
	value, err := time.ParseDuration(string(text))
	if err != nil || value <= 0 {
		return fmt.Errorf("%q is not a time above 0, such as 90s, 5m or 1h30m", text)
	}
	*d = duration(value)
	return nil
}

// byteSize counts in powers of 1024, as Slurm does.
type byteSize int64

const byteUnits = "KMGT"

func (b *byteSize) UnmarshalText(text []byte) error {
	number := strings.TrimSuffix(strings.TrimSuffix(strings.ToUpper(string(text)), "B"), "I")
	unit := 1.0
	for i, letter := range byteUnits {
		if rest, ok := strings.CutSuffix(number, string(letter)); ok {
			number, unit = rest, math.Pow(1024, float64(i+1))
			break
		}
	}
	value, err := strconv.ParseFloat(strings.TrimSpace(number), 64)
	if value *= unit; err != nil || !(value >= 1 && value < math.MaxInt64) {
		return fmt.Errorf("%q is not a size above 0, such as 500M or 4G", text)
	}
	*b = byteSize(value)
	return nil
}

func (b byteSize) String() string { return words.Bytes(int64(b)) }

// positivity says what may not be negative.
type positivity string

func (p *positivity) UnmarshalText(text []byte) error {
	if *p = positivity(text); !slices.Contains([]positivity{"codes", "atoms", "both", "none"}, *p) {
		return fmt.Errorf("%q is not codes, atoms, both or none", text)
	}
	return nil
}

func (p positivity) ofCodes() bool { return p == "codes" || p == "both" }
func (p positivity) ofAtoms() bool { return p == "atoms" || p == "both" }
