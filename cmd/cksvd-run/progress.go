package main

import (
	"fmt"
	"os"
	"sync"
	"time"

	"github.com/schollz/progressbar/v3"
	"golang.org/x/term"

	"example.com/cksvd/internal/job"
)

const (
	barInterval     = 100 * time.Millisecond
	minLineInterval = time.Second
	maxLineInterval = time.Minute

	barWidth = 12
	// barColumns is the most that the bar takes with its percentage and times.
	barColumns = barWidth + 28
)

// progress shows a bar on a terminal, and in a log plain lines that thin out
// as the run goes on. It is safe for concurrent use.
type progress struct {
	label string
	total int64
	// detail, if set, replaces the label and count. Add calls it only when it shows something.
	detail func() string

	mu         sync.Mutex
	done       int64
	start, due time.Time
	bar        *progressbar.ProgressBar
}

// newProgress counts up to total, or without a known end when total is not positive.
func newProgress(label string, total int64) *progress {
	now := time.Now()
	p := &progress{label: label, total: total, start: now, due: now.Add(minLineInterval)}
	if console.follower.Load() != 0 || !term.IsTerminal(int(os.Stderr.Fd())) {
		return p
	}
	if total <= 0 {
		total = -1
	}
	p.due = now
	p.bar = progressbar.NewOptions64(total,
		progressbar.OptionSetWriter(os.Stderr),
		progressbar.OptionSetWidth(barWidth),
		progressbar.OptionSetSpinnerChangeInterval(0),
		progressbar.OptionClearOnFinish())
	console.Lock()
	defer console.Unlock()
	console.bar = p.bar
	return p
}

// Add records n more units of work.
func (p *progress) Add(n int64) {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.done += n
	now := time.Now()
	if now.Before(p.due) {
		return
	}
	if p.bar == nil {
		p.due = now.Add(min(max(now.Sub(p.start)/4, minLineInterval), maxLineInterval))
		infof("%s", p.describe())
		return
	}
	p.due = now.Add(barInterval)
	console.Lock()
	defer console.Unlock()
	text := p.describe()
	// A line that wraps could not be drawn over.
	if columns, _, err := term.GetSize(int(os.Stderr.Fd())); err == nil && columns > 0 {
		text = fmt.Sprintf("%.*s", max(columns-barColumns, 0), text)
	}
	p.bar.Describe(text)
	_ = p.bar.Set64(p.done) // a bar that cannot be drawn is no reason to stop
}

func (p *progress) describe() string {
	switch {
	case p.detail != nil:
		return p.detail()
	case p.total > 0:
		return fmt.Sprintf("%s: %d of %d", p.label, p.done, p.total)
	default:
		return fmt.Sprintf("%s: %d", p.label, p.done)
	}
}

// stageProgress shows one part of the work after another.
type stageProgress struct{ current *progress }

func (s *stageProgress) begin(name string, total int64) (add func(n int64)) {
	s.finish()
	s.current = newProgress(name, total)
	return s.current.Add
}

// iteration shows a training's progress. The first iteration always gets a line.
func (s *stageProgress) iteration(status job.Status) {
	const steps = 1000
	if s.current == nil || s.current.detail == nil {
		s.begin("", steps)
		s.current.due = processStart
	}
	s.current.detail = status.String
	s.current.Add(int64(steps*status.Done) - s.current.done)
}

func (s *stageProgress) finish() { s.current.Finish() }

// Finish takes the bar off the screen. It may be called twice.
func (p *progress) Finish() {
	console.Lock()
	defer console.Unlock()
	if p != nil && p.bar != nil && console.bar == p.bar {
		_ = p.bar.Clear()
		console.bar = nil
	}
}
