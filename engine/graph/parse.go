package graph

import (
	"errors"
	"fmt"
	"io"
	"math"
	"slices"
	"strconv"
	"strings"

	"example.com/cksvd/engine/graph/typed"
)

const (
	// minWeight keeps the mixing time of a small graph within reach.
	minWeight = 1e-6
	// sumSlack forgives a rank's own weight being typed short, as 0.333 is.
	sumSlack = 2e-3
	// rounding is the error in a sum of weights that were written in full.
	rounding = 1e-9
)

type edge struct {
	line   typed.Line
	i, j   int     // i ≤ j
	weight float64 // NaN when the line gives none
}

// Parse reads an edge list: one line "i j" or "i j weight" for each edge, with
// ranks counted from 0, or the columns that a header names. It passes over comments,
// blank lines and repeated edges. Without weights it takes Metropolis weights. With them, each
// rank keeps for itself what its edges leave of 1.
func Parse(r io.Reader, ranks int) (*Graph, error) {
	if err := checkSize(ranks); err != nil {
		return nil, err
	}
	edges, err := readEdges(r)
	if err != nil {
		return nil, err
	}
	if err := checkNumbering(edges, ranks); err != nil {
		return nil, err
	}
	a := make(adjacency, ranks)
	weights := make(map[[2]int]float64)
	weighted := len(edges) > 0 && !math.IsNaN(edges[0].weight)
	for _, e := range edges {
		a.join(e.i, e.j)
		if math.IsNaN(e.weight) == weighted {
			return nil, e.line.Errorf("give a weight for every edge or for none")
		}
		if earlier, ok := weights[[2]int{e.i, e.j}]; ok && weighted && earlier != e.weight {
			return nil, e.line.Errorf("this edge already has the weight %g: W must be symmetric and doubly stochastic", earlier)
		}
		weights[[2]int{e.i, e.j}] = e.weight
	}
	if !weighted {
		return a.weigh(a.metropolis)
	}
	g, err := a.weigh(func(i, j int) float64 { return weights[[2]int{min(i, j), max(i, j)}] })
	if err != nil {
		return nil, err
	}
	if err := g.checkWeights(weights); err != nil {
		return nil, err
	}
	return g, nil
}

func readEdges(r io.Reader) ([]edge, error) {
	lines, err := typed.Read(r)
	if err != nil {
		return nil, err
	}
	if lines, err = belowHeader(lines); err != nil {
		return nil, err
	}
	if len(lines) > maxEdges {
		return nil, fmt.Errorf("%d edges are over the limit of %d", len(lines), maxEdges)
	}
	edges := make([]edge, len(lines))
	for n, line := range lines {
		if edges[n], err = parseEdge(line); err != nil {
			return nil, err
		}
	}
	return edges, nil
}

var (
	endTitle    = typed.Title(`[ijuvab]|neighbou?r|peer|(rank|node|site|vertex)[012abij]?|(rank|node|site)?(source|src|from|start|target|dst|dest|destination|to|end)(rank|node|site|id)?`)
	weightTitle = typed.Title(`w|wij|(edge|mixing)?weights?`)
	// otherTitle is that of a column which may look like weights, and is known not to be.
	otherTitle = typed.Title(`.*(latency|delay|rtt|bandwidth|speed|bps|distance|length|cost|price|loss|note|comment).*`)
	anyTitle   = typed.Title(`.+`)
)

// belowHeader returns the lines of edges. If a header names both ends, they have those columns and the weight's.
func belowHeader(lines []typed.Line) ([]typed.Line, error) {
	for ; len(lines) > 0 && isHeader(lines[0]); lines = lines[1:] {
		header, rows := lines[0], lines[1:]
		ends, weights := header.Columns(endTitle), header.Columns(weightTitle)
		usual := len(header.Fields) == 2 || len(header.Fields) == 3 && weightTitle.MatchString(strings.ToLower(header.Fields[2]))
		switch {
		case len(ends) != 2 || ends[0] == 0 && usual:
			continue
		case len(weights) > 1:
			return nil, header.Errorf("%d columns are weights", len(weights))
		case len(weights) == 1:
			return header.Select(rows, ends[0], ends[1], weights[0])
		}
		for _, place := range header.Columns(anyTitle) {
			if !slices.Contains(slices.Concat(ends, header.Columns(otherTitle)), place) && couldBeWeights(header, rows, place) {
				return nil, header.Errorf(`column %d may be the weights: give it the title "weight", or remove it`, place+1)
			}
		}
		return header.Select(rows, ends...)
	}
	return lines, nil
}

func couldBeWeights(header typed.Line, rows []typed.Line, place int) bool {
	column, err := header.Select(rows, place)
	return err == nil && len(rows) > 0 && !slices.ContainsFunc(column, func(cell typed.Line) bool {
		w, err := strconv.ParseFloat(cell.Fields[0], 64)
		return err != nil || w <= 0 || w >= 1
	})
}

// isHeader is false if either rank's column holds a number, so that a mistyped first edge is not dropped.
func isHeader(line typed.Line) bool {
	for _, field := range line.Fields[:min(2, len(line.Fields))] {
		if _, err := strconv.ParseFloat(field, 64); err == nil {
			return false
		}
	}
	return true
}

func parseEdge(line typed.Line) (edge, error) {
	fields := line.Fields
	if len(fields) == 3 && (fields[2] == "" || fields[2] == "{}") { // NetworkX's "no attributes"
		fields = fields[:2]
	}
	if len(fields) != 2 && len(fields) != 3 {
		return edge{}, line.Errorf(`an edge is "i j" or "i j weight", with a point for decimals`)
	}
	var ends [2]int
	for n := range ends {
		// NumPy saves whole numbers as 1.000e+00.
		x, err := strconv.ParseFloat(fields[n], 64)
		if err != nil || x < 0 || x > math.MaxInt32 || x != math.Trunc(x) {
			return edge{}, line.Errorf("%.20q is not a rank: ranks are whole numbers from 0", fields[n])
		}
		ends[n] = int(x)
	}
	e := edge{line, min(ends[0], ends[1]), max(ends[0], ends[1]), math.NaN()}
	if len(fields) == 3 {
		w, err := strconv.ParseFloat(fields[2], 64)
		if inRange := w <= 1 && (w >= minWeight || w == 0 && e.i == e.j); err != nil || !inRange {
			return edge{}, line.Errorf("a weight must be a number from %g to 1, for W to be doubly stochastic", minWeight)
		}
		e.weight = w
	}
	return e, nil
}

func checkNumbering(edges []edge, ranks int) error {
	if len(edges) == 0 {
		if ranks == 1 {
			return nil
		}
		return errors.New(`the file holds no edges, so the graph is disconnected: write one "i j" a line, with ranks from 0`)
	}
	least, last := edges[0].i, edges[0]
	for _, e := range edges {
		least = min(least, e.i)
		if e.j > last.j {
			last = e
		}
	}
	switch {
	case least == 1 && last.j == ranks:
		return fmt.Errorf("the ranks seem to be numbered from 1 (1 to %d): number them from 0 to %d", ranks, ranks-1)
	case last.j >= ranks:
		return last.line.Errorf("there is no rank %d: the run has ranks 0 to %d", last.j, ranks-1)
	}
	return nil
}

func (g *Graph) checkWeights(given map[[2]int]float64) error {
	keepsNothing := true
	for i, self := range g.self {
		if self < -rounding {
			return fmt.Errorf("the matrix W is not doubly stochastic: the weights of rank %d's edges sum to %.10g, which is more than 1", i, 1-self)
		}
		if own, ok := given[[2]int{i, i}]; ok && math.Abs(own-self) > sumSlack {
			return fmt.Errorf("the matrix W is not doubly stochastic: rank %d's weights sum to %.6g and not to 1", i, 1-self+own)
		}
		keepsNothing = keepsNothing && self < rounding
	}
	if keepsNothing && g.Lambda2() > 1-rounding {
		return errors.New("with these weights, values swap back and forth and never average: lower them, so that ranks keep part of their own value")
	}
	return nil
}
