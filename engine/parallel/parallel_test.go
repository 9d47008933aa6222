package parallel

import (
	"errors"
	"fmt"
	"runtime"
	"slices"
	"strings"
	"sync/atomic"
	"testing"

	"pgregory.net/rapid"
)

func TestDoRunsEveryTaskOnce(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		threads, tasks := rapid.IntRange(1, 9).Draw(t, "threads"), rapid.IntRange(0, 50).Draw(t, "tasks")
		byThread := make([][]int, threads)
		Do(threads, tasks, func(thread, i int) {
			runtime.Gosched()
			byThread[thread] = append(byThread[thread], i)
		})
		if got := slices.Sorted(slices.Values(slices.Concat(byThread...))); !slices.Equal(got, upTo(tasks)) {
			t.Fatalf("ran %v", got)
		}
	})
}

func TestEveryConsumerSeesEveryItemInOrder(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		p := Pipeline{
			Threads: rapid.IntRange(1, 9).Draw(t, "threads"), Slots: rapid.IntRange(1, 20).Draw(t, "slots"),
			Consumers: rapid.IntRange(1, 4).Draw(t, "consumers"),
		}
		items, failAt := rapid.IntRange(0, 200).Draw(t, "items"), rapid.IntRange(0, 400).Draw(t, "failAt")
		claimed, made, seen := make([]int, p.Slots), make([]int, p.Slots), make([][]int, p.Consumers)
		begun, failure := 0, errors.New("failure")
		p.Begin = func(slot int) bool {
			claimed[slot] = begun
			begun++
			return begun <= items
		}
		p.Make = func(_, slot int) {
			for range claimed[slot] % 3 {
				runtime.Gosched()
			}
			made[slot] = claimed[slot]
		}
		p.Consume = func(consumer, slot int) error {
			runtime.Gosched()
			if made[slot] == failAt {
				return failure
			}
			seen[consumer] = append(seen[consumer], made[slot])
			return nil
		}

		err := p.Run()
		if errors.Is(err, failure) != (failAt < items) {
			t.Fatalf("got %v", err)
		}
		for _, got := range seen {
			if !slices.Equal(got, upTo(len(got))) || len(got) > failAt || err == nil && len(got) != items {
				t.Fatalf("a consumer saw %v", got)
			}
		}
	})
}

func TestAPanicReachesTheCallerOnceNoCallIsInProgress(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		threads, panicAt := rapid.IntRange(1, 9).Draw(t, "threads"), rapid.Int64Range(1, 100).Draw(t, "panicAt")
		var calls, inProgress atomic.Int64
		call := func() {
			inProgress.Add(1)
			defer inProgress.Add(-1)
			if runtime.Gosched(); calls.Add(1) == panicAt {
				panic("the cause")
			}
		}
		defer func() {
			if cause := fmt.Sprint(recover()); !strings.HasPrefix(cause, "the cause") || inProgress.Load() != 0 {
				t.Fatalf("got %s with %d calls in progress", cause, inProgress.Load())
			}
		}()
		if rapid.Bool().Draw(t, "Do") {
			Do(threads, 100, func(_, _ int) { call() })
			return
		}
		_ = Pipeline{
			Threads: threads, Slots: 4, Consumers: 2,
			Begin: func(int) bool { call(); return true }, Make: func(_, _ int) { call() }, Consume: func(_, _ int) error { call(); return nil },
		}.Run()
	})
}

func upTo(n int) (numbers []int) {
	for i := range n {
		numbers = append(numbers, i)
	}
	return numbers
}
