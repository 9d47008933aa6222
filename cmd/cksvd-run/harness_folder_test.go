package main

import (
	"fmt"
	"math"
	"math/rand/v2"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"syscall"
	"testing"

	ckio "example.com/cksvd/io"
	"example.com/cksvd/io/array/arraytest"
)

// folder is a test's working directory. Command lines run in it, split at spaces.
type folder struct {
	t   *testing.T
	dir string
}

// newFolder makes the test a parallel one. The folder holds golden/, the
// reference's four shards, start and answers, and y.h5, 600 samples of dim 12.
func newFolder(t *testing.T) folder {
	t.Helper()
	t.Parallel()
	f := folder{t, t.TempDir()}
	f.check(os.CopyFS(f.path("golden"), os.DirFS("../../engine/testdata/golden")))
	f.writeShard("y.h5", 12, gaussian(600*12, 1))
	return f
}

func gaussian(n int, seed uint64) []float64 {
	random := rand.New(rand.NewPCG(seed, 0))
	values := make([]float64, n)
	for i := range values {
		values[i] = random.NormFloat64()
	}
	return values
}

func (f folder) check(err error) {
	f.t.Helper()
	if err != nil {
		f.t.Fatal(err)
	}
}

func (f folder) path(name string) string { return filepath.Join(f.dir, name) }

func (f folder) glob(pattern string) []string {
	paths, err := filepath.Glob(f.path(pattern))
	f.check(err)
	return paths
}

func (f folder) writeText(name, text string) {
	f.check(os.WriteFile(f.path(name), []byte(text), 0o600))
}

func (f folder) writeShard(name string, dim int, values []float64) {
	f.t.Helper()
	f.check(arraytest.Write(f.path(name), []int{len(values) / dim, dim}, values))
}

func (f folder) array(name, dataset string) []float64 {
	f.t.Helper()
	_, values, err := arraytest.Read(f.path(name), dataset)
	f.check(err)
	return values
}

func (f folder) model(name string) *ckio.Model {
	f.t.Helper()
	model, err := ckio.ReadModel(f.path(name))
	f.check(err)
	return model
}

// startOther starts any program.
func (f folder) startOther(name string, args ...string) *process {
	f.t.Helper()
	cmd := exec.Command(name, args...)
	cmd.Dir = f.dir
	return startCommand(f.t, cmd)
}

func (f folder) start(line string) *process {
	f.t.Helper()
	return f.startOther(program, strings.Fields(line)...)
}

func (f folder) run(line string) result {
	f.t.Helper()
	return f.start(line).wait()
}

func (f folder) mustRun(line string, words ...string) result {
	f.t.Helper()
	return f.run(line).expect(f.t, 0, words...)
}

func (f folder) mustRefuse(line string, words ...string) {
	f.t.Helper()
	f.run(line).expectError(f.t, exitInput, words...)
}

// expectClose fails unless got is within tolerance of want in every place.
func (f folder) expectClose(what string, got, want []float64, tolerance float64) {
	f.t.Helper()
	if len(got) != len(want) || len(want) == 0 {
		f.t.Fatalf("%s: %d values, want %d", what, len(got), len(want))
	}
	for i := range want {
		if !(math.Abs(got[i]-want[i]) <= tolerance) {
			f.t.Fatalf("%s: value %d is %v, want %v", what, i, got[i], want[i])
		}
	}
}

// expectSameBits compares two models' atoms, and all of their histories that no clock decides.
func (f folder) expectSameBits(name, reference string) {
	f.t.Helper()
	got, want := f.model(name), f.model(reference)
	same := func(a, b []float64) bool {
		return slices.EqualFunc(a, b, func(x, y float64) bool { return math.Float64bits(x) == math.Float64bits(y) })
	}
	if !same(got.D, want.D) || !same(got.History.RMSE, want.History.RMSE) || !same(got.History.HoldoutRMSE, want.History.HoldoutRMSE) ||
		!slices.Equal(got.History.Samples, want.History.Samples) || got.StopReason != want.StopReason {
		f.t.Fatalf("%s differs from %s: errors %v, want %v", name, reference, got.History.RMSE, want.History.RMSE)
	}
}

const siteSecret = "a secret that only these sites hold"

// sites writes the files for --peers, and returns the sites' addresses. They share a
// loopback address of their own, so that no other test's connection can take their ports.
func (f folder) sites(n int) (addresses []string) {
	f.t.Helper()
	host := fmt.Sprintf("127.%d.%d.%d", 1+rand.IntN(250), rand.IntN(250), 1+rand.IntN(250))
	for range n {
		listener, err := net.Listen("tcp", host+":0")
		f.check(err)
		defer listener.Close()
		addresses = append(addresses, listener.Addr().String())
	}
	f.writeText("peers", strings.Join(addresses, "\n"))
	f.writeText("secret", siteSecret)
	return addresses
}

func (f folder) startSite(rank int, line string) *process {
	f.t.Helper()
	return f.start(fmt.Sprintf("%s --rank %d --peers peers --secret-file secret", line, rank))
}

// startSites runs one command line on n separate sites.
func (f folder) startSites(n int, line string) (sites []*process) {
	f.t.Helper()
	f.sites(n)
	for rank := range n {
		sites = append(sites, f.startSite(rank, line))
	}
	return sites
}

// children returns the process ids of the ranks that p has started so far, by rank.
func (p *process) children() map[int]int {
	pids := map[int]int{}
	lists, _ := filepath.Glob(fmt.Sprintf("/proc/%d/task/*/children", p.cmd.Process.Pid))
	for _, list := range lists {
		text, _ := os.ReadFile(list) // a thread or a child may end at any time
		for field := range strings.FieldsSeq(string(text)) {
			environment, _ := os.ReadFile("/proc/" + field + "/environ")
			for variable := range strings.SplitSeq(string(environment), "\x00") {
				if text, ok := strings.CutPrefix(variable, "CKSVD_LOCAL_RANK="); ok {
					rank, _ := strconv.Atoi(text)
					pids[rank], _ = strconv.Atoi(field)
				}
			}
		}
	}
	return pids
}

func (p *process) signalRank(rank int, sig syscall.Signal) {
	p.t.Helper()
	pid, ok := p.children()[rank]
	if !ok {
		p.t.Fatalf("rank %d is not running:\n%s", rank, p.stderr.String())
	}
	if err := syscall.Kill(pid, sig); err != nil {
		p.t.Fatal(err)
	}
}
