package parallel

import (
	"cmp"
	"context"
	"iter"

	"golang.org/x/sync/errgroup"
)

// Each is Do for work that can fail, or be stopped by ctx. It starts no item after the first
// error, and ends the context of those under way.
func Each[T any](ctx context.Context, threads int, items iter.Seq[T], work func(context.Context, T) error) error {
	group, working := errgroup.WithContext(ctx)
	group.SetLimit(max(threads, 1))
	var fault panicked
	for item := range items {
		if working.Err() != nil {
			break
		}
		group.Go(func() (err error) {
			err = context.Canceled //nolint:wastedassign // it stays after a panic, and so stops the others
			defer fault.keep()
			return work(working, item)
		})
	}
	err := group.Wait()
	fault.raise()
	return cmp.Or(err, context.Cause(ctx))
}

// InOrder makes a result for each item on all threads, and uses the results one by one, in order.
func InOrder[T, R any](ctx context.Context, threads int, items iter.Seq[T], produce func(T) (R, error), use func(R) error) error {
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
	return Each(ctx, threads, turns, func(ctx context.Context, t turn) error {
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

// Range yields the numbers from first up to end, a step apart.
func Range[N int | int64](first, end, step N) iter.Seq[N] {
	return func(yield func(N) bool) {
		for i := first; i < end && yield(i); i += step {
		}
	}
}
