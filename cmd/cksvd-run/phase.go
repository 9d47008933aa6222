package main

import (
	"context"
	"encoding/csv"
	"fmt"
	"io"
	"path/filepath"
	"slices"
	"strings"

	"example.com/cksvd/cmd/cksvd-run/internal/plots"
	"example.com/cksvd/engine/parallel"
	"example.com/cksvd/engine/theory"
	"example.com/cksvd/io/store"
)

type phaseCmd struct {
	Out         string   `required:"" help:"Folder for each experiment's NAME.csv and NAME.png." placeholder:"DIR"`
	Experiments []string `default:"sweep,diagram,modes" enum:"sweep,diagram,modes,sites" help:"Which to run, of sweep, diagram, modes and sites."`
	Seeds       int      `default:"3" help:"Corpora at each point of sweep and modes, with seeds from --seed up."`
	seedFlag
	threadsFlag
	jsonFlag

	Dim          int       `default:"32" group:"sweep and sites" help:"Length of a sample."`
	Atoms        int       `default:"64" group:"sweep and sites" help:"Atoms planted and learned."`
	Sparsity     []float64 `default:"3,4,6" group:"sweep and sites" help:"Non-zeros a sample that the learner allows: theta times atoms. sites takes the least."`
	TrueSparsity float64   `group:"sweep and sites" help:"Non-zeros a sample in the truth: rho times atoms. Default: the least --sparsity." placeholder:"T"`
	Iters        int       `group:"sweep and sites" help:"Iterations of each run. Default: 300 in sweep, 25 in sites." placeholder:"N"`
	noiseFlag

	Gamma     []float64 `default:"1,2,3,4,6,10,20,40" group:"sweep" help:"Samples an atom."`
	PerSample bool      `group:"sweep" help:"Give every sample the same number of non-zeros, in truth and learner, instead of one budget for the corpus."`
	Preset    string    `default:"fast" enum:"fast,ksvd" group:"sweep" help:"The learner: fast or ksvd."`

	Alpha float64 `default:"0.5" group:"modes" help:"Dim over atoms."`
	Rho   float64 `default:"0.1" group:"modes" help:"Share of non-zeros."`
	Sizes []int   `default:"20,40,60" group:"modes" help:"Numbers of atoms. The time grows as their sixth power."`

	Ranks          int    `default:"100" group:"sites" help:"Sites, all simulated in this process."`
	Topology       string `default:"random:0.1" group:"sites" help:"Their graph, as in train."`
	SiteSamples    int64  `default:"50" group:"sites" help:"Samples at each site."`
	PowerIters     int    `default:"10" group:"sites" help:"Tp of the cloud."`
	ConsensusIters int    `default:"5" group:"sites" help:"Tc of the cloud."`
}

func (*phaseCmd) Help() string {
	return `Runs experiments on planted data, and writes each as a table and a plot.

  sweep    recovery against samples and sparsity, beside gamma_S and gamma_F
  diagram  where learning is possible, by dim and sparsity
  modes    directions in which the data leave the truth free to move
  sites    centralized K-SVD, Cloud K-SVD, and each site learning alone

Examples:

  cksvd-run phase --out results
  cksvd-run phase --out results --experiments sweep --per-sample \
      --dim 20 --atoms 50 --sparsity 3 --gamma 30 --snr 20 --seeds 10`
}

// A finding is the outcome of one experiment.
type finding struct {
	words   string // what it shows, and on what authority
	columns []string
	rows    [][]any
	charts  []plots.Chart
	quiet   bool // the table is too long to print
}

func (c *phaseCmd) Run(ctx context.Context) error {
	if c.Seeds < 1 || c.Seeds > 10_000 || c.Iters < 0 {
		return fmt.Errorf("--seeds must be from 1 to 10000 and --iters at least 1, not %d and %d", c.Seeds, c.Iters)
	}
	if len(c.Experiments) == 0 || len(c.Sparsity) == 0 || len(c.Gamma) == 0 || len(c.Sizes) == 0 {
		return fmt.Errorf("--experiments, --sparsity, --gamma and --sizes each need at least one value")
	}
	if c.TrueSparsity == 0 {
		c.TrueSparsity = slices.Min(c.Sparsity)
	}
	if err := prepareFolder(c.Out, []string{c.Topology}, c.Experiments[0]+".csv"); err != nil {
		return err
	}
	experiments := map[string]func(context.Context) (finding, error){
		"sweep": c.sweep, "diagram": c.diagram, "modes": c.modes, "sites": c.sites,
	}
	objects := map[string][]map[string]any{}
	for _, name := range c.Experiments {
		found, err := experiments[name](ctx)
		if err != nil {
			return err
		}
		path := filepath.Join(c.Out, name)
		if err := new(store.Guard).At(path + ".csv").Write(found.writeCSV); err != nil {
			return err
		}
		if err := writePlot(path+".png", found.charts...); err != nil {
			return err
		}
		infof("wrote %s.csv and %s.png", path, path)
		objects[name] = found.objects()
		if !c.JSON {
			found.print()
		}
	}
	if c.JSON {
		return printJSON(objects)
	}
	return nil
}

// trials runs count independent pieces of work on all threads.
func (c *phaseCmd) trials(ctx context.Context, label string, count int, work func(ctx context.Context, i int) error) error {
	bar := newProgress(label, int64(count))
	defer bar.Finish()
	return parallel.Each(ctx, c.threads(), parallel.Range(0, count, 1), func(ctx context.Context, i int) error {
		defer bar.Add(1)
		return work(ctx, i)
	})
}

func writePlot(path string, charts ...plots.Chart) error {
	return new(store.Guard).At(path).Write(func(w io.Writer) error { return plots.WritePNG(w, charts...) })
}

// cells gives the header and the rows as text, with numbers in the given format.
func (f finding) cells(format string) [][]string {
	lines := [][]string{f.columns}
	for _, row := range f.rows {
		line := make([]string, len(row))
		for i, value := range row {
			switch value.(type) {
			case float64, theory.Figure:
				line[i] = fmt.Sprintf(format, value)
			default:
				line[i] = fmt.Sprint(value)
			}
		}
		lines = append(lines, line)
	}
	return lines
}

func (f finding) writeCSV(w io.Writer) error { return csv.NewWriter(w).WriteAll(f.cells("%g")) }

func (f finding) objects() []map[string]any {
	objects := make([]map[string]any, len(f.rows))
	for i, row := range f.rows {
		objects[i] = map[string]any{}
		for j, value := range row {
			objects[i][f.columns[j]] = value
		}
	}
	return objects
}

func (f finding) print() {
	fmt.Fprintln(&stdout, f.words)
	if !f.quiet {
		table := figureTable()
		for _, line := range f.cells("%.4g") {
			fmt.Fprintln(table, strings.Join(line, "\t"))
		}
		_ = table.Flush()
	}
	printf("\n")
}
