package images

import (
	"cmp"
	"context"

	"golang.org/x/sync/errgroup"
)

// inParallel stops at the first error.
func inParallel[T any](ctx context.Context, threads int, items func(func(T) bool), work func(context.Context, T) error) error {
	group, working := errgroup.WithContext(ctx)
	group.SetLimit(max(threads, 1))
	for item := range items {
		if working.Err() != nil {
			break
		}
		group.Go(func() error { return work(working, item) })
	}
	return cmp.Or(group.Wait(), context.Cause(ctx))
}

// inOrder makes a result for each item on all threads, and uses the results one by one, in order.
func inOrder[T, R any](ctx context.Context, threads int, items func(func(T) bool), produce func(T) (R, error), use func(R) error) error {
	type turn struct {
		item       T
		mine, next chan struct{}
	}
	turns := func(yield func(turn) bool) {
		mine := make(chan struct{})
		close(mine)
		for item := range items {
			t := turn{item, mine, make(chan struct{})}
			if mine = t.next; !yield(t) {
				return
			}
		}
	}
	return inParallel(ctx, threads, turns, func(ctx context.Context, t turn) error {
		result, err := produce(t.item)
		if err != nil {
			return err
		}
		select {
		case <-ctx.Done():
			return context.Cause(ctx)
		case <-t.mine:
		}
		if err = use(result); err == nil {
			close(t.next)
		}
		return err
	})
}
