// Package restore is the job behind denoise and inpaint: any number of images, stacks and volumes, on any number of ranks.
//
// Every file is cut into tiles that depend on its shape alone, and the tiles that are left to do are dealt to the
// ranks. A finished tile is kept in a hidden folder until one rank joins the file's tiles into its output. So
// outputs appear whole and do not depend on the ranks, and the same job goes on where a stopped one ended.
package restore

import (
	"cmp"
	"context"
	"fmt"
	"path/filepath"
	"strings"

	"example.com/cksvd/engine/denoise"
	"example.com/cksvd/engine/geometry"
	"example.com/cksvd/engine/setting"
	"example.com/cksvd/engine/words"
	"example.com/cksvd/internal/job"
	ckio "example.com/cksvd/io"
	"example.com/cksvd/io/images/raster"
	"example.com/cksvd/io/store"
	"example.com/cksvd/slurm"
)

// Job is what Denoising and Inpainting share.
type Job struct {
	Out       string        `scope:"rank" required:"" placeholder:"FILE|DIR" help:"The result: .tif, .png, .bmp, .jpg, .npy or .h5. Or a folder, in which each result has its input's name."`
	Size      geometry.Size `placeholder:"N,…" help:"The patch: 8 is a square, 4,16 an oblong, 128, a window along a signal, and 6,6,6 takes a stack as a volume. Default: 8, page by page."`
	Dict      string        `scope:"rank" placeholder:"MODEL" help:"Use these atoms, and do not learn from the image."`
	ShareDict bool          `help:"Learn one dictionary for all pages and files, where the default is one for each."`
	Plain     bool          `help:"Stop at the average of the coded patches, without the passes that refine it."`
	Reference string        `placeholder:"TRUE" help:"The true image, or a folder of them, named as the inputs. Prints the result's PSNR against it."`
	Dataset   string        `placeholder:"PATH" help:"The array within an input that has several, or the number of an image in a TIFF file of unlike ones. Default: /Y, or the only plausible one."`
	White     float64       `least:"0" placeholder:"LEVEL" help:"An array's white, for an image as <out> and for PSNR. Default: 1, 255 or 65535, whichever holds it."`
	Scratch   string        `scope:"rank" placeholder:"DIR" help:"The folder in which large compressed inputs are unpacked. Default: $TMPDIR."`
	raster.Naming
	job.Seeded

	Summary Summary `kong:"-"` // on rank 0

	inputs     []string
	mask       string
	resultType string // empty for inpainting
	settings   denoise.Settings
	ledger     store.Ledger
	toFolder   bool
	listing    listing // on rank 0
	arrays     *Arrays // in place of files, if not nil
}

func (j *Job) outline(inputs []string) job.Outline {
	o := job.Outline{Output: filepath.Clean(j.Out), Seed: j.Seed, Resumes: true, Result: &j.Summary}
	if j.writesFolder(inputs) {
		o.Rendezvous = j.Out
	}
	return o
}

func (j *Job) prepare(setup *job.Setup) (map[string]any, error) {
	task := setup.Task
	switch {
	case job.HasRank(j.Out) || task.Launcher == slurm.Peers:
		return nil, setting.Errorf("ranks share their tiles through one <out>, without {rank} or <peers>; separate sites each run alone")
	case j.ShareDict && j.Dict != "":
		return nil, setting.Errorf("<share-dict> learns a dictionary, and <dict> gives one; leave out one of them")
	}
	err := j.loadDictionary(setup)
	j.settings.Patch, j.settings.Plain, j.settings.Seed = j.Size, j.Plain, j.Seed
	if err := cmp.Or(err, j.settings.Check()); err != nil || j.arrays != nil {
		return nil, err
	}
	if store.IsFolderName(j.Out) {
		j.Out = strings.TrimSuffix(j.Out, "/")
	}
	if j.toFolder, j.ledger = j.writesFolder(j.inputs), setup.Guard.LedgerFor(j.Out); j.toFolder {
		j.ledger = setup.Guard.Ledger(j.Out)
		// An output of ours that has become something of no known format is nobody's work.
		j.ledger.Disposable = func(name string) bool { return j.ledger.Has(name) && ckio.IsOfNoFormat(j.ledger.Path(name)) }
	}
	if task.Rank == 0 {
		err = j.list(setup.Guard)
	}
	return j.undeclared(), err
}

// undeclared is what shapes an output besides the settings of the Job itself.
func (j *Job) undeclared() map[string]any {
	command := map[bool]string{false: "denoise", true: "inpaint"}[j.settings.Inpaint]
	return map[string]any{"the command": command, "--dict": store.Hash(j.settings.Dictionary.Data), "--mask": j.mask}
}

// run is one rank's part in a Job.
type run struct {
	*Job
	*job.Rank
	files []*file
	// kept counts the tiles that earlier runs finished, and the others this rank's tiles and outputs.
	kept, restored, joined int64
}

// Work implements job.Job.
func (j *Job) Work(ctx context.Context, rank *job.Rank) error {
	j.settings.Stage = rank.Stage
	r := &run{Job: j, Rank: rank}
	if j.arrays != nil {
		return r.workInMemory(ctx)
	} else if rank.Reports() {
		defer r.ledger.Close(true)
	}
	if err := r.Settle(r.work(ctx)); err != nil {
		return err
	}
	if r.Stopped != nil {
		return r.pause()
	}
	if !r.Reports() {
		return nil
	}
	return r.summarise()
}

func (r *run) work(ctx context.Context) error {
	if err := r.shareListing(); err != nil {
		return err
	}
	if err := r.identify(ctx); err != nil {
		return err
	}
	if err := r.examine(ctx); err != nil {
		return err
	}
	mine := r.deal()
	r.announce()
	if err := r.restore(ctx, mine); err != nil {
		return err
	}
	// Once all ranks have come this far, the files that several of them shared have all their tiles.
	if err := r.agreeOnFailures(); err != nil {
		return err
	}
	for _, together := range []bool{true, false} {
		for _, f := range r.files {
			if r.joinsTogether(f) == together && (together || f.joiner == r.Task.Rank) && !f.finished && !f.failed.Load() {
				if err := r.passOver(ctx, f, r.join(ctx, f)); err != nil {
					return err
				}
			}
		}
	}
	return r.agreeOnFailures()
}

// passOver lets a folder's other files go on after an error that is this file's own.
func (r *run) passOver(ctx context.Context, f *file, err error) error {
	ended := context.Cause(ctx)
	if err != nil && !job.Failed(err) { // a file that is written meanwhile seems damaged
		f.locked.Lock()
		err = cmp.Or(f.source.Check(), ended, err)
		f.locked.Unlock()
	}
	if err == nil || ended != nil || !r.toFolder || job.Failed(err) {
		return err
	}
	if !f.failed.Swap(true) {
		r.Warnf("passed over %v", err)
	}
	return nil
}

func (r *run) agreeOnFailures() error {
	failed := make([]int64, len(r.files))
	for i, f := range r.files {
		failed[i] = int64(count(f.failed.Load()))
	}
	err := r.Group.SumIntegers(failed)
	for i, f := range r.files {
		f.failed.Store(failed[i] > 0)
	}
	return err
}

// pause says how a job that a signal stopped stands. It is collective.
func (r *run) pause() error {
	counts := []float64{float64(r.kept), float64(r.tiles()), float64(r.restored), float64(r.joined)}
	if err := cmp.Or(r.Group.Max(counts[:2]), r.Group.Sum(counts[2:])); err != nil {
		return err
	}
	switch kept, tiles, restored := int64(counts[0]), int64(counts[1]), int64(counts[2]); {
	case tiles == 1 && !r.toFolder: // there is nothing to keep
	case kept > 0 && restored == 0 && counts[3] == 0:
		r.Stopped = job.Failure(fmt.Errorf("%w before this resumed run finished anything, so running it again "+
			"could repeat this for ever; the work so far is intact: give the job more time", r.Stopped))
	default:
		r.Stopped = fmt.Errorf("%w: %w with %s done; run the same command to resume", r.Stopped, job.ErrPaused, words.Counted(kept+restored, "tile"))
	}
	return nil
}
