package main

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"sync/atomic"
	"testing"
)

const islandCount = 4

// islands are sites that share nothing: each has its own folder, and a network
// namespace with a cable to each neighbour and no other route.
type islands struct {
	folder
	prefix string
}

var islandGroups atomic.Int64

// newIslands gives the sites unequal parts of y.h5, and site 2 none.
func newIslands(t *testing.T, topology string) islands {
	require(t, "root", "ip")
	s := islands{newFolder(t), fmt.Sprintf("cksvd-%d-%d-", os.Getpid(), islandGroups.Add(1))}
	Y, bounds := s.array("y.h5", ""), []int{0, 50, 400, 400, 600}
	peers := ""
	for site := range islandCount {
		peers += s.address(site) + ":7000\n"
	}
	for site := range islandCount {
		s.ip("netns add %s", s.namespace(site))
		t.Cleanup(func() { s.ip("netns delete %s", s.namespace(site)) })
		home := s.home(site)
		s.check(os.Mkdir(home.dir, 0o700))
		home.writeShard(fmt.Sprintf("part-%d.h5", site), 12, Y[12*bounds[site]:12*bounds[site+1]])
		home.writeText("peers", peers)
		home.writeText("secret", siteSecret)
	}
	for site := 1; site < islandCount; site++ {
		s.cable(site-1, site)
	}
	if topology == "ring" {
		s.cable(islandCount-1, 0)
	}
	return s
}

func (s islands) namespace(site int) string { return fmt.Sprint(s.prefix, site) }
func (s islands) address(site int) string   { return fmt.Sprint("10.77.0.", site+1) }
func (s islands) home(site int) folder {
	return folder{s.t, filepath.Join(s.dir, fmt.Sprint("site", site))}
}

func (s islands) ip(format string, args ...any) {
	s.t.Helper()
	line := fmt.Sprintf(format, args...)
	if output, err := exec.Command("ip", strings.Fields(line)...).CombinedOutput(); err != nil {
		s.t.Fatalf("ip %s: %v: %s", line, err, output)
	}
}

func (s islands) cable(i, j int) {
	s.ip("-n %s link add to%d type veth peer name to%d netns %s", s.namespace(i), j, i, s.namespace(j))
	for here, there := range map[int]int{i: j, j: i} {
		s.ip("-n %s address add %s peer %s dev to%d", s.namespace(here), s.address(here), s.address(there), there)
		s.ip("-n %s link set to%d up", s.namespace(here), there)
	}
}

// startAll starts the sites in an order that has both dialers and listeners come first.
func (s islands) startAll(line string) []*process {
	sites := make([]*process, islandCount)
	for _, site := range []int{3, 1, 0, 2} {
		command := fmt.Sprintf("%s --rank %d --peers peers --secret-file secret", line, site)
		sites[site] = s.home(site).startOther("ip", append([]string{"netns", "exec", s.namespace(site), program}, strings.Fields(command)...)...)
	}
	return sites
}

const fiveExactIterations = " --atoms 16 --sparsity 3 --precision f64 --iters 5 --share-samples on"

func TestSitesThatReachOnlyTheirNeighbours(t *testing.T) {
	for _, topology := range []string{"line", "ring"} {
		t.Run(topology, func(t *testing.T) {
			s := newIslands(t, topology)
			for _, site := range s.startAll("train part-{rank}.h5 --out model-{rank}.h5 --topology " + topology + fiveExactIterations) {
				site.wait().expect(t, 0)
			}
			s.mustRun("train y.h5 --out alone.h5" + fiveExactIterations)
			for site := range islandCount {
				got := s.home(site).model(fmt.Sprintf("model-%d.h5", site))
				s.expectClose(fmt.Sprint("site ", site), got.D, s.model("alone.h5").D, 1e-8)
			}
		})
	}
}

func TestTopologyNeedsItsLinks(t *testing.T) {
	s := newIslands(t, "line")
	for _, site := range s.startAll("train part-{rank}.h5 --out model.h5 --topology ring --start-timeout 3s" + fiveExactIterations) {
		site.wait().expect(t, exitFailed, "did not join")
	}
}

func TestPulledCableEndsEverySite(t *testing.T) {
	s := newIslands(t, "line")
	sites := s.startAll("train part-{rank}.h5 --out model.h5 --topology line --atoms 16 --sparsity 3 --max-time 1h --peer-timeout 3s --start-timeout 1m")
	for _, site := range sites {
		site.awaitLog("preset")
	}
	s.ip("-n %s link set to2 down", s.namespace(1))
	// Each half names the first site of the other.
	for site, lost := range []int{2, 2, 1, 1} {
		sites[site].wait().expect(t, exitFailed, fmt.Sprintf("lost rank %d on %s", lost, s.address(lost)), "link")
	}
}

// Here the machine's own name stands for loopback, and every node has several interfaces.
func TestTasksOnSeveralNodesFindEachOther(t *testing.T) {
	s := newIslands(t, "ring")
	s.cable(0, 2)
	s.cable(1, 3)
	var tasks []*process
	for site := range islandCount {
		line := fmt.Sprintf("netns exec %s env -i SLURM_JOB_ID=1 SLURM_STEP_ID=0 SLURM_STEP_NUM_TASKS=%d SLURM_PROCID=%d %s train y.h5 --out model.h5",
			s.namespace(site), islandCount, site, program)
		tasks = append(tasks, s.startOther("ip", strings.Fields(line+fiveExactIterations)...))
	}
	for _, task := range tasks {
		task.wait().expect(t, 0)
	}
	tasks[0].wait().expect(t, 0, "4 ranks")
}

func TestSixtyFourProcessesAgreeWithOne(t *testing.T) {
	f := newFolder(t)
	f.mustRun("train y.h5 --out alone.h5" + fiveExactIterations)
	f.mustRun("train y.h5 --out together.h5 --ranks 64"+fiveExactIterations, "64 ranks")
	f.expectClose("atoms", f.model("together.h5").D, f.model("alone.h5").D, 1e-8)
}
