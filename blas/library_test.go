package blas

import (
	"os"
	"os/exec"
	"regexp"
	"runtime"
	"strings"
	"testing"
)

// .ci/libraries says in this variable which library it has chosen.
func TestLibraryIsNamed(t *testing.T) {
	if name := Library(); !regexp.MustCompile(`^(\w+ \d+\.\d+\S* \(.+\)|MKL|FlexiBLAS.*)$`).MatchString(name) || !strings.Contains(name, os.Getenv("CKSVD_TEST_BLAS")) {
		t.Errorf("got %q", name)
	}
}

func TestOpenBLASBuildsLimitTheirCallers(t *testing.T) {
	for config, want := range map[string]int{
		"OpenBLAS 0.3.21 Zen MAX_THREADS=64":              127,
		"OpenBLAS 0.3.21 USE_OPENMP Zen MAX_THREADS=8":    49,
		"OpenBLAS 0.3.21 Zen SINGLE_THREADED":             1,
		"OpenBLAS 0.3.28 USE_LOCKING Zen SINGLE_THREADED": 49,
	} {
		if got := openBLAS(config, "Zen", 1); got.callers != want {
			t.Errorf("%s: %d callers, want %d", config, got.callers, want)
		}
	}
}

// inFreshProcess reports whether this is a process that runs the test alone. If not, it starts one.
func inFreshProcess(t *testing.T, environment ...string) bool {
	if os.Getenv("CKSVD_TEST_ALONE") != "" {
		return true
	}
	cmd := exec.Command(os.Args[0], "-test.run=^"+t.Name()+"$")
	cmd.Env = append(append(os.Environ(), "CKSVD_TEST_ALONE=1"), environment...)
	if output, err := cmd.CombinedOutput(); err != nil {
		t.Errorf("%v: %s", err, output)
	}
	return false
}

func TestProductsAloneLowerTheThreads(t *testing.T) {
	if !inFreshProcess(t, "OPENBLAS_NUM_THREADS=2", "BLIS_NUM_THREADS=2", "OMP_NUM_THREADS=2") {
		return
	}
	host := loaded.process.get.call(0)
	if loaded.process.get.exists() && runtime.NumCPU() > 1 && host != 2 {
		t.Fatalf("loading the package left %d threads", host)
	}
	if Correlate([]float64{0}, []float64{1}, []float64{1}, 1); loaded.process.get.call(0) > 1 {
		t.Error("a product ran on the library's threads")
	}
	runtime.LockOSThread()
	own := loaded.thread.get.call(0)
	threads := enter()
	inside := loaded.thread.get.call(0)
	leave(threads)
	if after := loaded.thread.get.call(0); inside > 1 || after != own {
		t.Errorf("this thread had %d threads, %d during a product and %d after it", own, inside, after)
	}
}
