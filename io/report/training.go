package report

import (
	"cmp"
	"fmt"
	"html/template"
	"image/color"
	"slices"

	"gonum.org/v1/plot"
	"gonum.org/v1/plot/plotter"
	"gonum.org/v1/plot/vg/draw"

	ckio "example.com/cksvd/io"
)

type errorPart struct {
	Chart   template.HTML
	HeldOut bool
}

func describeError(h ckio.History) (*errorPart, error) {
	seconds, label := h.Seconds, "seconds"
	if len(seconds) < max(len(h.RMSE), len(h.HoldoutRMSE)) {
		seconds, label = nil, "iteration"
	}
	training, heldOut := points(seconds, h.RMSE), points(seconds, h.HoldoutRMSE)
	if len(training)+len(heldOut) == 0 {
		return nil, nil
	}
	p := newChart(label, "RMSE")
	addCurve(p, "training", training, blue)
	addCurve(p, "held out", heldOut, orange)
	chart, err := inlineErrors(p)
	return &errorPart{chart, len(heldOut) > 0}, err
}

var modelColours = []color.Color{blue, color.RGBA{0x3f, 0x9b, 0x6d, 0xff}, orange, color.RGBA{0x8a, 0x5c, 0xb8, 0xff}, color.RGBA{0xa9, 0xb1, 0xba, 0xff}}

// compareErrors draws the training errors of all models that record them. It names the models by number, since no text
// of a file may enter a chart.
func compareErrors(entries []Entry) (template.HTML, error) {
	p, drawn := newChart("seconds", "training RMSE"), false
	for i, e := range entries {
		if h := e.Model.History; len(h.RMSE) > 0 && len(h.Seconds) >= len(h.RMSE) {
			xys := points(h.Seconds, h.RMSE)
			addCurve(p, fmt.Sprint("model ", i+1), xys, modelColours[i%len(modelColours)])
			drawn = drawn || len(xys) > 0
		}
	}
	if !drawn {
		return "", nil
	}
	return inlineErrors(p)
}

func inlineErrors(p *plot.Plot) (template.HTML, error) {
	if p.X.Min = 0; p.Y.Min == p.Y.Max {
		p.Y.Min, p.Y.Max = 0, cmp.Or(2*p.Y.Max, 1)
	}
	return inline(p)
}

func addCurve(p *plot.Plot, name string, xys plotter.XYs, c color.Color) {
	const mostDots = 40
	if len(xys) == 0 {
		return
	}
	line := &plotter.Line{XYs: xys, LineStyle: lineStyle(c)}
	p.Add(line)
	p.Legend.Add(name+"\u00a0", line)
	if len(xys) <= mostDots {
		p.Add(&plotter.Scatter{XYs: xys, GlyphStyle: draw.GlyphStyle{Color: c, Radius: 1.8, Shape: draw.CircleGlyph{}}})
	}
}

type usagePart struct {
	Chart       template.HTML
	Most, Least string
	Unused      int
	Measured    bool // on the corpus, and not on the last batch
}

func describeUsage(usage []float64, measured bool) (*usagePart, error) {
	if len(usage) == 0 || slices.ContainsFunc(usage, func(v float64) bool { return !isFinite(v) }) {
		return nil, nil
	}
	part, percent := &usagePart{Measured: measured}, make([]float64, len(usage))
	for k, share := range usage {
		if percent[k] = 100 * share; share == 0 {
			part.Unused++
		}
	}
	name := func(v float64) string { return fmt.Sprintf("atom %d, in %.3g%%", slices.Index(percent, v), v) }
	part.Most, part.Least = name(slices.Max(percent)), name(slices.Min(percent))
	slices.Sort(percent)
	slices.Reverse(percent)

	p := newChart("atoms, most used first", "% of samples")
	steps := points(nil, percent)
	steps = slices.Insert(steps, 0, plotter.XY{Y: steps[0].Y})
	p.Add(&plotter.Line{XYs: steps, StepStyle: plotter.PreStep, FillColor: blue})
	p.Y.Min, p.Y.Max = 0, cmp.Or(p.Y.Max, 1)
	var err error
	part.Chart, err = inline(p)
	return part, err
}

var phaseNames = [...]string{"coding", "update", "waiting", "I/O", "other"}

type phasePart struct {
	Names [len(phaseNames)]string
	Ranks []rankTimes
}

type rankTimes struct {
	Seconds, Percent [len(phaseNames)]float64 // the percentage is of the longest rank's total
	Total            float64
}

func describePhases(phases ckio.Phases) *phasePart {
	if len(phases.Coding) == 0 {
		return nil
	}
	part := &phasePart{phaseNames, make([]rankTimes, len(phases.Coding))}
	var longest float64
	for phase, byRank := range [...][]float64{phases.Coding, phases.Update, phases.Waiting, phases.IO, phases.Other} {
		for rank, seconds := range byRank[:min(len(byRank), len(part.Ranks))] {
			r := &part.Ranks[rank]
			r.Seconds[phase], r.Total = seconds, r.Total+seconds
			longest = max(longest, r.Total)
		}
	}
	for rank, r := range part.Ranks {
		for phase, seconds := range r.Seconds {
			part.Ranks[rank].Percent[phase] = 100 * seconds / cmp.Or(longest, 1)
		}
	}
	return part
}
