package setting

import (
	"fmt"
	"regexp"
	"strings"
)

// A Name is a setting that a message speaks of, with one of its values if the message gives one.
type Name struct{ Setting, Value string }

// Flag spells the name as the command line does.
func (n Name) Flag() string { return strings.TrimSpace("--" + n.Setting + " " + n.Value) }

func (n Name) String() string { return n.Flag() }

var namePattern = regexp.MustCompile(`<([a-z][a-z0-9-]*)(?:=([a-z0-9]+))?>`)

// A message keeps its settings apart from its arguments, which may be a user's text.
type message struct {
	error  // with flags, since that is the text that goes to other ranks
	format string
	args   []any
}

// Errorf is fmt.Errorf for a message that names settings, in its format, as <sparsity> or
// <missing=mask>, or as arguments that are a [Name].
// Each front then spells them in its own way, by [Spell]. It serves warnings too.
func Errorf(format string, args ...any) error {
	return &message{fmt.Errorf(SpellText(format, Name.Flag), args...), format, args}
}

// Sprintf is Errorf for a text that keeps the command line's spelling.
func Sprintf(format string, args ...any) string { return Errorf(format, args...).Error() }

func (m *message) Unwrap() error { return m.error }

// SpellText spells the settings in a text of our own, such as a help.
func SpellText(format string, spell func(Name) string) string {
	return namePattern.ReplaceAllStringFunc(format, func(match string) string {
		parts := namePattern.FindStringSubmatch(match)
		return spell(Name{parts[1], parts[2]})
	})
}

// Spell returns the text of err, with the settings that it and the errors within it name as spell gives them.
func Spell(err error, spell func(Name) string) string {
	var within []error
	switch e := err.(type) { //nolint:errorlint // this walks the tree itself
	case *message:
		args := make([]any, len(e.args))
		for i, arg := range e.args {
			switch arg := arg.(type) {
			case Name:
				args[i] = spell(arg)
			case error:
				args[i] = Spell(arg, spell)
			default:
				args[i] = arg
			}
		}
		return fmt.Sprintf(strings.ReplaceAll(SpellText(e.format, spell), "%w", "%v"), args...)
	case interface{ Unwrap() error }:
		within = []error{e.Unwrap()}
	case interface{ Unwrap() []error }:
		within = e.Unwrap()
	}
	text := err.Error()
	for _, inner := range within {
		if inner != nil {
			text = strings.Replace(text, inner.Error(), Spell(inner, spell), 1)
		}
	}
	return text
}
