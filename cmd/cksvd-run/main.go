// Command cksvd-run learns sparse dictionaries with Cloud K-SVD.
package main

import (
	"context"
	"errors"
	"log/slog"
	"os"
	"reflect"
	"slices"
	"strings"
	"time"

	"github.com/alecthomas/kong"

	"example.com/cksvd/cmd/cksvd-run/internal/startup"
	"example.com/cksvd/engine/setting"
	"example.com/cksvd/internal/job"
	"example.com/cksvd/internal/job/all"
	ckio "example.com/cksvd/io"
)

func main() {
	slog.SetDefault(slog.New(lineHandler{}))
	job.Commit = buildCommit()
	startup.StayWithin(job.GroupMemory())
	ctx := untilSignal()
	ckio.Guard(ctx, "cksvd-run: ", exitInput, func(err error) { exit(ctx, err) })
	exit(ctx, execute(ctx, os.Args[1:]))
}

// newParser knows every command. If only names one, it leaves out the others, whose flags take milliseconds to set up.
func newParser(only string) *kong.Kong {
	options := []kong.Option{
		kong.Name("cksvd-run"),
		kong.Description("Learn sparse dictionaries with Cloud K-SVD, on one machine or a cluster."),
		kong.ConfigureHelp(kong.HelpOptions{Compact: true}),
		kong.TypeMapper(reflect.TypeFor[time.Duration](), kong.MapperFunc(parseValue)),
		kong.PostBuild(dropUndeclared),
		kong.PostBuild(completeHelp),
	}
	// Strings too: the parser's own way leads through JSON, which spoils a file name that is not UTF-8.
	for _, kind := range []reflect.Kind{reflect.String, reflect.Int, reflect.Int64, reflect.Uint64, reflect.Float64} {
		options = append(options, kong.KindMapper(kind, kong.MapperFunc(parseValue)))
	}
	_, known := all.Named(only)
	for _, entry := range all.Jobs {
		if known && entry.Name != only {
			continue
		}
		var command any = &alone{Job: entry.New()}
		if entry.OnRanks {
			command = &onRanks{alone: *command.(*alone)}
		}
		options = append(options, kong.DynamicCommand(entry.Name, entry.Help, "", command))
	}
	options = append(options, kong.DynamicCommand("sbatch", "Print or submit a Slurm script that survives time limits.", "", &sbatchCmd{}))
	return kong.Must(&struct {
		Version versionFlag `help:"Print the commit, and the HDF5 and BLAS in use."`
	}{}, options...)
}

func parseValue(ctx *kong.DecodeContext, target reflect.Value) error {
	token, err := ctx.Scan.PopValue("value")
	if err != nil {
		return err
	}
	if token.String() == "" && ctx.Value.Required && ctx.Value.Flag != nil {
		return errors.New("it is empty")
	}
	return setting.Parse(target, ctx.Value.Tag, token.String())
}

// dropUndeclared takes away the flags that a job leaves out of a struct that it embeds. The parser
// would have refused two of one name, so that struct's have a prefix until now.
func dropUndeclared(parser *kong.Kong) error {
	const prefix = "embedded:"
	for _, command := range parser.Model.Children {
		command.Flags = slices.DeleteFunc(command.Flags, func(flag *kong.Flag) bool {
			if !strings.HasPrefix(flag.Name, prefix) {
				return false
			}
			flag.Name = strings.TrimPrefix(flag.Name, prefix)
			for s := range setting.All(command.Target.FieldByName("Job").Interface()) {
				if s.Flag == flag.Name {
					return s.Value.Addr().Interface() != flag.Target.Addr().Interface()
				}
			}
			return true
		})
		for _, argument := range command.Positional {
			argument.Name = strings.TrimPrefix(argument.Name, prefix)
		}
	}
	return nil
}

func completeHelp(parser *kong.Kong) error {
	for _, command := range parser.Model.Children {
		command.Detail = details[command.Name]
	}
	return kong.Visit(parser.Model, func(node kong.Visitable, next kong.Next) error {
		if value, ok := node.(*kong.Value); ok {
			value.Help = setting.SpellText(value.Help, setting.Name.Flag)
		}
		return next(nil)
	})
}

// parse fills in the command that args begin with, and tells its job which settings were given.
func parse(args []string) (_ *kong.Context, err error) {
	parser := newParser(args[0])
	if i := slices.IndexFunc(parser.Model.Children, func(command *kong.Node) bool { return command.Name == args[0] }); i >= 0 {
		if args, err = gatherFiles(parser.Model.Children[i], args); err != nil {
			return nil, err
		}
	}
	parsed, err := parser.Parse(args)
	if err != nil {
		return nil, err
	}
	for _, element := range parsed.Path {
		if work := parsed.Selected().Target.FieldByName("Job"); element.Flag != nil && work.IsValid() {
			setting.Give(work.Interface(), element.Flag.Name)
		}
	}
	return parsed, nil
}

func execute(ctx context.Context, args []string) error {
	if len(args) == 0 {
		return errNoCommand
	}
	command, err := parse(args)
	if err != nil {
		return err
	}
	command.BindTo(ctx, (*context.Context)(nil))
	return command.Run()
}
