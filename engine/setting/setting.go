// Package setting reads the declaration of a job: a struct whose fields are its settings. The flags,
// Python's parameters, a model's config and what a resume compares all follow from their tags.
//
//	help         makes the field a setting. It names other settings as [Errorf] does.
//	name         is its flag. The default is the field's name, as in mean-sparsity.
//	json         is its key in a model's config.
//	py           is its parameter in Python, or "-" for none. The default is the flag, as in mean_sparsity.
//	pydefault    is that parameter's default, if it is a word and not None.
//	above, least, most   bound a number that is given.
//	words        stand for numbers, as in "all=-1".
//	unit         is "bytes" for a size, such as 4G.
//	choices      are the values of a string.
//	scope        is "run" or "rank" for a setting that does not shape the result; see [Scope].
//
// The command line's parser reads its own tags beside these: arg, default, required, group and so on.
// A struct that is embedded, or tagged embed, adds its settings, and hands its scope on to them. Its tag without
// lists the flags of those to leave out, whose names are then free for others. The parser then needs the tag prefix:"embedded:" too.
package setting

import (
	"cmp"
	"iter"
	"reflect"
	"regexp"
	"slices"
	"strings"
	"sync"
	"time"
)

// A Scope says who must agree on a setting.
type Scope int

const (
	// Result is for settings that shape the result: all ranks share them, and a resumed run with its checkpoint.
	Result Scope = iota
	// Run is for those that all ranks share, but a resume may change.
	Run
	// Rank is for each rank's own, such as paths.
	Rank
)

// A Setting is one field of a description.
type Setting struct {
	*Declaration
	Value reflect.Value
}

// A Declaration is what the tags say of a setting.
type Declaration struct {
	Flag, Key, Python string // the last two are empty where it has none
	Scope             Scope
	Tag               reflect.StructTag

	index  []int
	limits limits
}

// limits are the tags that every value is held to. Finding them anew would cost a short call from Python a tenth of its time.
type limits map[string]string

func (l limits) Get(key string) string { return l[key] }

// All gives the settings of a struct. They can be set if description is a pointer.
func All(description any) iter.Seq[Setting] {
	return func(yield func(Setting) bool) {
		value := reflect.Indirect(reflect.ValueOf(description))
		for _, d := range declarationsOf(value.Type()) {
			if !yield(Setting{d, value.FieldByIndex(d.index)}) {
				return
			}
		}
	}
}

// declared spares short calls from Python the reading of tags.
var declared sync.Map

func declarationsOf(t reflect.Type) []*Declaration {
	found, known := declared.Load(t)
	if !known {
		found, _ = declared.LoadOrStore(t, declare(t, nil, Result))
	}
	return found.([]*Declaration)
}

var wordStart = regexp.MustCompile(`([a-z0-9])([A-Z])`)

func declare(t reflect.Type, at []int, outer Scope) (all []*Declaration) {
	for field := range t.Fields() {
		index := append(at[:len(at):len(at)], field.Index...)
		scope := max(outer, map[string]Scope{"run": Run, "rank": Rank}[field.Tag.Get("scope")])
		if _, embed := field.Tag.Lookup("embed"); embed || field.Anonymous && field.Type.Kind() == reflect.Struct {
			without := strings.Split(field.Tag.Get("without"), ",")
			all = append(all, slices.DeleteFunc(declare(field.Type, index, scope), func(d *Declaration) bool { return slices.Contains(without, d.Flag) })...)
		} else if field.Tag.Get("help") != "" {
			d := &Declaration{Scope: scope, Tag: field.Tag, index: index, limits: limits{}}
			for _, key := range []string{"above", "least", "most", "words", "unit"} {
				d.limits[key] = field.Tag.Get(key)
			}
			d.Flag = cmp.Or(field.Tag.Get("name"), strings.ToLower(wordStart.ReplaceAllString(field.Name, "$1-$2")))
			d.Key, _, _ = strings.Cut(strings.TrimPrefix(field.Tag.Get("json"), "-"), ",")
			d.Python = strings.TrimPrefix(cmp.Or(field.Tag.Get("py"), strings.ReplaceAll(d.Flag, "-", "_")), "-")
			all = append(all, d)
		}
	}
	return all
}

// Given holds the flags of the settings that the user gave. A description embeds it to tell a zero that
// was asked for from one that stands for the default.
type Given map[string]bool

// Give is called by the fronts.
func (g *Given) Give(flag string) {
	if *g == nil {
		*g = Given{}
	}
	(*g)[flag] = true
}

// Give notes that the user gave a setting, if the description keeps track of that.
func Give(description any, flag string) {
	if d, ok := description.(interface{ Give(string) }); ok {
		d.Give(flag)
	}
}

// Inherit gives the settings of *description that are zero, and were not given, the values of another of its type.
func Inherit[D any](description *D, from D, given Given) {
	to, stored := reflect.ValueOf(description).Elem(), reflect.ValueOf(from)
	for _, d := range declarationsOf(to.Type()) {
		if value := to.FieldByIndex(d.index); value.IsZero() && !given[d.Flag] {
			value.Set(stored.FieldByIndex(d.index))
		}
	}
}

// Identity spells the settings up to a scope as flags and their values. Checkpoints hold these spellings.
func Identity(description any, widest Scope) map[string]string {
	id := map[string]string{}
	for s := range All(description) {
		if s.Scope <= widest {
			id[Name{Setting: s.Flag}.Flag()] = s.String()
		}
	}
	return id
}

// Config gives the settings that have a key, as a model records them.
func Config(description any) map[string]any {
	config := map[string]any{}
	for s := range All(description) {
		if s.Key == "" || s.Value.IsZero() && strings.Contains(s.Tag.Get("json"), ",omitempty") {
			continue
		}
		if config[s.Key] = s.Value.Interface(); s.word() != "" {
			config[s.Key] = s.word()
		} else if d, ok := config[s.Key].(time.Duration); ok {
			config[s.Key] = d.Seconds()
		}
	}
	return config
}
