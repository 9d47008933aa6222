// Package typed splits small tables as people type them or spreadsheets save
// them: edge lists and peers files.
package typed

import (
	"encoding/csv"
	"errors"
	"fmt"
	"io"
	"regexp"
	"slices"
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
	cells  []string // the same where only the line's delimiter separates, so some may be empty or hold spaces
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
			lines = append(lines, Line{number, fields, cellsOf(line, fields)})
		}
	}
	return lines, nil
}

func cellsOf(line string, fields []string) []string {
	for _, delimiter := range "\t;," {
		reader := csv.NewReader(strings.NewReader(line))
		reader.Comma, reader.LazyQuotes = delimiter, true
		if cells, err := reader.Read(); err == nil && len(cells) > 1 {
			return cells
		}
	}
	return fields
}

// Title matches the whole of a column's title, in small letters and without punctuation, spaces or what follows a bracket.
func Title(pattern string) *regexp.Regexp { return regexp.MustCompile("^(" + pattern + ")$") }

var ornament = regexp.MustCompile(`[(\[].*|[^\pL\pN]`)

// Columns returns the places of the header's columns that have such a title.
func (l Line) Columns(title *regexp.Regexp) (places []int) {
	for place, cell := range l.cells {
		if title.MatchString(ornament.ReplaceAllString(strings.ToLower(cell), "")) {
			places = append(places, place)
		}
	}
	return places
}

// Select returns the header's rows with only those columns, in that order, and a field for each.
func (l Line) Select(rows []Line, places ...int) ([]Line, error) {
	selected := make([]Line, len(rows))
	for n, row := range rows {
		if len(row.cells) <= slices.Max(places) || min(len(row.cells), len(row.Fields)) > len(l.cells) {
			return nil, row.Errorf("it has %d columns, but the header on line %d has %d", len(row.cells), l.Number, len(l.cells))
		}
		selected[n].Number = row.Number
		for _, place := range places {
			selected[n].Fields = append(selected[n].Fields, strings.TrimFunc(row.cells[place], separates))
		}
	}
	return selected, nil
}

func separates(r rune) bool {
	return unicode.IsSpace(r) || strings.ContainsRune(`,;"'`, r)
}
