package main

import (
	"syscall"
	"testing"
)

func TestEndlessRoundsOfConsensusHoldNobodyUp(t *testing.T) {
	const line = smallTrain + "--out model.h5 --iters 2 --consensus-iters 2147483648 --consensus "
	f := newFolder(t)
	for _, method := range []string{"plain", "chebyshev"} {
		f.mustRun(line + method) // one rank has nobody to agree with
		p := f.start(line + method + " --ranks 3")
		p.awaitLog(started)
		p.signal(syscall.SIGTERM)
		p.wait().expect(t, exitSignal+int(syscall.SIGTERM))
	}
}
