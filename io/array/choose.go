package array

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"example.com/cksvd/engine/setting"
)

// A Member is one of the arrays in a file.
type Member struct {
	Name  string
	Shape []int64
}

// rank orders members by how likely they are to be the user's matrix: a vector, one row or column, or any other.
func (m Member) rank() int {
	switch {
	case len(m.Shape) < 2:
		return len(m.Shape) - 2
	case slices.Max(m.Shape) == Product(m.Shape):
		return 0
	}
	return 1
}

// Choose finds the member named by dataset. Without that it takes Y, or else the only plausible matrix, and names the others.
func Choose(members []Member, dataset string) (chosen int, others []string, err error) {
	var all, best []string
	top := -2
	for _, m := range members {
		top, all = max(top, m.rank()), append(all, m.Name)
	}
	for i, m := range members {
		if m.rank() == top {
			chosen, best = i, append(best, m.Name)
		}
	}
	find := func(name string) int {
		return slices.IndexFunc(all, func(n string) bool { return strings.Trim(n, "/") == strings.Trim(name, "/") })
	}
	switch y := find("Y"); {
	case len(members) == 0:
		return 0, nil, errors.New("no matrix found: it holds no array")
	case dataset != "" && find(dataset) < 0:
		return 0, nil, fmt.Errorf("there is no %s; it has %s", dataset, Enumerate(best))
	case dataset != "":
		return find(dataset), nil, nil
	case len(best) == 1:
		return chosen, nil, nil
	case y >= 0 && members[y].rank() == top:
		return y, slices.DeleteFunc(best, func(name string) bool { return name == all[y] }), nil
	}
	return 0, nil, setting.Errorf("several matrices: choose between %s with <dataset>", Enumerate(best))
}

// PassOver notes the others that Choose has named.
func (a *Array) PassOver(others []string) {
	if a.Bystanders = others; others != nil {
		a.Doubts = append(a.Doubts, setting.Errorf("this dataset was taken, and %s passed over; choose with <dataset>", Enumerate(others)))
	}
}

// Enumerate lists as many names as fill a line.
func Enumerate(names []string) string {
	const most = 8
	last := names[len(names)-1]
	if len(names) == 1 {
		return last
	}
	if len(names) > most {
		last = "others"
	}
	return strings.Join(names[:min(len(names)-1, most)], ", ") + " and " + last
}
