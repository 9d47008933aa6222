// Package phase is the job that measures dictionary recovery against its theory.
package phase

import (
	"cmp"
	"context"
	"encoding/csv"
	"encoding/json"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"example.com/cksvd/engine/parallel"
	"example.com/cksvd/engine/setting"
	"example.com/cksvd/engine/theory"
	"example.com/cksvd/engine/theory/planted"
	"example.com/cksvd/engine/words"
	"example.com/cksvd/internal/job"
	"example.com/cksvd/io/plots"
	"example.com/cksvd/io/store"
)

// Job is a job.Command.
type Job struct {
	Out         string   `required:"" help:"Folder for each experiment's NAME.csv and NAME.png." placeholder:"DIR"`
	Experiments []string `default:"sweep,diagram,modes" enum:"sweep,diagram,modes,sites" help:"Which to run, of sweep, diagram, modes and sites."`
	Seeds       int      `default:"3" least:"1" most:"10000" help:"Corpora at each point of sweep and modes, with seeds from <seed> up."`
	job.Seeded

	Dim          int       `default:"32" group:"sweep and sites" help:"Length of a sample."`
	Atoms        int       `default:"64" group:"sweep and sites" help:"Atoms planted and learned."`
	Sparsity     []float64 `default:"3,4,6" group:"sweep and sites" help:"Non-zeros a sample that the learner allows: theta times atoms. sites takes the least."`
	TrueSparsity float64   `group:"sweep and sites" help:"Non-zeros a sample in the truth: rho times atoms. Default: the least <sparsity>." placeholder:"T"`
	Iters        int       `group:"sweep and sites" least:"0" help:"Iterations of each run. Default: 300 in sweep, 25 in sites." placeholder:"N"`
	planted.WhiteNoise

	Gamma     []float64 `default:"1,2,3,4,6,10,20,40" group:"sweep" help:"Samples an atom."`
	PerSample bool      `group:"sweep" help:"Give every sample the same number of non-zeros, in truth and learner, instead of one budget for the corpus."`
	Preset    string    `default:"fast" enum:"fast,ksvd" group:"sweep" help:"The learner: fast or ksvd."`

	Alpha float64 `default:"0.5" group:"modes" help:"Dim over atoms."`
	Rho   float64 `default:"0.1" group:"modes" help:"Share of non-zeros."`
	Sizes []int   `default:"20,40,60" group:"modes" help:"Numbers of atoms. The time grows as their sixth power."`

	Ranks          int    `default:"100" group:"sites" help:"Sites, all simulated in this process."`
	Topology       string `default:"random:0.1" group:"sites" help:"Their graph, as in train."`
	SiteSamples    int64  `default:"50" least:"1" most:"2147483647" group:"sites" help:"Samples at each site."`
	PowerIters     int    `default:"10" group:"sites" help:"Tp of the cloud."`
	ConsensusIters int    `default:"5" group:"sites" help:"Tc of the cloud."`

	Findings Findings `kong:"-"`
}

// Findings are in the order of the experiments.
type Findings []finding

// A finding is the outcome of one experiment.
type finding struct {
	name    string
	words   string // what it shows, and on what authority
	columns []string
	rows    [][]any
	charts  []plots.Chart
	quiet   bool // the table is too long to print
}

// Outline implements job.Command.
func (j *Job) Outline() job.Outline { return job.Outline{Result: &j.Findings} }

// Prepare checks the settings and the folder.
func (j *Job) Prepare(s *job.Setup) (map[string]any, error) {
	if len(j.Experiments) == 0 || len(j.Sparsity) == 0 || len(j.Gamma) == 0 || len(j.Sizes) == 0 {
		return nil, setting.Errorf("<experiments>, <sparsity>, <gamma> and <sizes> each need at least one value")
	}
	j.TrueSparsity = cmp.Or(j.TrueSparsity, slices.Min(j.Sparsity))
	s.Protect(j.Topology)
	var names []string
	for _, name := range slices.Compact(slices.Sorted(slices.Values(j.Experiments))) {
		names = append(names, name+".csv", name+".png")
	}
	return nil, j.ledger(s.Guard).Claim(names...)
}

// ledger knows what earlier releases wrote, which kept no record, by the first columns of the experiment's table.
func (j *Job) ledger(guard *store.Guard) store.Ledger {
	headers := map[string]string{
		"sweep": "sparsity,theta,gamma,samples,", "diagram": "theta,theta_eff_failure", "modes": "atoms,gamma,modes,", "sites": "way,iteration,recovered,",
	}
	ledger := guard.Ledger(j.Out)
	ledger.Disposable = func(name string) bool {
		experiment := strings.TrimSuffix(name, filepath.Ext(name))
		table, _ := os.ReadFile(ledger.Path(experiment + ".csv"))
		return !ledger.Has(name) && strings.HasPrefix(string(table), headers[experiment])
	}
	return ledger
}

// Work runs the experiments, and writes each when it is done.
func (j *Job) Work(ctx context.Context, r *job.Rank) error {
	experiments := map[string]func(context.Context, *job.Rank) (finding, error){
		"sweep": j.sweep, "diagram": j.diagram, "modes": j.modes, "sites": j.sites,
	}
	for _, name := range j.Experiments {
		found, err := experiments[name](ctx, r)
		if err != nil {
			return err
		}
		table, tableErr := j.ledger(r.Guard).At(name+".csv", nil)
		plot, plotErr := j.ledger(r.Guard).At(name+".png", nil)
		if err := cmp.Or(tableErr, plotErr); err != nil {
			return err
		}
		if err := cmp.Or(table.Write(found.writeCSV), plots.Write(plot, found.charts...)); err != nil {
			return err
		}
		r.Infof("wrote %s and %s", table.Path(), plot.Path())
		found.name = name
		j.Findings = append(j.Findings, found)
	}
	return nil
}

// trials runs count independent pieces of work on all threads.
func trials(ctx context.Context, r *job.Rank, label string, count int, work func(ctx context.Context, i int) error) error {
	done := r.Stage(label, int64(count))
	return parallel.Each(ctx, r.Threads, parallel.Range(0, count, 1), func(ctx context.Context, i int) error {
		defer done(1)
		return work(ctx, i)
	})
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

// MarshalJSON gives each experiment's rows, as objects, by its name.
func (all Findings) MarshalJSON() ([]byte, error) {
	tables := map[string][]map[string]any{}
	for _, f := range all {
		tables[f.name] = make([]map[string]any, len(f.rows))
		for i, row := range f.rows {
			tables[f.name][i] = map[string]any{}
			for column, value := range row {
				tables[f.name][i][f.columns[column]] = value
			}
		}
	}
	return json.Marshal(tables)
}

func (all Findings) String() string {
	var page words.Page
	for _, f := range all {
		if page.Printf("%s\n", f.words); !f.quiet {
			for _, line := range f.cells("%.4g") {
				page.Printf("%s\n", strings.Join(line, "\t"))
			}
		}
		page.Printf("\n")
	}
	return page.String()
}
