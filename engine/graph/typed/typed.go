// Package typed splits small tables as people type them or spreadsheets save
// them: edge lists and peers files.
package typed

import (
	"errors"
	"fmt"
	"io"
	"regexp"
	"strings"
	"unicode"

	encoding "golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
)

const maxBytes = 256 << 20

// decimalComma is what spreadsheets write where they separate with semicolons.
var decimalComma = regexp.MustCompile(`(\d),(\d)`)

// Line is a line of a table that holds something.
type Line struct {
	Number int // from 1, as editors count
	Fields []string
}

// Errorf returns an error that begins with the line's number and text.
func (l Line) Errorf(format string, args ...any) error {
	return fmt.Errorf("line %d (%.60q): %s", l.Number, strings.Join(l.Fields, " "), fmt.Sprintf(format, args...))
}

// Read returns the lines of r without blank ones, # comments and Excel's
// "sep=". Spaces, tabs, commas, semicolons and quotes all separate fields.
func Read(r io.Reader) ([]Line, error) {
	limited := &io.LimitedReader{R: r, N: maxBytes + 1}
	text, err := io.ReadAll(transform.NewReader(limited, encoding.BOMOverride(transform.Nop)))
	if err != nil {
		return nil, err
	}
	if limited.N == 0 {
		return nil, errors.New("the file is larger than the limit of 256 MiB")
	}
	var lines []Line
	number := 0
	for line := range strings.Lines(strings.NewReplacer("\r\n", "\n", "\r", "\n").Replace(string(text))) {
		number++
		line, _, _ = strings.Cut(line, "#")
		if strings.Count(line, ";") >= 2 {
			line = decimalComma.ReplaceAllString(line, "$1.$2")
		}
		if fields := strings.FieldsFunc(line, separates); len(fields) > 0 && fields[0] != "sep=" {
			lines = append(lines, Line{number, fields})
		}
	}
	return lines, nil
}

func separates(r rune) bool {
	return unicode.IsSpace(r) || strings.ContainsRune(`,;"'`, r)
}
