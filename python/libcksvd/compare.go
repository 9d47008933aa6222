package main

import (
	"context"

	"example.com/cksvd/engine"
	"example.com/cksvd/engine/match"
)

// compare is the command compare, on atoms in memory. Cosines takes the result.
type compare struct {
	First, Cosines *array
	Others         []*array
	Threads        int
}

func (c *compare) run(ctx context.Context, tell func(any)) (any, error) {
	var others []engine.Matrix
	for _, other := range c.Others {
		others = append(others, other.matrix())
	}
	found, err := match.Compare(ctx, c.First.matrix(), others, setupFor(c.Threads, tell).Threads)
	copy(values[float64](c.Cosines), found.Cosines)
	return nil, err
}
