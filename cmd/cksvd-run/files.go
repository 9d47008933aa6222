package main

import (
	"fmt"
	"reflect"
	"slices"
	"strings"

	"github.com/alecthomas/kong"
)

// gatherFiles lets flags stand between a command's files, which the parser takes only in one run. args begin with the command.
func gatherFiles(command *kong.Node, args []string) ([]string, error) {
	if len(command.Positional) != 1 || command.Positional[0].Passthrough {
		return args, nil
	}
	var flags, files []string
	apart, lastFile := false, 0
	for i := 1; i < len(args); i++ {
		switch arg := args[i]; {
		case arg == "--":
			apart, files, i = apart || files != nil, append(files, args[i+1:]...), len(args)
		case !isFlag(arg):
			apart, files, lastFile = apart || files != nil && lastFile < i-1, append(files, arg), i
		default:
			flag := flagWithValue(command, arg)
			if flags = append(flags, arg); flag == nil || i+1 == len(args) {
				continue
			}
			i++
			flags = append(flags, args[i])
			// This is what the shell makes of --holdout test/*.h5, and all but one of those would be trained on.
			if files != nil && i+1 < len(args) && !isFlag(args[i+1]) && takesText(flag) {
				return nil, fmt.Errorf("unexpected argument %s after %s %s, which takes one value; quote a glob, or put it beside %s if it is an input too",
					args[i+1], arg, args[i], files[0])
			}
		}
	}
	switch {
	case !apart:
		return args, nil
	case slices.ContainsFunc(files, isFlag):
		return slices.Concat(args[:1], flags, []string{"--"}, files), nil
	}
	return slices.Concat(args[:1], files, flags), nil
}

func isFlag(arg string) bool { return len(arg) > 1 && strings.HasPrefix(arg, "-") }

// flagWithValue is the flag that arg names, if that takes the next argument, and otherwise nil.
func flagWithValue(command *kong.Node, arg string) *kong.Flag {
	for _, flag := range command.Flags {
		if arg == "--"+flag.Name && !flag.IsBool() {
			return flag
		}
	}
	return nil
}

func takesText(flag *kong.Flag) bool {
	value := flag.Target.Type()
	for value.Kind() == reflect.Pointer || value.Kind() == reflect.Slice {
		value = value.Elem()
	}
	return value.Kind() == reflect.String
}
