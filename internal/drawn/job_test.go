package drawn

import (
	"encoding/json"
	"maps"
	"slices"
	"strings"

	"pgregory.net/rapid"
)

// A job says all that a trial does. The zero of a field is its plainest choice, to which a failure shrinks.
type job struct {
	Samples  samples   `json:",omitzero"`
	Storage  storage   `json:",omitzero"`
	Coding   coding    `json:",omitzero"`
	Training *training `json:",omitzero"` // without it, the planted atoms are given as a file
	Layout   layout
	Mishap   string   `json:",omitzero"` // a key of mishaps
	Picture  *picture `json:",omitzero"` // with it, the job is that alone, in the layout's ranks and threads
}

type samples struct {
	Seed             uint64
	Rows, Dim, Atoms int
	Scale            float64
	Offset           float64 `json:",omitzero"` // added to every cell, before Scale
	Wild             float64 `json:",omitzero"` // one cell, before Scale
	Units            float64 `json:",omitzero"` // a factor of the last feature alone
	Holes            float64 `json:",omitzero"` // the share of missing cells
	Exact            bool    `json:",omitzero"` // without noise
	ZeroRows         bool    `json:",omitzero"`
	Duplicates       bool    `json:",omitzero"`
	Sorted           bool    `json:",omitzero"`
}

type storage struct {
	Form    string // a key of FORMS in worker.py, or with Patches the images' extension
	Type    string // NumPy's
	Files   int
	Naming  string   `json:",omitzero"` // a list of files, or "folder", "glob" or "rank"
	Patches *patches `json:",omitzero"` // the samples are the pixels of images, and are cut up
}

type patches struct {
	Size, Stride int
	KeepMean     bool   `json:",omitzero"`
	Count        int    `json:",omitzero"` // that train draws from the images
	Pool         string `json:",omitzero"`
	Grid         [2]int `json:",omitzero"`
}

type coding struct {
	Coder, Precision string
	Sparsity         int     `json:",omitzero"`
	MeanSparsity     float64 `json:",omitzero"`
	Lambda, MaxError float64 `json:",omitzero"` // drawn as shares of a typical sample's norm
	Lambda2          float64 `json:",omitzero"`
	Solver, Missing  string  `json:",omitzero"`
	Positive, Center bool    `json:",omitzero"`
}

type training struct {
	Preset                                   string
	Iters                                    int
	Init                                     string `json:",omitzero"`
	PositiveAtoms, CenterFeatures, Normalize bool   `json:",omitzero"`
}

type layout struct {
	Ranks, Threads, DecodeRanks int
	Topology, Compression       string `json:",omitzero"`
	RankFiles                   bool   `json:",omitzero"` // {rank} in the codes' name
	PauseAt                     int    `json:",omitzero"` // a signal follows this many files in the checkpoint
	Edit                        bool   `json:",omitzero"` // a resume is first tried on samples with another cell
	ResumeRanks                 int    `json:",omitzero"`
	DecodeTo                    string // an extension
}

// A picture is restored, and cut into patches.
type picture struct {
	Seed         uint64
	Axes         string // as --axes names them
	Shape, Size  []int
	Stride       int
	Type         string // NumPy's
	Files        int
	Scale        float64
	Holes        string `json:",omitzero"` // "mask" or "nan" for inpaint
	Sigma, Plain bool   `json:",omitzero"` // denoise is told the first
}

func (j job) String() string {
	var text strings.Builder
	encoder := json.NewEncoder(&text)
	encoder.SetEscapeHTML(false)
	_ = encoder.Encode(j) // it has only plain fields
	return strings.TrimSpace(text.String())
}

// pick chooses evenly, where rapid's own generators favour the first choices. It still shrinks to those.
func pick[T any](t *rapid.T, choices ...T) T {
	const bits = 6
	n := 0
	for range bits {
		if n *= 2; rapid.Bool().Draw(t, "") {
			n++
		}
	}
	return choices[n*len(choices)>>bits]
}

// rarely is zero three times in four.
func rarely[T any](t *rapid.T, choices ...T) (zero T) {
	if choice := pick(t, choices...); pick(t, false, false, false, true) {
		return choice
	}
	return zero
}

var jobs = rapid.Custom(func(t *rapid.T) job {
	if rarely(t, false, false, true) {
		return job{Picture: drawPicture(t), Layout: layout{Ranks: pick(t, 1, 2, 3), Threads: pick(t, 1, 2, 3)}}
	}
	j := job{Samples: drawSamples(t), Layout: drawLayout(t)}
	j.Storage = drawStorage(t, j.Layout.Ranks)
	j.Coding = drawCoding(t, j.Samples.Holes > 0)
	if pick(t, false, true, true) {
		j.Training = drawTraining(t)
	}
	if mishap := pick(t, slices.Sorted(maps.Keys(mishaps))...); pick(t, false, false, true) {
		j.Mishap = mishap
	}
	if j.Coding.Coder == "lasso" && j.Coding.Solver != "homotopy" && j.Coding.MaxError == 0 && j.Training == nil && pick(t, false, true) {
		// So many atoms are swept by default, in several products.
		j.Samples.Atoms, j.Samples.Rows = 8200, min(j.Samples.Rows, 40)
	}
	if j.Coding.Coder == "shortlist" && j.Storage.Patches == nil && j.Mishap != "select" && j.Mishap != "compare" && j.Samples.Seed%4 == 3 {
		// So many atoms fill several chunks of a screen. The last are too many for a gradient to be added sample by sample.
		j.Samples.Atoms, j.Samples.Rows = 700, min(j.Samples.Rows, 90)
		if j.Training != nil && j.Training.Preset == "fast" && j.Samples.Rows <= 40 && j.Coding.Sparsity > 0 && j.Samples.Seed%8 == 7 {
			j.Samples.Atoms, j.Samples.Dim = 1100, 960
		}
	}
	if j.Storage.Patches != nil { // an image has several patches to a row
		j.Samples.Rows = min(max(j.Samples.Rows, 4*j.Storage.Files), 60)
	}
	if j.Layout.RankFiles || j.Storage.Naming == "rank" {
		j.Layout.ResumeRanks = 0
	}
	return j
})

func drawSamples(t *rapid.T) samples {
	return samples{
		Seed: rapid.Uint64Range(0, 1<<16).Draw(t, "seed"),
		// A thread takes 256 rows at a time.
		Rows: pick(t, 2, 17, 40, 40, 90, 90, 257, 800), Dim: pick(t, 4, 5, 8, 9, 17), Atoms: pick(t, 3, 6, 8, 13, 19),
		Scale:  pick(t, 1, 1, 1, 1, 1e-3, 255, 1e-15, 1e15),
		Offset: rarely(t, 3, -100, 1e4, 1e7), Wild: rarely(t, 1e3, -1e6, 1e12), Holes: rarely(t, 0.02, 0.2),
		Units: rarely(t, 0, 1e3, 1e7), Exact: rarely(t, false, true), ZeroRows: rarely(t, true), Duplicates: rarely(t, true), Sorted: rarely(t, true),
	}
}

func drawStorage(t *rapid.T, ranks int) storage {
	s := storage{
		Form: pick(t, "npy", "fortran", "h5", "gzip", "lzf", "transposed", "cube", "named", "packed", "virtual", "write_shards",
			"zarr", "zarr_columns", "nifti", "safetensors", "npz"),
		Type: pick(t, "f8", "f8", "f8", "f4", "f4", ">f8", ">f4", "f2", "i2", ">i4", "u1"), Files: pick(t, 1, 2, 3, 5),
		Naming: pick(t, "", "folder", "glob", "rank"),
	}
	if s.Patches = rarely(t, nil, &patches{}, &patches{}); s.Patches != nil {
		s.Patches = &patches{Size: pick(t, 2, 3), Stride: pick(t, 2, 1, 3), KeepMean: pick(t, false, true)}
		s.Patches.Count, s.Patches.Pool, s.Patches.Grid = pick(t, 0, 11), pick(t, "", "max", "mean", "mean"), [2]int{pick(t, 1, 2, 3), pick(t, 1, 2)}
		image := pick(t, [2]string{"npy", "f4"}, [2]string{"npy", "f8"}, [2]string{"tif", "f4"}, [2]string{"tif", "u2"}, [2]string{"png", "u1"},
			[2]string{"zarr", "f4"}, [2]string{"nii", "f8"})
		s.Form, s.Type, s.Naming = image[0], image[1], "folder"
	}
	if s.Naming == "rank" {
		s.Files = ranks
	}
	return s
}

func drawCoding(t *rapid.T, holes bool) coding {
	c := coding{
		Coder: pick(t, "omp", "ormp", "omp", "ormp", "shortlist", "shortlist", "lasso", "lars"), Precision: pick(t, "f64", "f32"),
		Positive: rarely(t, true), Center: pick(t, false, false, true), MaxError: rarely(t, 0.3, 0.05),
		Missing: rarely(t, "skip", "mask"),
	}
	if holes {
		c.Missing = pick(t, "mask", "mask", "mask", "mask", "skip", "skip", "skip", "")
	}
	switch c.Coder {
	case "lasso":
		c.Lambda, c.Lambda2, c.Solver = pick(t, 0.2, 0.03), rarely(t, 0.01, 0.5), pick(t, "", "", "sweeps", "homotopy")
	case "lars":
		c.Sparsity = pick(t, 1, 2, 3)
	default:
		c.Sparsity, c.MeanSparsity = pick(t, 1, 2, 3), rarely(t, 1, 0.4)
		if (c.MeanSparsity > 0 || c.MaxError > 0) && pick(t, false, true) {
			c.Sparsity, c.MeanSparsity = 0, 2*c.MeanSparsity
		}
	}
	return c
}

func drawTraining(t *rapid.T) *training {
	return &training{
		Preset: pick(t, "fast", "fast", "fast", "fast", "ksvd", "paper"), Iters: pick(t, 1, 4, 9), Init: rarely(t, "random", "data"),
		PositiveAtoms: rarely(t, false, true), CenterFeatures: pick(t, false, false, true), Normalize: rarely(t, true),
	}
}

func drawLayout(t *rapid.T) layout {
	l := layout{
		Ranks: pick(t, 1, 1, 1, 2, 2, 3), Threads: pick(t, 1, 2, 3), DecodeRanks: max(1, rarely(t, 1, 2, 2, 4)),
		Topology: rarely(t, "line", "star"), Compression: rarely(t, "gzip"), RankFiles: pick(t, false, false, true),
		PauseAt: rarely(t, 1, 2, 3, 5), DecodeTo: pick(t, ".npy", ".h5"),
	}
	if l.PauseAt > 0 {
		l.ResumeRanks = pick(t, 0, 0, 1, 2)
		l.Edit = rarely(t, true)
	}
	return l
}

func drawPicture(t *rapid.T) *picture {
	rows, columns, side := pick(t, 24, 33), pick(t, 20, 29), pick(t, 4, 5)
	p := pick(t,
		picture{Axes: "YX", Shape: []int{rows, columns}, Size: []int{side, side}},
		picture{Axes: "YX", Shape: []int{rows, columns}, Size: []int{3, side + 2}},
		picture{Axes: "YXC", Shape: []int{rows, columns, pick(t, 2, 3)}, Size: []int{side, side}},
		picture{Axes: "ZYX", Shape: []int{2, rows, columns}, Size: []int{side, side}},
		picture{Axes: "ZYX", Shape: []int{6, 14, 13}, Size: []int{2, 3, 3}},
		picture{Axes: "X", Shape: []int{rows * columns}, Size: []int{4 * side}},
	)
	p.Seed, p.Stride, p.Files = rapid.Uint64Range(0, 1<<16).Draw(t, "seed"), pick(t, 1, 2), pick(t, 1, 2)
	p.Type, p.Scale = pick(t, "f8", "f4", ">f4"), pick(t, 1, 255, 1e-6, 1e9)
	p.Holes, p.Sigma, p.Plain = pick(t, "", "", "mask", "nan"), pick(t, false, true), rarely(t, true)
	return &p
}
