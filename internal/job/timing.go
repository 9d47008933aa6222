package job

import (
	"fmt"
	"slices"
	"time"

	"gonum.org/v1/gonum/floats"

	"example.com/cksvd/engine/words"
)

// An activity is a row of the closing table.
type activity int

const (
	coding activity = iota
	updating
	waiting
	inputOutput
	otherWork
	activities
)

var activityNames = [activities]string{"coding", "update", "waiting", "I/O", "other"}

// stopwatch shares a job's time out among the activities.
type stopwatch struct {
	waited func() time.Duration // for neighbours, in all; it is taken out of the activity it falls in

	current        activity
	started, since time.Time
	waitedBefore   time.Duration
	spent          [activities]time.Duration
}

// newStopwatch is for a rank that has just waited so long for the others to join.
func newStopwatch(started time.Time, joining time.Duration, waited func() time.Duration) *stopwatch {
	return &stopwatch{waited: func() time.Duration { return joining + waited() }, current: otherWork, started: started, since: started}
}

// begin ends the current activity and starts another.
func (s *stopwatch) begin(next activity) {
	now, waited := time.Now(), s.waited()
	s.spent[waiting] += waited - s.waitedBefore
	s.spent[s.current] += now.Sub(s.since) - (waited - s.waitedBefore)
	s.current, s.since, s.waitedBefore = next, now, waited
}

// timings holds a number for every rank: the seconds of each activity, and the samples held.
type timings struct {
	seconds [activities][]float64
	samples []float64
}

// gatherTimings is collective.
func (r *Rank) gatherTimings(samples int64) (timings, error) {
	r.watch.begin(r.watch.current)
	mine := []float64{float64(samples)}
	for _, spent := range r.watch.spent {
		mine = append(mine, spent.Seconds())
	}
	all, err := r.Group.Gather(mine)
	var t timings
	for rank := range slices.Chunk(all, len(mine)) {
		t.samples = append(t.samples, rank[0])
		for a := range activities {
			t.seconds[a] = append(t.seconds[a], rank[1+a])
		}
	}
	return t, err
}

// table is the closing table of a run that coded so many samples.
func (t timings) table(coded int64) string {
	ranks := float64(len(t.samples))
	total := 0.0
	for _, seconds := range t.seconds {
		total += floats.Sum(seconds) / ranks
	}
	table := fmt.Sprintf("%-13s %11s %11s %11s %6s\n", "over "+words.Counted(len(t.samples), "rank"), "least", "mean", "most", "share")
	for a, seconds := range t.seconds {
		mean := floats.Sum(seconds) / ranks
		table += fmt.Sprintf("%-13s %9.3f s %9.3f s %9.3f s %5.0f%%\n",
			activityNames[a], floats.Min(seconds), mean, floats.Max(seconds), 100*mean/total)
	}
	table += fmt.Sprintf("%-13s %11.0f %11.0f %11.0f\n",
		"samples held", floats.Min(t.samples), floats.Sum(t.samples)/ranks, floats.Max(t.samples))
	table += fmt.Sprintf("%d samples coded in %.3f s: %.0f samples per second", coded, total, float64(coded)/total)
	if ranks > 1 {
		busy := floats.AddTo(make([]float64, len(t.samples)), t.seconds[coding], t.seconds[updating])
		table += fmt.Sprintf("\nimbalance (most over mean): %s in samples held, %s in coding and update", imbalance(t.samples), imbalance(busy))
	}
	return table
}

func imbalance(byRank []float64) string {
	sum := floats.Sum(byRank)
	if sum == 0 {
		return "none"
	}
	return fmt.Sprintf("%.2f (rank %d)", floats.Max(byRank)*float64(len(byRank))/sum, floats.MaxIdx(byRank))
}
