package drawn

import (
	"encoding/binary"
	"encoding/json"
	"fmt"
	"math"
	"slices"

	"gonum.org/v1/gonum/floats"
)

// A matrix is rows. In JSON each is its bytes, so that NaN and every last bit reach Python.
type matrix [][]float64

func zeros(rows, cols int) matrix {
	m := make(matrix, rows)
	for i := range m {
		m[i] = make([]float64, cols)
	}
	return m
}

func (m matrix) MarshalJSON() ([]byte, error) {
	rows := make([][]byte, len(m))
	for i, row := range m {
		rows[i], _ = binary.Append(nil, binary.LittleEndian, row) // floats have a fixed size
	}
	return json.Marshal(map[string]any{"rows": rows})
}

func (m *matrix) UnmarshalJSON(text []byte) error {
	var packed struct{ Rows [][]byte }
	err := json.Unmarshal(text, &packed)
	*m = nil
	for _, row := range packed.Rows {
		values := make([]float64, len(row)/8)
		_, _ = binary.Decode(row, binary.LittleEndian, values) // they are cut to fit
		*m = append(*m, values)
	}
	return err
}

// in rounds to that precision, as a file of codes does.
func (m matrix) in(precision string) matrix {
	if precision == "f64" {
		return m
	}
	rounded := make(matrix, len(m))
	for i, row := range m {
		for _, v := range row {
			rounded[i] = append(rounded[i], float64(float32(v)))
		}
	}
	return rounded
}

func norm(v []float64) float64 { return floats.Norm(v, 2) }

func hasHoles(m ...[]float64) bool { return slices.ContainsFunc(m, floats.HasNaN) }

// combine is x·D.
func combine(x []float64, D matrix) []float64 {
	y := make([]float64, len(D[0]))
	for k, atom := range D {
		floats.AddScaled(y, x[k], atom)
	}
	return y
}

func minus(a, b []float64) []float64 { return floats.SubTo(make([]float64, len(a)), a, b) }

// near compares two matrices cell by cell, within a bound for each row.
func near(what string, got, want matrix, bound func(row int) float64) error {
	if len(got) != len(want) {
		return fmt.Errorf("%s: %d rows, not %d", what, len(got), len(want))
	}
	for i := range want {
		within := bound(i)
		if !slices.EqualFunc(got[i], want[i], func(a, b float64) bool { return math.Abs(a-b) <= within || math.IsNaN(a) && math.IsNaN(b) }) {
			return fmt.Errorf("%s: row %d is\n\t%v, not within %.3g of\n\t%v", what, i, got[i], within, want[i])
		}
	}
	return nil
}

func same(what string, got, want matrix) error {
	return near(what, got, want, func(int) float64 { return 0 })
}
