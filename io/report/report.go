// Package report describes models in one HTML page that needs no other file and runs no script.
package report

import (
	"cmp"
	"context"
	_ "embed" // for the page's template
	"encoding/json"
	"fmt"
	"html/template"
	"io"
	"maps"
	"math"
	"slices"
	"strings"

	"example.com/cksvd/engine/words"
	ckio "example.com/cksvd/io"
)

//go:embed page.html
var pageSource string

// page is what the template shows.
type page struct {
	Title  string
	Models []*modelPart
	// With several models: a row for each fact, and their errors in one chart.
	Comparison [][]string
	Errors     template.HTML
	Pairs      *pairsPart
}

// modelPart is the column of one model. A part that the model has no record of is left zero.
type modelPart struct {
	Title     string
	Summary   []fact
	Atoms     *gallery
	Trial     *trialPart
	NoTrial   string
	Error     *errorPart
	Usage     *usagePart
	Coherence *coherencePart
	Phases    *phasePart
	Settings  []fact
	Inputs    []string
}

type fact struct{ Name, Value string }

// Entry is a model on a page.
type Entry struct {
	Title   string // such as its file's name
	Model   *ckio.Model
	Trial   *Trial
	NoTrial string // why there is none
}

// WriteAll writes a page with models side by side.
func WriteAll(ctx context.Context, w io.Writer, entries []Entry, threads int) (err error) {
	var p page
	var titles []string
	for _, entry := range entries {
		part, err := describe(ctx, entry)
		if err != nil {
			return err
		}
		p.Models, titles = append(p.Models, part), append(titles, part.Title)
	}
	if p.Title = strings.Join(titles, ", "); len(entries) > 1 {
		if p.Pairs, err = describePairs(ctx, entries, threads); err != nil {
			return err
		}
		p.Comparison = compare(p.Models)
		p.Errors, err = compareErrors(entries)
	}
	layout, parseErr := template.New("page").Parse(pageSource)
	if err := cmp.Or(err, parseErr); err != nil {
		return err
	}
	return layout.Execute(w, p)
}

func asText(name string) string { return strings.ToValidUTF8(name, "\uFFFD") }

func describe(ctx context.Context, e Entry) (*modelPart, error) {
	m := e.Model
	p := &modelPart{
		Title: asText(e.Title), Summary: summarise(m), Atoms: drawAtoms(m), Trial: describeTrial(e.Trial, m), NoTrial: asText(e.NoTrial),
		Phases: describePhases(m.Phases), Settings: settings(m),
	}
	if t := p.Trial; t != nil {
		p.Summary = slices.Insert(p.Summary, 2, fact{"relative error", fmt.Sprintf("%.4g", t.Relative)}, fact{"non-zeros a code", fmt.Sprintf("%.3g", t.Entries)})
	}
	for _, input := range m.Inputs {
		p.Inputs = append(p.Inputs, asText(input))
	}
	var errs [3]error
	p.Error, errs[0] = describeError(m.History)
	p.Usage, errs[1] = describeUsage(m.Usage, m.Final.RMSE != nil)
	p.Coherence, errs[2] = describeCoherence(ctx, m.D, m.Dim)
	return p, cmp.Or(errs[:]...)
}

// compare gives the name of each fact that any model has, and then its value for each.
func compare(models []*modelPart) (rows [][]string) {
	for column, m := range models {
		facts := slices.Clone(m.Summary)
		if m.Coherence != nil {
			facts = append(facts, fact{"mutual coherence", fmt.Sprintf("%.4f", m.Coherence.Mutual)})
		}
		if m.Usage != nil {
			facts = append(facts, fact{"unused atoms", fmt.Sprint(m.Usage.Unused)})
		}
		for _, f := range facts {
			row := slices.IndexFunc(rows, func(row []string) bool { return row[0] == f.Name })
			if row < 0 {
				row, rows = len(rows), append(rows, append([]string{f.Name}, slices.Repeat([]string{"–"}, len(models))...))
			}
			rows[row][1+column] = f.Value
		}
	}
	return rows
}

func summarise(m *ckio.Model) []fact {
	facts := []fact{{"atoms", fmt.Sprint(m.Atoms)}, {"dim", fmt.Sprint(m.Dim)}}
	add := func(name, format string, values []float64) {
		for _, v := range slices.Backward(values) {
			if isFinite(v) {
				facts = append(facts, fact{name, fmt.Sprintf(format, v)})
				return
			}
		}
	}
	h := m.History
	if len(h.RMSE) > 0 {
		facts = append(facts, fact{"iterations", fmt.Sprint(len(h.RMSE))})
	}
	add("seconds", "%.1f", h.Seconds)
	if add("training RMSE", "%.4g", m.Final.RMSE); m.Final.RMSE == nil {
		add("RMSE of the last batch", "%.4g", h.RMSE)
	}
	if add("held-out RMSE", "%.4g", m.Final.HoldoutRMSE); m.Final.HoldoutRMSE == nil {
		add("latest held-out RMSE", "%.4g", h.HoldoutRMSE)
	}
	if m.StopReason != "" {
		facts = append(facts, fact{"stop reason", m.StopReason})
	}
	return facts
}

// settings lists the configuration as it is stored, so that keys of other versions show too.
func settings(m *ckio.Model) (facts []fact) {
	var config map[string]json.RawMessage
	_ = json.Unmarshal(m.Config, &config) // anything but an object has no settings
	for _, key := range slices.Sorted(maps.Keys(config)) {
		value := string(config[key])
		_ = json.Unmarshal(config[key], &value) // takes the quotes off a string
		facts = append(facts, fact{key, cmp.Or(codeWords[fact{key, value}], value)})
	}
	if p := m.Patch; p.Shape != nil {
		text := words.Joined(p.Shape, " × ")
		if p.MeanRemoved {
			text += ", mean removed"
		}
		if p.Stride > 0 {
			text += fmt.Sprint(", stride ", p.Stride)
		}
		if p.MinStd > 0 {
			text += fmt.Sprint(", standard deviation at least ", p.MinStd)
		}
		facts = append(facts, fact{"patches", text})
	}
	return facts
}

// codeWords spells out the settings that are stored as negative numbers.
var codeWords = map[fact]string{
	{"batch", "-1"}: "all", {"batch", "-2"}: "auto", {"block", "-1"}: "all", {"power_iters", "-1"}: "until converged",
}

func isFinite(v float64) bool { return !math.IsNaN(v) && !math.IsInf(v, 0) }
