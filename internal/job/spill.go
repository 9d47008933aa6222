package job

import (
	"cmp"
	"os"
	"sync"

	"golang.org/x/sys/unix"

	"example.com/cksvd/engine"
	"example.com/cksvd/engine/words"
	ckio "example.com/cksvd/io"
)

// workingMemory hands out the arrays that grow with the data: from memory while
// the budget lasts, and then from mapped files. They last until the job ends.
type workingMemory struct {
	*Rank
	budget  int64
	scratch string

	mu      sync.Mutex
	used    int64
	spilled bool
}

// planMemory also states what the settings will need.
func (t *training) planMemory() *workingMemory {
	perSample := t.Settings.BytesPerSample(t.corpus.Dim())
	m := &workingMemory{Rank: t.Rank, budget: t.Memory, scratch: t.Data.Options.Scratch}
	if perSample == 0 {
		return m
	}
	// The other half is for the shard's pages and all that does not grow.
	m.budget = cmp.Or(m.budget, RankMemory(t.Task.LocalRanks)/2)
	need := ""
	if t.Settings.Batch == engine.All {
		need = ", so " + words.Bytes(perSample*t.trainedOn.Len()) + " on this rank"
	}
	t.Infof("working memory: %d bytes per sample%s; <memory> is %v", perSample, need, words.Bytes(m.budget))
	return m
}

func (m *workingMemory) allocate(size int64) ([]byte, error) {
	m.mu.Lock()
	defer m.mu.Unlock()
	if m.used+size <= m.budget {
		// Outside Go's heap, whose garbage may grow as large as all that is in use.
		memory, err := unix.Mmap(-1, 0, int(max(size, 1)), unix.PROT_READ|unix.PROT_WRITE, unix.MAP_PRIVATE|unix.MAP_ANONYMOUS)
		if err == nil {
			m.used += size
			m.releases = append(m.releases, func() { _ = unix.Munmap(memory) })
			return memory[:size], nil
		}
	}
	if !m.spilled {
		m.spilled = true
		m.Infof("working arrays above %v move to mapped scratch files under %s", words.Bytes(m.budget), cmp.Or(m.scratch, os.TempDir()))
	}
	memory, release, err := ckio.NewScratch(m.scratch, size)
	if err == nil {
		m.releases = append(m.releases, release)
	}
	return memory, err
}
