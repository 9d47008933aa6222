package main

import (
	"cmp"
	"fmt"
	"log/slog"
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

// progress shows one stage of the work after another: as a bar on a terminal, and
// in a log as plain lines that thin out as the stage goes on.
type progress struct {
	mu          sync.Mutex
	label       string
	done, total int64 // which is not positive if the end is unknown
	start, due  time.Time
	bar         *progressbar.ProgressBar
}

// begin is a job.Listener's Stage.
func (p *progress) begin(label string, total int64) (add func(n int64)) {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.label, p.done, p.total, p.start, p.bar = label, 0, total, time.Now(), nil
	p.due = p.start.Add(minLineInterval)
	if console.follower.Load() == 0 && term.IsTerminal(int(os.Stderr.Fd())) {
		p.due, p.bar = p.start, progressbar.NewOptions64(cmp.Or(max(total, 0), -1),
			progressbar.OptionSetWriter(os.Stderr),
			progressbar.OptionSetWidth(barWidth),
			progressbar.OptionSetSpinnerChangeInterval(0),
			progressbar.OptionClearOnFinish())
	}
	console.show(p.bar)
	return func(n int64) { p.add(n, p.count) }
}

func (p *progress) count() string {
	if p.total > 0 {
		return fmt.Sprintf("%s: %d of %d", p.label, p.done, p.total)
	}
	return fmt.Sprintf("%s: %d", p.label, p.done)
}

// iteration shows a training's progress. The first iteration always gets a line.
func (p *progress) iteration(status job.Status) {
	const label, steps = "training", 1000
	if p.label != label {
		p.begin(label, steps)
		p.due = processStart
	}
	p.add(int64(steps*status.Done)-p.done, status.String)
}

// add records n more units of work. It calls describe only when it shows something.
func (p *progress) add(n int64, describe func() string) {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.done += n
	now := time.Now()
	if now.Before(p.due) {
		return
	}
	text := describe()
	if p.bar == nil {
		p.due = now.Add(min(max(now.Sub(p.start)/4, minLineInterval), maxLineInterval))
		slog.Info(text)
		return
	}
	p.due = now.Add(barInterval)
	console.Lock()
	defer console.Unlock()
	// A line that wraps could not be drawn over.
	if columns, _, err := term.GetSize(int(os.Stderr.Fd())); err == nil && columns > 0 {
		text = fmt.Sprintf("%.*s", max(columns-barColumns, 0), text)
	}
	p.bar.Describe(text)
	_ = p.bar.Set64(p.done) // a bar that cannot be drawn is no reason to stop
}
