package main

import (
	"cmp"
	"os"
	"sync"

	"golang.org/x/sys/unix"

	"example.com/cksvd/engine"
	ckio "example.com/cksvd/io"
)

// workingMemory hands out the arrays that grow with the data: from memory while
// the budget lasts, and then from mapped files. They last until the process ends.
type workingMemory struct {
	budget  byteSize
	scratch string

	mu      sync.Mutex
	used    byteSize
	spilled bool
}

// planMemory also states what the settings will need.
func (t *training) planMemory() *workingMemory {
	perSample := t.settings.BytesPerSample(t.corpus.Dim())
	m := &workingMemory{budget: t.flags.Memory, scratch: t.flags.Scratch}
	if perSample == 0 {
		return m
	}
	// The other half is for the shard's pages and all that does not grow.
	m.budget = cmp.Or(m.budget, rankMemory(t.task.LocalRanks)/2)
	need := ""
	if t.settings.Batch == engine.All {
		need = ", so " + byteSize(perSample*t.corpus.Len()).String() + " on this rank"
	}
	infof("working memory: %d bytes per sample%s; --memory is %v", perSample, need, m.budget)
	return m
}

func (m *workingMemory) allocate(size int64) ([]byte, error) {
	m.mu.Lock()
	defer m.mu.Unlock()
	if m.used+byteSize(size) <= m.budget {
		// Outside Go's heap, whose garbage may grow as large as all that is in use.
		memory, err := unix.Mmap(-1, 0, int(max(size, 1)), unix.PROT_READ|unix.PROT_WRITE, unix.MAP_PRIVATE|unix.MAP_ANONYMOUS)
		if err == nil {
			m.used += byteSize(size)
			return memory[:size], nil
		}
	}
	if !m.spilled {
		m.spilled = true
		infof("working arrays above %v move to mapped scratch files under %s", m.budget, cmp.Or(m.scratch, os.TempDir()))
	}
	memory, _, err := ckio.NewScratch(m.scratch, size)
	return memory, err
}
