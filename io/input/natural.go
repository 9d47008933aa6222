package input

import (
	"cmp"
	"strings"
)

// naturalOrder compares runs of digits by their value.
func naturalOrder(a, b string) int {
	for x, y := a, b; x != "" && y != ""; {
		restX, restY := strings.TrimLeft(x, "0123456789"), strings.TrimLeft(y, "0123456789")
		order := cmp.Compare(x[0], y[0])
		if len(restX) < len(x) && len(restY) < len(y) {
			m, n := strings.TrimLeft(x[:len(x)-len(restX)], "0"), strings.TrimLeft(y[:len(y)-len(restY)], "0")
			order = cmp.Or(cmp.Compare(len(m), len(n)), strings.Compare(m, n))
			x, y = restX, restY
		} else {
			x, y = x[1:], y[1:]
		}
		if order != 0 {
			return order
		}
		if (x == "") != (y == "") {
			return cmp.Compare(len(x), len(y))
		}
	}
	return strings.Compare(a, b)
}
