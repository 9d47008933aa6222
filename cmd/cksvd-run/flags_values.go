package main

import (
	"fmt"
	"strconv"
)

// positive is zero when its flag is absent.
type positive int

func (p *positive) UnmarshalText(text []byte) error {
	n, err := strconv.Atoi(string(text))
	if err != nil || n < 1 {
		return fmt.Errorf("%q is not a whole number above 0", text)
	}
	*p = positive(n)
	return nil
}
