package drawn

import (
	"bufio"
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"testing"
)

// A worker is one Python process for all the jobs. It writes and reads their files, and is the way in through Python.
type worker struct {
	requests *json.Encoder
	answers  *json.Decoder
}

func startWorker(t *testing.T) *worker {
	t.Helper()
	cmd := exec.Command(cmp.Or(os.Getenv("PYTHON"), "/usr/bin/python3"), "-B", "testdata/worker.py")
	cmd.Env, cmd.Stderr = append(os.Environ(), "PYTHONPATH="+filepath.Join(*build, "python"), "OPENBLAS_NUM_THREADS=1"), os.Stderr
	in, errIn := cmd.StdinPipe()
	out, errOut := cmd.StdoutPipe()
	if err := errors.Join(errIn, errOut, cmd.Start()); err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() {
		if err := errors.Join(in.Close(), cmd.Wait()); err != nil {
			t.Error("the Python worker:", err)
		}
	})
	return &worker{json.NewEncoder(in), json.NewDecoder(bufio.NewReader(out))}
}

// call runs a function of worker.py. A ValueError from the package is a refusal.
func (w *worker) call(result any, function string, arguments ...any) error {
	answer := struct {
		Result           any
		Refused, Crashed string
	}{Result: result}
	if err := cmp.Or(w.requests.Encode(append([]any{function}, arguments...)), w.answers.Decode(&answer)); err != nil {
		return fmt.Errorf("Python died in %s: %w", function, err)
	}
	switch {
	case answer.Refused != "":
		return refusal(answer.Refused)
	case answer.Crashed != "":
		return errors.New(answer.Crashed)
	}
	return nil
}
