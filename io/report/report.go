// Package report describes a model in one HTML page that needs no other file and runs no script.
//
// Deprecated: it is exported only for cksvd-run, and gains nothing for other callers.
package report

import (
	"bytes"
	"cmp"
	"context"
	_ "embed" // for the page's template
	"encoding/base64"
	"encoding/json"
	"fmt"
	"html/template"
	"image/png"
	"io"
	"maps"
	"math"
	"slices"
	"strings"

	ckio "example.com/cksvd/io"
	"example.com/cksvd/io/images"
)

//go:embed page.html
var pageSource string

// page is what the template shows. A part that the model has no record of is left zero.
type page struct {
	Title     string
	Summary   []fact
	Atoms     template.URL
	AsTiles   bool
	Error     *errorPart
	Usage     *usagePart
	Coherence *coherencePart
	Phases    *phasePart
	Settings  []fact
	Inputs    []string
}

type fact struct{ Name, Value string }

// Write writes the page of a model, under a title such as its file's name.
func Write(ctx context.Context, w io.Writer, title string, m *ckio.Model) error {
	p := page{
		Title: strings.ToValidUTF8(title, "\uFFFD"), Summary: summarise(m), AsTiles: images.IsPicture(m.Dim, m.Patch.Shape),
		Phases: describePhases(m.Phases), Settings: settings(m),
	}
	for _, input := range m.Inputs {
		p.Inputs = append(p.Inputs, strings.ToValidUTF8(input, "\uFFFD"))
	}
	var errs [4]error
	p.Atoms, errs[0] = drawAtoms(m)
	p.Error, errs[1] = describeError(m.History)
	p.Usage, errs[2] = describeUsage(m.Usage)
	p.Coherence, errs[3] = describeCoherence(ctx, m.D, m.Dim)
	layout, err := template.New("page").Parse(pageSource)
	if err := cmp.Or(err, cmp.Or(errs[:]...)); err != nil {
		return err
	}
	return layout.Execute(w, p)
}

func drawAtoms(m *ckio.Model) (template.URL, error) {
	var picture bytes.Buffer
	err := png.Encode(&picture, images.Mosaic(m.D, m.Dim, m.Patch.Shape))
	return template.URL("data:image/png;base64," + base64.StdEncoding.EncodeToString(picture.Bytes())), err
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
	add("training RMSE", "%.4g", h.RMSE)
	add("held-out RMSE", "%.4g", h.HoldoutRMSE)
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
		text := strings.ReplaceAll(strings.Trim(fmt.Sprint(p.Shape), "[]"), " ", " × ")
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
