package main

import (
	"context"
	"sync"
	"time"
)

// A task is an operation in the background. Python cannot act on Ctrl-C while it is inside a C
// call, so it waits for a task in short turns.
type task struct {
	cancel context.CancelFunc
	done   chan reply

	lock sync.Mutex
	news []any
}

// tasks are kept by a number that the caller chose, so it can cancel one whenever it is interrupted.
var tasks sync.Map

func start(id int64, name, arguments string) {
	ctx, cancel := context.WithCancel(context.Background())
	t := &task{cancel: cancel, done: make(chan reply, 1)}
	tasks.Store(id, t)
	go func() {
		defer cancel()
		t.done <- perform(ctx, name, arguments, t.tell)
	}()
}

func (t *task) tell(news any) {
	t.lock.Lock()
	defer t.lock.Unlock()
	t.news = append(t.news, news)
}

// wait forgets a task once it is done. One that is not known counts as done.
func wait(id int64, patience time.Duration) (r reply) {
	found, ok := tasks.Load(id)
	if !ok {
		return reply{Done: true}
	}
	t := found.(*task)
	select {
	case r = <-t.done:
		tasks.Delete(id)
	case <-time.After(patience):
	}
	t.lock.Lock()
	defer t.lock.Unlock()
	r.News, t.news = t.news, nil
	return r
}

func cancel(id int64) {
	if t, ok := tasks.Load(id); ok {
		t.(*task).cancel()
	}
}
