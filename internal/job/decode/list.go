package decode

import (
	"cmp"
	"fmt"
	"os"
	"slices"

	"example.com/cksvd/internal/job"
	ckio "example.com/cksvd/io"
	"example.com/cksvd/slurm"
)

// A listing is the files of codes that one rank reads.
type listing struct {
	paths []string
	own   bool     // the other ranks read others
	runs  []string // of this rank's own files, which must be those of the other ranks'
	// Rows are refused if something is lacking. Images that lie in the other files are not.
	lacking, warnings []error
}

// list takes {rank} for every file of a run where this rank sees them all, since an image may lie in several.
func (j *Job) list(task slurm.Task) (l listing, err error) {
	apart := task.Launcher == slurm.Peers
	// Ranks may have disks of their own, unless they are on one machine or write one file.
	scattered := apart || task.Launcher != slurm.None && task.Launcher != slurm.Local && (j.toFolder() || job.HasRank(j.Out))
	paired := job.HasRank(j.Out) && (j.toRows() || job.HasRank(j.Dict))
	l.own = apart
	var all, mine []string
	var unpaired error
	for _, pattern := range j.Codes {
		own, hasRank := ckio.ForRank(pattern, task.Rank)
		if mine = append(mine, own); !hasRank {
			all = append(all, own)
			continue
		}
		count, recorded := countFiles(pattern, task.Rank)
		if !recorded && scattered {
			count = max(count, task.Size)
		}
		for rank := range count {
			path, _ := ckio.ForRank(pattern, rank)
			if all = append(all, path); exists(path) {
				continue
			}
			if l.own = true; !scattered || count != task.Size {
				return l, fmt.Errorf("%s is missing from the files %s that encode wrote; restore it, or encode again", path, pattern)
			}
		}
		if l.own = l.own || paired && count == task.Size; count != task.Size {
			unpaired = fmt.Errorf("%s stands for %d files, so %d ranks cannot each decode their own", pattern, count, task.Size)
		} else if part := ckio.PartOf(own); part.Run != "" && part.Index != task.Rank {
			unpaired = fmt.Errorf("%s holds the codes of rank %d, not of rank %d", own, part.Index, task.Rank)
		} else {
			l.runs = append(l.runs, part.Run)
		}
	}
	if !l.own {
		l.runs = nil
		err = l.arrange(all, slices.ContainsFunc(j.Codes, job.HasRank))
		return l, err
	}
	if !scattered { // so that a stale file is refused by its name
		_, _, err = ckio.Arrange(all, ckio.PartOf)
	}
	l.paths = mine
	return l, cmp.Or(err, unpaired)
}

func exists(path string) bool {
	_, err := os.Stat(path)
	return err == nil
}

// countFiles goes by the record of the first file that is there. Without one it goes by the last, looking across gaps.
func countFiles(pattern string, own int) (count int, recorded bool) {
	const longestGap = 64
	for rank := 0; rank <= max(count+longestGap, own); rank++ {
		path, _ := ckio.ForRank(pattern, rank)
		if !exists(path) {
			continue
		}
		if count == 0 {
			if parts := ckio.PartOf(path).Parts; parts > 0 {
				return parts, true
			}
		}
		count = rank + 1
	}
	return max(count, 1), false
}

// arrange puts the files in order. One file of a run may be named by itself, as by the site that has it.
func (l *listing) arrange(paths []string, byPattern bool) error {
	arranged, sets, err := ckio.Arrange(paths, ckio.PartOf)
	for _, set := range sets {
		switch _, lack := set.Lack(); {
		case lack == nil:
		case len(set.Paths) == 1 && !byPattern:
			l.warnings = append(l.warnings, fmt.Errorf("%w, so this is only a part of the samples", lack))
		default:
			l.lacking = append(l.lacking, fmt.Errorf("%w; give them all, or one by itself", lack))
		}
	}
	l.paths = arranged
	return err
}
