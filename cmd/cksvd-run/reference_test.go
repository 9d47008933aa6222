package main

import (
	"cmp"
	"flag"
	"fmt"
	"os"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/alecthomas/kong"
)

//go:generate go test -run TestReferenceHasEveryFlag -write-reference

var writeReference = flag.Bool("write-reference", false, "write docs/flags.md from the program's help")

const referenceHead = `# Every command and flag

This page has the same words as ` + "`cksvd-run COMMAND --help`; `make generate`" + ` writes it from them.
[concepts.md](concepts.md) defines the terms, and [results.md](results.md) has the exit codes and the keys of ` + "`--json`" + `.
`

// codeWords are the flags, placeholders and variables in a help text.
var codeWords = regexp.MustCompile(`--[a-z][a-z0-9-]*|[^ ]*\{[a-z:0-9]+\}(?:[^ ]*\w)?|\$[A-Z_]+`)

func markdown(help string) string {
	return strings.NewReplacer("|", `\|`, "*", `\*`, "<", "&lt;").Replace(codeWords.ReplaceAllString(help, "`$0`"))
}

func flagRow(f *kong.Flag) string {
	name, help := "`--"+f.Name, f.Help
	if !f.IsBool() {
		name += " " + cmp.Or(f.PlaceHolder, strings.ReplaceAll(f.Enum, ",", "|"), "VALUE")
	}
	name = strings.ReplaceAll(name, "|", `\|`) + "`"
	if f.Short != 0 {
		name += fmt.Sprintf(", `-%c`", f.Short)
	}
	if f.Tag.Negatable != "" {
		name += ", `--no-" + f.Name + "`"
	}
	if f.Required {
		help += " Required."
	} else if f.Default != "" && !strings.Contains(help, "efault") {
		help += " Default: " + f.Default + "."
	}
	return fmt.Sprintf("| %s | %s |", name, markdown(help))
}

// reference lists each command's own flags, and then once those that several share.
func reference() string {
	const sharedFrom = 3
	commands := newParser("").Model.Children
	takers := map[string][]string{}
	for _, command := range commands {
		for _, f := range command.Flags {
			takers[flagRow(f)] = append(takers[flagRow(f)], command.Name)
		}
	}
	var index, own strings.Builder
	var groups []string
	shared := map[string][]string{}
	for _, command := range commands {
		fmt.Fprintf(&index, "| [`%s`](#%[1]s) | %s |\n", command.Name, markdown(command.Help))
		fmt.Fprintf(&own, "\n## %s\n\n%s\n\n| Argument | Meaning |\n|---|---|\n", command.Name, markdown(command.Help))
		for _, p := range command.Positional {
			fmt.Fprintf(&own, "| `%s` | %s |\n", p.Summary(), markdown(p.Help))
		}
		var others []string
		for _, f := range command.Flags {
			row := flagRow(f)
			if len(takers[row]) < sharedFrom {
				fmt.Fprintln(&own, row)
				continue
			}
			others = append(others, "`--"+f.Name+"`")
			group := "General"
			if f.Group != nil {
				group = f.Group.Title
			}
			if !slices.Contains(groups, group) {
				groups = append(groups, group)
			}
			if takers[row][0] == command.Name {
				shared[group] = append(shared[group], row)
			}
		}
		if others != nil {
			fmt.Fprintf(&own, "\nIt also takes these [shared flags](#shared-flags): %s.\n", strings.Join(others, ", "))
		}
	}
	text := referenceHead + "\n| Command | Does |\n|---|---|\n" + index.String() +
		"\n`cksvd-run --version` prints the commit, and the libraries in use.\n" + own.String() + "\n## Shared flags\n"
	for _, group := range groups {
		if shared[group] != nil {
			text += fmt.Sprintf("\n### %s\n\n| Flag | Meaning |\n|---|---|\n%s\n", group, strings.Join(shared[group], "\n"))
		}
	}
	return text
}

func TestReferenceHasEveryFlag(t *testing.T) {
	const page = "../../docs/flags.md"
	if *writeReference {
		if err := os.WriteFile(page, []byte(reference()), 0o666); err != nil {
			t.Fatal(err)
		}
	}
	if text, err := os.ReadFile(page); err != nil || string(text) != reference() {
		t.Errorf("%s is stale (%v): run make generate", page, err)
	}
	for _, command := range newParser("").Model.Children {
		for _, f := range command.Flags {
			if f.Help == "" {
				t.Errorf("%s --%s has no help", command.Name, f.Name)
			}
		}
	}
}
