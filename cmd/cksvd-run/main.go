// Command cksvd-run learns sparse dictionaries with Cloud K-SVD.
package main

import (
	"cmp"
	"context"
	"errors"
	"log/slog"
	"os"
	"reflect"
	"strings"
	"time"

	"github.com/alecthomas/kong"

	_ "example.com/cksvd/cmd/cksvd-run/internal/startup"
	"example.com/cksvd/engine/setting"
	"example.com/cksvd/internal/job"
	ckio "example.com/cksvd/io"
)

type commands struct {
	Version versionFlag `help:"Print the commit, and the HDF5 and BLAS in use."`

	Train   onRanks[job.Training] `cmd:"" help:"Learn a dictionary from shards."`
	Encode  onRanks[job.Encoding] `cmd:"" help:"Compute the sparse codes of shards in a dictionary."`
	Score   onRanks[job.Scoring]  `cmd:"" help:"Say how well dictionaries fit shards."`
	Decode  decodeCmd             `cmd:"" help:"Rebuild samples, or whole images, from their codes."`
	Patches patchesCmd            `cmd:"" help:"Cut images, volumes or signals into shards of patches."`
	Synth   synthCmd              `cmd:"" help:"Write shards drawn from a planted dictionary."`
	Inspect inspectCmd            `cmd:"" help:"Say what a shard, model or codes file holds."`
	Sbatch  sbatchCmd             `cmd:"" help:"Print or submit a Slurm script that survives time limits."`
	Denoise denoiseCmd            `cmd:"" help:"Remove noise from images, stacks and volumes."`
	Inpaint inpaintCmd            `cmd:"" help:"Fill the missing pixels of images, stacks and volumes."`
	Report  reportCmd             `cmd:"" help:"Write an HTML page about a model, or several side by side."`
	Doctor  doctorCmd             `cmd:"" help:"Check the ranks, the network and the output folder before a long job."`
	Plan    planCmd               `cmd:"" help:"Estimate whether a run can work, and what it costs."`
	Audit   auditCmd              `cmd:"" help:"Measure how far Cloud K-SVD strays from centralized K-SVD."`
	Phase   phaseCmd              `cmd:"" help:"Measure dictionary recovery against its theory."`
}

func main() {
	slog.SetDefault(slog.New(lineHandler{}))
	ctx := untilSignal()
	ckio.Guard(ctx, "cksvd-run: ", exitInput, func(err error) { exit(ctx, err) })
	exit(ctx, execute(ctx, os.Args[1:]))
}

func newParser() *kong.Kong { return parserOf(&commands{}) }

// grammarFor leaves out the other commands, whose flags take milliseconds to set up.
func grammarFor(command string) any {
	all := reflect.TypeFor[commands]()
	for field := range all.Fields() {
		if _, isCommand := field.Tag.Lookup("cmd"); isCommand && strings.ToLower(field.Name) == command {
			return reflect.New(reflect.StructOf([]reflect.StructField{all.Field(0), field})).Interface()
		}
	}
	return &commands{}
}

func parserOf(grammar any) *kong.Kong {
	options := []kong.Option{
		kong.Name("cksvd-run"),
		kong.Description("Learn sparse dictionaries with Cloud K-SVD, on one machine or a cluster."),
		kong.ConfigureHelp(kong.HelpOptions{Compact: true}),
		kong.TypeMapper(reflect.TypeFor[time.Duration](), kong.MapperFunc(parseValue)),
		kong.PostBuild(completeHelp),
	}
	// Strings too: the parser's own way leads through JSON, which spoils a file name that is not UTF-8.
	for _, kind := range []reflect.Kind{reflect.String, reflect.Int, reflect.Int64, reflect.Uint64, reflect.Float64} {
		options = append(options, kong.KindMapper(kind, kong.MapperFunc(parseValue)))
	}
	return kong.Must(grammar, options...)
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

func completeHelp(parser *kong.Kong) error {
	for _, command := range parser.Model.Children {
		command.Detail = cmp.Or(details[command.Name], command.Detail)
		for _, flag := range command.Flags {
			flag.Help = setting.SpellText(flag.Help, setting.Name.Flag)
		}
	}
	return nil
}

func execute(ctx context.Context, args []string) error {
	if len(args) == 0 {
		return errNoCommand
	}
	command, err := parserOf(grammarFor(args[0])).Parse(args)
	if err != nil {
		return err
	}
	command.BindTo(ctx, (*context.Context)(nil))
	return command.Run()
}
