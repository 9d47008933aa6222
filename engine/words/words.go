// Package words spells counts and sizes for messages.
package words

import (
	"fmt"
	"math"
	"strings"
	"text/tabwriter"
	"time"
)

// Counted gives "1 rank" or "4 ranks".
func Counted[N int | int64](n N, noun string) string {
	if n != 1 {
		noun += "s"
	}
	return fmt.Sprintf("%d %s", n, noun)
}

// Joined gives numbers with a separator between them.
func Joined(numbers []int, separator string) string {
	return strings.ReplaceAll(strings.Trim(fmt.Sprint(numbers), "[]"), " ", separator)
}

// Bytes gives a size such as "1.5 GiB".
func Bytes(n int64) string {
	value, unit := float64(n), ""
	for _, letter := range "KMGT" {
		if value >= 1024 {
			value, unit = value/1024, string(letter)+"i"
		}
	}
	return fmt.Sprintf("%.4g %sB", value, unit)
}

// Percent gives a share such as "99%", with more digits where two would round it to nothing or all.
func Percent(share float64) string {
	if share > 0.995 && share < 0.99995 {
		return fmt.Sprintf("%.2f%%", 100*share)
	}
	if share >= 0.1 {
		return fmt.Sprintf("%.0f%%", 100*share)
	}
	return fmt.Sprintf("%.2g%%", 100*share)
}

// Time gives an estimate such as "40 s", "12 min" or "3.5 h".
func Time(d time.Duration) string {
	switch {
	case d < 100*time.Second:
		return fmt.Sprintf("%.0f s", math.Ceil(d.Seconds()))
	case d < 100*time.Minute:
		return fmt.Sprintf("%.0f min", d.Minutes())
	}
	return fmt.Sprintf("%.1f h", d.Hours())
}

// A Page is a text in which successive lines with tabs form a table.
type Page struct{ text []byte }

// Printf adds to the page.
func (p *Page) Printf(format string, args ...any) { p.text = fmt.Appendf(p.text, format, args...) }

func (p *Page) String() string {
	var aligned strings.Builder
	table := tabwriter.NewWriter(&aligned, 0, 0, 2, ' ', 0)
	_, _ = table.Write(p.text) // a Builder takes it all
	table.Flush()
	return aligned.String()
}
