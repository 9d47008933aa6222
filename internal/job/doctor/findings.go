package doctor

import (
	"fmt"
	"slices"
	"strings"

	"example.com/cksvd/engine/setting"
	"example.com/cksvd/engine/words"
	"example.com/cksvd/slurm"
)

// A Finding is something that would slow a job down or, if it is a Fault, spoil it.
type Finding struct {
	Fault   bool   `json:"fault"`
	Ranks   []int  `json:"ranks,omitempty"` // nil if it is of the job as a whole
	Problem string `json:"problem"`
	Remedy  string `json:"remedy"`
}

const (
	fault, warning = true, false

	littleSpace  = 1 << 30
	littleMemory = 512 << 20
	// Gigabit Ethernet is slower than both, and a cluster's own network faster.
	slowLatency   = 500e-6
	slowBandwidth = 150e6
)

type findings []Finding

// add joins the ranks that have found the same. The remedy names settings as setting.Errorf does.
func (f *findings) add(isFault bool, problem, remedy string, ranks ...int) {
	if i := slices.IndexFunc(*f, func(old Finding) bool { return old.Problem == problem }); i >= 0 {
		(*f)[i].Ranks = append((*f)[i].Ranks, ranks...)
	} else {
		*f = append(*f, Finding{isFault, ranks, problem, setting.SpellText(remedy, setting.Name.Flag)})
	}
}

func (r Report) diagnose() []Finding {
	f := findings{}
	separate := r.Launcher == string(slurm.Peers)
	for _, rank := range r.Ranks {
		f.ofMachine(rank)
		f.ofFolders(rank, r.Ranks[0], separate)
	}
	f.ofCrowding(r.Ranks)
	f.ofDifferences(r.Ranks)
	if n := r.Network; n != nil && (n.Latency > slowLatency || n.Bandwidth < slowBandwidth) {
		remedy := "choose the fast network with <interface>, such as ib0, or start one rank a node with more threads"
		if separate {
			remedy = "ask cksvd-run plan how many rounds and bytes the job will take"
		}
		f.add(warning, "the ranks will spend much time waiting for the network", remedy)
	}
	return f
}

func (f *findings) ofMachine(r Rank) {
	if r.Wrong > 0 {
		f.add(fault, r.BLAS+" gives wrong products", "load a threaded build of OpenBLAS; if that fails too, report the node", r.Rank)
	}
	for _, advice := range r.Advice {
		problem, remedy, _ := strings.Cut(advice, ": ")
		f.add(warning, problem, remedy, r.Rank)
	}
	if r.Memory < littleMemory {
		f.add(warning, "a rank has only "+words.Bytes(r.Memory)+" of memory", "ask for more with --mem, or start fewer ranks on a node", r.Rank)
	}
}

func (f *findings) ofFolders(r, first Rank, separate bool) {
	switch folder := r.Folder; {
	case folder.Fault != "":
		f.add(fault, fmt.Sprintf("cannot write in %s (%s)", folder.Path, folder.Fault), "choose another <out>", r.Rank)
	case first.Folder.Fault != "" || separate && r.Rank > 0:
	case !folder.Shared:
		f.add(fault, folder.Path+" is not the folder that rank 0 sees", "put <out> and <checkpoint> on a shared file system, or put {rank} in them", r.Rank)
	case !folder.Locks:
		f.add(warning, "file locks do not hold in "+folder.Path, "nothing will stop two jobs with the same <out> or <checkpoint>, so give each its own", r.Rank)
	}
	if r.Folder.Fault == "" && r.Folder.Free < littleSpace {
		f.add(warning, "less than 1 GiB is free in "+r.Folder.Path, "make room, or choose another <out>", r.Rank)
	}
	const remedy = "if the shards are compressed, or the job outgrows <memory>, give <scratch> a folder on a local disk"
	switch scratch := r.Scratch; {
	case scratch.Fault != "":
		f.add(warning, fmt.Sprintf("cannot write in the scratch folder %s (%s)", scratch.Path, scratch.Fault), remedy, r.Rank)
	case scratch.InMemory:
		f.add(warning, "the scratch folder "+scratch.Path+" is in memory", remedy, r.Rank)
	case scratch.Free < littleSpace:
		f.add(warning, "less than 1 GiB is free in the scratch folder "+scratch.Path, remedy, r.Rank)
	}
}

// ofCrowding spreads each rank's threads over its CPUs, and finds the ranks whose CPUs then have too many.
func (f *findings) ofCrowding(ranks []Rank) {
	type cpu struct {
		host   string
		number int
	}
	load := map[cpu]float64{}
	for _, r := range ranks {
		for _, number := range r.CPUs {
			load[cpu{r.Host, number}] += float64(r.Threads) / float64(len(r.CPUs))
		}
	}
	for _, r := range ranks {
		if slices.ContainsFunc(r.CPUs, func(number int) bool { return load[cpu{r.Host, number}] > 1.25 }) {
			f.add(warning, "there are more threads than CPUs to run them", "start fewer ranks on a node, lower <threads>, or turn the launcher's binding off", r.Rank)
		}
	}
}

func (f *findings) ofDifferences(ranks []Rank) {
	var speeds []float64
	for _, r := range ranks {
		speeds = append(speeds, r.GFLOPS)
	}
	slices.Sort(speeds)
	first := ranks[0]
	for _, r := range ranks {
		if r.Commit != first.Commit {
			f.add(warning, "the program is of another commit than rank 0's", "install the same one on all nodes", r.Rank)
		}
		if r.BLAS != first.BLAS || r.Kernels != first.Kernels {
			f.add(warning, "the BLAS or the CPU is not rank 0's, so a rerun on other nodes may differ in the last bits", "ask for one kind of node, as with sbatch --constraint", r.Rank)
		}
		if r.GFLOPS < speeds[len(speeds)/2]/2 {
			f.add(warning, "this rank has less than half the usual speed, and the others will wait for it", "give all ranks as many CPUs, or leave its node out, as with sbatch --exclude", r.Rank)
		}
	}
}
