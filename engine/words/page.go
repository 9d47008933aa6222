package words

import (
	"fmt"
	"strings"
	"text/tabwriter"
)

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
