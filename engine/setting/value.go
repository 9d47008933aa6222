package setting

import (
	"encoding"
	"encoding/json"
	"fmt"
	"math"
	"reflect"
	"slices"
	"strconv"
	"strings"
	"time"
)

// Tags are those of a field.
type Tags interface{ Get(key string) string }

// A BadValue is the error of a text that is none of a setting's values.
type BadValue struct{ Text, Expected string }

func (b BadValue) Error() string { return fmt.Sprintf("%q is not %s", b.Text, b.Expected) }

// Parse sets target to a value as users type it. Booleans are "on" and "off", and a list gains an element.
func Parse(target reflect.Value, tags Tags, text string) error {
	if own, ok := target.Addr().Interface().(encoding.TextUnmarshaler); ok {
		return own.UnmarshalText([]byte(text))
	}
	switch target.Kind() {
	case reflect.Pointer:
		target.Set(reflect.New(target.Type().Elem()))
		return Parse(target.Elem(), tags, text)
	case reflect.Slice:
		target.Set(reflect.Append(target, reflect.Zero(target.Type().Elem())))
		return Parse(target.Index(target.Len()-1), tags, text)
	case reflect.String:
		target.SetString(text)
	case reflect.Bool:
		if target.SetBool(text == "on"); text != "on" && text != "off" {
			return BadValue{text, "True or False"}
		}
	default:
		if !parseNumber(target, tags, text) {
			return BadValue{text, expected(target, tags)}
		}
	}
	return nil
}

var durationType = reflect.TypeFor[time.Duration]()

func parseNumber(target reflect.Value, tags Tags, text string) bool {
	for word, number := range wordsOf(tags) {
		if word == text {
			target.SetInt(number)
			return true
		}
	}
	var err error
	var whole int64
	switch {
	case target.Type() == durationType:
		d, err := time.ParseDuration(text)
		target.SetInt(int64(d))
		return err == nil && d > 0
	case tags.Get("unit") == "bytes":
		size := parseBytes(text)
		target.SetInt(int64(size))
		return size >= 1 && size < math.MaxInt64
	case target.CanFloat():
		var x float64
		x, err = strconv.ParseFloat(text, 64)
		target.SetFloat(x)
	case target.CanUint():
		var n uint64
		n, err = strconv.ParseUint(text, 0, 64)
		target.SetUint(n)
	default:
		whole, err = strconv.ParseInt(text, 10, 64)
		target.SetInt(whole)
	}
	return err == nil && inBounds(target, tags)
}

// parseBytes counts in powers of 1024, as Slurm does. It gives 0 for what is no size.
func parseBytes(text string) float64 {
	number, unit := strings.TrimSuffix(strings.TrimSuffix(strings.ToUpper(text), "B"), "I"), 1.0
	for i, letter := range "KMGT" {
		if rest, ok := strings.CutSuffix(number, string(letter)); ok {
			number, unit = rest, math.Pow(1024, float64(i+1))
			break
		}
	}
	value, _ := strconv.ParseFloat(strings.TrimSpace(number), 64)
	return value * unit
}

func wordsOf(tags Tags) func(yield func(string, int64) bool) {
	return func(yield func(string, int64) bool) {
		for pair := range strings.SplitSeq(tags.Get("words"), ",") {
			word, text, found := strings.Cut(pair, "=")
			if number, _ := strconv.ParseInt(text, 10, 64); found && !yield(word, number) {
				return
			}
		}
	}
}

func inBounds(value reflect.Value, tags Tags) bool {
	x := value.Convert(reflect.TypeFor[float64]()).Float()
	bound := func(tag string, without float64) float64 {
		if text := tags.Get(tag); text != "" {
			without, _ = strconv.ParseFloat(text, 64)
		}
		return without
	}
	return x > bound("above", math.Inf(-1)) && x >= bound("least", math.Inf(-1)) && x <= bound("most", math.MaxFloat64)
}

// expected words the numbers that a setting takes.
func expected(value reflect.Value, tags Tags) string {
	text := "a whole number"
	switch {
	case value.Type() == durationType:
		return "a time above 0, such as 90s, 5m or 1h30m"
	case tags.Get("unit") == "bytes":
		return "a size above 0, such as 500M or 4G"
	case value.CanFloat():
		text = "a finite number"
	}
	for _, bound := range [][2]string{{"above", " above "}, {"least", " from "}, {"most", " up to "}} {
		if limit := tags.Get(bound[0]); limit != "" {
			text += bound[1] + limit
		}
	}
	var words []string
	for word := range wordsOf(tags) {
		words = append(words, word)
	}
	if words != nil {
		return strings.Join(words, ", ") + " or " + text
	}
	return text
}

// Choices are the values that a string may have, or nil if it may have any.
func (d *Declaration) Choices() []string {
	if list := d.Tag.Get("choices") + d.Tag.Get("enum"); list != "" {
		return strings.Split(list, ",")
	}
	return nil
}

// Check refuses a description in which a setting is neither zero nor one of its values.
func Check(description any) error {
	for s := range All(description) {
		switch v := reflect.Indirect(s.Value); {
		case s.Value.IsZero() || s.word() != "":
		case v.Kind() == reflect.String && s.Choices() != nil && !slices.Contains(s.Choices(), v.String()):
			return Errorf("%s %q is none of %s", Name{Setting: s.Flag}, v, strings.Join(s.Choices(), ", "))
		case (v.CanInt() || v.CanFloat()) && !inBounds(v, s.Tag):
			return Errorf("%s must be %s, but is %v", Name{Setting: s.Flag}, expected(v, s.Tag), v)
		}
	}
	return nil
}

// word is the one that stands for the setting's value, if any does.
func (s Setting) word() string {
	if !s.Value.CanInt() {
		return ""
	}
	for word, number := range wordsOf(s.Tag) {
		if s.Value.Int() == number {
			return word
		}
	}
	return ""
}

// String is the value as a user would type it.
func (s Setting) String() string {
	switch value := reflect.Indirect(s.Value); {
	case s.word() != "":
		return s.word()
	case value.IsValid():
		return fmt.Sprint(value)
	}
	return "not set"
}

// Set takes a value as JSON has it, with numbers as json.Number and a time in seconds.
func (s Setting) Set(value any) error {
	const longest = 1e9 // seconds; a Duration holds little more
	switch v := value.(type) {
	case []any:
		if s.Value.Kind() != reflect.Slice {
			return BadValue{fmt.Sprint(v), "a single value"}
		}
		for _, element := range v {
			if err := s.Set(element); err != nil {
				return err
			}
		}
		return nil
	case bool:
		value = map[bool]string{true: "on", false: "off"}[v]
	case json.Number:
		if seconds, _ := v.Float64(); s.Value.Type() == durationType && seconds > 0 {
			value = time.Duration(min(max(seconds, 1e-9), longest) * float64(time.Second))
		}
	}
	return Parse(s.Value, s.limits, fmt.Sprint(value))
}
