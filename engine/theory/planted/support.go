package planted

import "math"

// stratum is the number of rows among which non-zeros are placed at once. Each
// stratum gets its exact share, so X has exactly ρ·atoms·samples non-zeros,
// rounded, though no more than one stratum is ever in memory.
const stratum = 1024

// supports says which atoms each sample uses.
type supports struct {
	model  Model
	taken  []bool // a row of X at fixed sparsity, else a stratum of it
	start  int64  // the first row of the stratum in taken
	places []int
}

func newSupports(m Model) *supports {
	rows := int64(1)
	if m.Density > 0 {
		rows = min(stratum, m.Samples)
	}
	return &supports{model: m, taken: make([]bool, int(rows)*m.Atoms), start: -1}
}

// of returns a row's atoms, valid until the next call.
func (s *supports) of(row int64, draws stream) []int {
	m := s.model
	if m.Density == 0 {
		s.choose(m.Atoms, m.Sparsity, draws)
		for _, k := range s.places {
			s.taken[k] = false
		}
		return s.places
	}
	if start := row - row%stratum; start != s.start {
		s.fill(start)
	}
	s.places = s.places[:0]
	for k, taken := range s.taken[int(row-s.start)*m.Atoms:][:m.Atoms] {
		if taken {
			s.places = append(s.places, k)
		}
	}
	return s.places
}

// fill places the non-zeros of the stratum that begins at row start.
func (s *supports) fill(start int64) {
	m := s.model
	before := func(row int64) float64 { return math.Round(m.Density * float64(m.Atoms) * float64(row)) }
	end := min(start+stratum, m.Samples)
	cells := int(end-start) * m.Atoms
	draws := newStream()
	draws.seek(m.Seed, supportDraws, start)
	clear(s.taken)
	s.choose(cells, min(cells, int(before(end)-before(start))), draws)
	s.start = start
}

// choose takes a uniform subset of the first cells, by Floyd's algorithm.
func (s *supports) choose(cells, count int, draws stream) {
	s.places = s.places[:0]
	for last := cells - count; last < cells; last++ {
		place := draws.IntN(last + 1)
		if s.taken[place] {
			place = last
		}
		s.taken[place] = true
		s.places = append(s.places, place)
	}
}
