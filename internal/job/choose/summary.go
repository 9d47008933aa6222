package choose

import (
	"cmp"
	"encoding/csv"
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"

	"example.com/cksvd/engine/setting"
	"example.com/cksvd/engine/sizing"
	"example.com/cksvd/engine/words"
	"example.com/cksvd/internal/job"
	"example.com/cksvd/io/plots"
	"example.com/cksvd/io/store"
)

// A Trial is a row of the table.
type Trial struct {
	Atoms        int      `json:"atoms"`
	Sparsity     *int     `json:"sparsity"`
	Lambda       *float64 `json:"lambda"`
	RMSE         float64  `json:"rmse"`
	HiddenRMSE   float64  `json:"hidden_rmse"`
	MeanSparsity float64  `json:"mean_sparsity"`
	Iterations   int      `json:"iterations"`
	StopReason   string   `json:"stop_reason"`
	Model        string   `json:"model,omitempty"`
}

// Summary is the chosen Trial, and all of them.
type Summary struct {
	Trial
	Minimum      bool     `json:"minimum"`
	Edges        []string `json:"edges"`
	PlainRMSE    float64  `json:"plain_rmse"`
	Trials       []Trial  `json:"trials"`
	HeldOut      int64    `json:"held_out"`
	SamplesCoded int64    `json:"samples_coded"`
	Ranks        int      `json:"ranks"`
	Threads      int      `json:"threads"`
	Seconds      float64  `json:"seconds"`

	points       []point
	choice, best int
	doubts       []error
}

func (r *run) summarise(grid sizing.Grid) Summary {
	s := Summary{
		Edges: []string{}, HeldOut: r.trials.Held.Len(), Ranks: r.Task.Size, Threads: r.Threads, Seconds: r.Seconds(),
		points: r.points, choice: grid.Choice(), best: grid.Best(),
	}
	for i, p := range r.points {
		found := r.latest(i)
		s.SamplesCoded += r.results[task{i, true}.number()].Coded + r.results[task{i, false}.number()].Coded
		t := Trial{
			Atoms: p.atoms, Sparsity: given(p.sparsity), Lambda: given(p.lambda), RMSE: found.RMSE, HiddenRMSE: found.HiddenRMSE(),
			MeanSparsity: found.NonZeros, Iterations: found.Iterations, StopReason: found.StopReason,
		}
		if r.Out != "" {
			t.Model = r.ledger.Path(p.fileName())
		}
		if s.Trials = append(s.Trials, t); t.StopReason == job.EmptyCodes {
			s.doubts = append(s.doubts, fmt.Errorf("%v learned nothing, since every code was empty", p))
		}
	}
	s.Trial, s.PlainRMSE = s.Trials[s.choice], r.latest(s.choice).PlainRMSE()
	if left := grid[s.choice].PlainRMSE() / s.PlainRMSE; left*left < 0.5 {
		s.doubts = append(s.doubts, errors.New("a few held-out samples have most of the energy, so the table's errors are mainly theirs; the choice gives them less weight"))
	}
	r.doubt(&s, grid)
	return s
}

// latest is the result of a point's whole training, or else of its first look.
func (r *run) latest(point int) result {
	if found, whole := r.results[task{point, true}.number()]; whole {
		return found
	}
	return r.results[task{point, false}.number()]
}

func given[N int | float64](value N) *N {
	if value == 0 {
		return nil
	}
	return &value
}

func text[N int | float64](value *N) string {
	if value == nil {
		return ""
	}
	return fmt.Sprint(*value)
}

// doubt says where the choice lies at an edge of the grid, and whether the error has a minimum at all.
func (r *run) doubt(s *Summary, grid sizing.Grid) {
	p, columns := r.points[s.choice], max(len(r.Sparsity), len(r.Lambda))
	code, smallest, largest := setting.Name{Setting: "sparsity"}, "least", "most"
	if len(r.Lambda) > 0 {
		code, smallest, largest = setting.Name{Setting: "lambda"}, "most", "least"
	}
	var edges []error
	falls := false
	for _, edge := range []struct {
		at, outward bool
		end         string
		name        setting.Name
	}{
		{len(r.Atoms) > 1 && p.row == 0 && p.atoms > 1, false, "least", setting.Name{Setting: "atoms"}},
		{len(r.Atoms) > 1 && p.row == len(r.Atoms)-1, true, "most", setting.Name{Setting: "atoms"}},
		{columns > 1 && p.column == 0 && p.sparsity != 1, false, smallest, code},
		{columns > 1 && p.column == columns-1, true, largest, code},
	} {
		if edge.at {
			s.Edges, falls = append(s.Edges, edge.end+" "+edge.name.Setting), falls || edge.outward
			further := map[string]string{"least": "smaller", "most": "larger"}[edge.end]
			edges = append(edges, setting.Errorf("the choice lies at the edge of the grid: try %s values of %v too", further, edge.name))
		}
	}
	const none = "the data shows no minimum"
	switch {
	case !grid.Predicts():
		edges = []error{errors.New(none + ": no model predicts hidden cells clearly better than no atoms do, so the choice means nothing; the samples may be noise, or too few")}
	case grid.Flat():
		edges = append(edges, errors.New(none+": all trials are within noise of each other; try sizes further apart, or more samples"))
	case falls:
		edges = append(edges, errors.New(none+" within this grid: the error still falls at its edge. If it goes on falling, as on photographs, there is no true size"))
	case !grid.Bends():
		edges = append(edges, errors.New(none+" that marks a true size: more atoms go on fitting better, as on photographs, and the choice is only where these samples stop bearing them out"))
	default:
		s.Minimum = len(grid) > 1 && edges == nil
	}
	s.doubts = append(s.doubts, edges...)
}

// cells gives the header and the rows as text, with errors in the given format.
func (s *Summary) cells(format string) [][]string {
	lines := [][]string{{"atoms", "sparsity", "lambda", "rmse", "hidden_rmse", "mean_sparsity", "iterations", "stop_reason", "verdict"}}
	for i, t := range s.Trials {
		verdict := map[int]string{s.best: "best"}
		verdict[s.choice] = "chosen"
		lines = append(lines, []string{
			fmt.Sprint(t.Atoms), text(t.Sparsity), text(t.Lambda), fmt.Sprintf(format, t.RMSE), fmt.Sprintf(format, t.HiddenRMSE),
			fmt.Sprintf(format, t.MeanSparsity), fmt.Sprint(t.Iterations), t.StopReason, verdict[i],
		})
	}
	return lines
}

func (s *Summary) String() string {
	var page words.Page
	lines := s.cells("%.4g")
	unused := slices.Index(lines[0], map[bool]string{true: "lambda", false: "sparsity"}[s.Lambda == nil])
	for _, line := range lines {
		page.Printf("%s\n", strings.Join(slices.Delete(line, unused, unused+1), "\t"))
	}
	page.Printf("\nThe choice is %v. It predicts hidden cells with an rmse of %.4g, and no atoms do with %.4g.\n", s.points[s.choice], s.HiddenRMSE, s.PlainRMSE)
	if s.Model != "" {
		page.Printf("Its model is %s.\n", s.Model)
	}
	return page.String()
}

// write writes the plot, and last the table.
func (s *Summary) write(ledger store.Ledger) error {
	charts := []plots.Chart{{Title: "Hidden cells"}, {Title: "Cells that the codes have seen"}}
	for c, value := range []func(Trial) float64{func(t Trial) float64 { return t.HiddenRMSE }, func(t Trial) float64 { return t.RMSE }} {
		chart := &charts[c]
		chart.X, chart.Y, chart.LogX = "atoms", "held-out rmse", true
		for i, p := range s.points {
			if p.column == len(chart.Series) {
				_, code, _ := strings.Cut(p.String(), " at ")
				chart.Series = append(chart.Series, plots.Series{Name: code, Colour: p.column % plots.Black})
			}
			chart.Series[p.column].Add(float64(p.atoms), value(s.Trials[i]))
		}
		chart.Series = append(chart.Series, plots.Series{
			Name: "the choice", Style: plots.Marker, Colour: plots.Black, X: []float64{float64(s.Atoms)}, Y: []float64{value(s.Trial)},
		})
	}
	plot, plotErr := ledger.At(plotName, nil)
	table, tableErr := ledger.At(tableName, nil)
	if err := cmp.Or(plotErr, tableErr); err != nil {
		return err
	}
	return cmp.Or(plots.Write(plot, charts...), table.Write(func(w io.Writer) error { return csv.NewWriter(w).WriteAll(s.cells("%g")) }))
}
