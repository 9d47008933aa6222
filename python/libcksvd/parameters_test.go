package main

import (
	"flag"
	"fmt"
	"os"
	"reflect"
	"strings"
	"testing"
	"time"

	"example.com/cksvd/engine"
	"example.com/cksvd/engine/setting"
	"example.com/cksvd/internal/job"
)

//go:generate go test -run TestPythonHasEverySetting -write-parameters

var writeParameters = flag.Bool("write-parameters", false, "write cksvd/_parameters.py from the declarations")

// annotation is a setting's type and default in Python.
func annotation(s setting.Setting) string {
	kind := "str"
	switch {
	case s.Value.Kind() == reflect.Bool:
		return "bool = False"
	case s.Tag.Get("pydefault") != "":
		return fmt.Sprintf("str = %q", s.Tag.Get("pydefault"))
	case isSwitch(s):
		kind = "bool"
	case s.Value.CanFloat() || s.Value.Type() == reflect.TypeFor[time.Duration]():
		kind = "float"
	case s.Tag.Get("words") != "":
		kind = "int | str"
	case s.Value.CanUint():
		return "Any = None" // a seed, which may be drawn from a RandomState
	case s.Value.CanInt():
		kind = "int"
	case s.Value.Kind() == reflect.Slice:
		kind = "Sequence[int]"
	}
	return kind + " | None = None"
}

// class declares the settings that a model records, but for those in skipped, to which it adds its own.
func class(name, base string, description any, skipped map[string]bool) string {
	var fields, doc strings.Builder
	for s := range setting.All(description) {
		if s.Python == "" || s.Key == "" || skipped[s.Python] {
			continue
		}
		skipped[s.Python] = true
		fmt.Fprintf(&fields, "    %s: %s\n", s.Python, annotation(s))
		fmt.Fprintf(&doc, "    %s : %s\n       ", s.Python, strings.Replace(strings.Replace(annotation(s), " | None", "", 1), " = ", ", default=", 1))
		width := 0
		for word := range strings.FieldsSeq(setting.SpellText(s.Tag.Get("help"), spell)) {
			if width += 1 + len(word); width > 108 {
				doc.WriteString("\n       ")
				width = 1 + len(word)
			}
			doc.WriteString(" " + word)
		}
		doc.WriteString("\n")
	}
	return fmt.Sprintf("\n\n@dataclass(kw_only=True, repr=False, eq=False)\nclass %sParameters%s:\n%s\n\n%s_HELP = \"\"\"\\\n%s\"\"\"\n",
		name, base, &fields, strings.ToUpper(name), &doc)
}

func TestPythonHasEverySetting(t *testing.T) {
	const path = "../cksvd/_parameters.py"
	seen := map[string]bool{}
	want := `"""The engine's settings as parameters. make generate writes this file from their declarations in Go."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any
` + class("Coding", "", engine.Coding{}, seen) + class("Learning", "(CodingParameters)", job.Training{}, seen)
	if *writeParameters {
		if err := os.WriteFile(path, []byte(want), 0o666); err != nil {
			t.Fatal(err)
		}
	}
	if text, err := os.ReadFile(path); err != nil || string(text) != want {
		t.Errorf("%s is stale (%v): run make generate", path, err)
	}
}

func TestMessagesNameParametersAndLeavePathsAlone(t *testing.T) {
	err := setting.Errorf("%s: <lambda>, <missing=mask>, <no-center>, <positive=both>, <mean-sparsity>", "--atoms/lambda")
	want := `--atoms/lambda: alpha, missing="mask", center=False, positive_code=True with positive_dict=True, mean_sparsity`
	if got := failureOf(err).Message; got != want {
		t.Errorf("got %s", got)
	}
}
