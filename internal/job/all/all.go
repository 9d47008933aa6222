// Package all lists every job that users run by its name. Both fronts take their commands from here.
package all

import (
	"example.com/cksvd/internal/job"
	"example.com/cksvd/internal/job/audit"
	"example.com/cksvd/internal/job/choose"
	"example.com/cksvd/internal/job/compare"
	"example.com/cksvd/internal/job/decode"
	"example.com/cksvd/internal/job/doctor"
	"example.com/cksvd/internal/job/inspect"
	"example.com/cksvd/internal/job/patches"
	"example.com/cksvd/internal/job/phase"
	"example.com/cksvd/internal/job/plan"
	"example.com/cksvd/internal/job/report"
	"example.com/cksvd/internal/job/restore"
	"example.com/cksvd/internal/job/synth"
)

// An Entry is one kind of job.
type Entry struct {
	Name string
	// New gives the job with all its settings zero. A front sets those that have a default.
	New func() job.Command
	// OnRanks is false of a job that always runs alone, whatever launcher started the process.
	OnRanks bool
	Help    string
}

// Jobs are in the order in which users see them.
var Jobs = []Entry{
	{"train", blank[job.Training], true, "Learn a dictionary from shards or images."},
	{"encode", blank[job.Encoding], true, "Compute the sparse codes of shards or images in a dictionary."},
	{"score", blank[job.Scoring], true, "Say how well dictionaries fit shards or images."},
	{"select", blank[choose.Job], true, "Find how many atoms, and how sparse a code, the samples bear out."},
	{"compare", blank[compare.Job], false, "Say which atoms recur in several models."},
	{"decode", blank[decode.Job], true, "Rebuild samples, or whole images, from their codes."},
	{"patches", blank[patches.Job], true, "Cut images, volumes or signals into shards of patches."},
	{"synth", blank[synth.Job], false, "Write shards drawn from a planted dictionary."},
	{"inspect", blank[inspect.Job], false, "Say what a shard, model or codes file holds."},
	{"denoise", blank[restore.Denoising], true, "Remove noise from images, stacks and volumes."},
	{"inpaint", blank[restore.Inpainting], true, "Fill the missing pixels of images, stacks and volumes."},
	{"report", blank[report.Job], false, "Write an HTML page about a model, or several side by side."},
	{"doctor", blank[doctor.Checkup], true, "Check the ranks, the network and the output folder before a long job."},
	{"plan", blank[plan.Job], false, "Estimate whether a run can work, and what it costs."},
	{"audit", blank[audit.Job], false, "Measure how far Cloud K-SVD strays from centralized K-SVD."},
	{"phase", blank[phase.Job], false, "Measure dictionary recovery against its theory."},
}

func blank[J any]() job.Command { return any(new(J)).(job.Command) }

// Named finds a job by its name.
func Named(name string) (Entry, bool) {
	for _, entry := range Jobs {
		if entry.Name == name {
			return entry, true
		}
	}
	return Entry{}, false
}
