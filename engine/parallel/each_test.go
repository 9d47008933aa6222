package parallel

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"testing"
)

func TestInOrderUsesResultsInOrderUpToAnError(t *testing.T) {
	failure := errors.New("item 50")
	var used []int
	err := InOrder(t.Context(), 7, Range(0, 1000, 2), func(i int) (int, error) { return i / 2, nil }, func(i int) error {
		if i == 50 {
			return failure
		}
		used = append(used, i)
		return nil
	})
	if !errors.Is(err, failure) || !slices.Equal(used, slices.Collect(Range(0, 50, 1))) {
		t.Errorf("%v after %v", err, used)
	}
}

func TestEachGivesTheCauseOfAStop(t *testing.T) {
	cause := errors.New("a signal")
	ctx, stop := context.WithCancelCause(t.Context())
	err := Each(ctx, 3, Range(0, 1<<62, 1), func(context.Context, int) error { stop(cause); return nil })
	if !errors.Is(err, cause) {
		t.Errorf("got %v", err)
	}
}

func TestAPanicEndsThoseWhoWaitTheirTurn(t *testing.T) {
	defer func() {
		if text := fmt.Sprint(recover()); !strings.HasPrefix(text, "item 3") {
			t.Errorf("recovered %q", text)
		}
	}()
	_ = InOrder(t.Context(), 4, Range(0, 100, 1), func(i int) (int, error) {
		if i == 3 {
			panic("item 3")
		}
		return i, nil
	}, func(int) error { return nil })
}
