package drawn

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
)

func (t *trial) storePictures() error { return t.python.call(nil, "store_pictures", t.dir, t.Picture) }

// tryPictures runs the commands on one thread and in the layout. testdata/pictures.py judges what they wrote.
func (t *trial) tryPictures() error {
	p := t.Picture
	sides := strings.ReplaceAll(strings.Trim(fmt.Sprint(p.Size), "[]"), " ", ",")
	if len(p.Size) == 1 {
		sides += ","
	}
	read := []string{"in/pictures", "--axes=" + p.Axes, "--size=" + sides}
	layout := flagsOf([]setting{{"ranks", "", t.Layout.Ranks}, {"threads", "", t.Layout.Threads}})
	name, settings := "inpaint", []setting{{"plain", "plain", p.Plain}, {"seed", "seed", p.Seed}}
	switch {
	case p.Holes == "mask":
		settings = append(settings, setting{"mask", "", "in/mask.npy"})
	case p.Holes == "" && p.Sigma:
		name, settings = "denoise", append(settings, setting{"sigma", "sigma", 0.1 * p.Scale})
	case p.Holes == "" && p.Seed%3 == 2 && p.Axes != "X": // it has stuck pixels, but too few pixels to judge them by
		name, settings = "denoise", append(settings, setting{"hot", "hot", "fill"})
	case p.Holes == "":
		name = "denoise"
	}
	t.tally[name]++
	restore := slices.Concat([]string{name}, read, flagsOf(settings))
	cut := slices.Concat([]string{"patches", "--out=patches", "--ordered", "--keep-mean", "--keep-missing", fmt.Sprint("--stride=", p.Stride)}, read, layout)
	if strings.HasSuffix(p.Axes, "C") {
		cut = append(cut, "--color")
	}
	for _, args := range [][]string{append(slices.Clip(restore), "--out=plain/", "--threads=1"), slices.Concat(restore, layout, []string{"--out=layout/"}), cut} {
		if _, err := t.command(args...); err != nil {
			return err
		}
	}
	parameters := parametersOf(append(settings, setting{"", "n_jobs", t.Layout.Threads}))
	return cmp.Or(t.python.call(nil, "check_restored", t.dir, p, parameters), t.python.call(nil, "check_cutting", t.dir, p, t.Layout.Threads))
}
