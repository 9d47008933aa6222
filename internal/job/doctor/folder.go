package doctor

import (
	"crypto/rand"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"time"

	"golang.org/x/sys/unix"

	"example.com/cksvd/internal/job"
	ckio "example.com/cksvd/io"
	"example.com/cksvd/io/store"
)

// Space is a folder in which a rank will write.
type Space struct {
	Path     string `json:"path"`
	Free     int64  `json:"free_bytes"`
	InMemory bool   `json:"in_memory"`
	Fault    string `json:"fault,omitempty"` // why it cannot be written
}

// Folder is the output folder as one rank sees it.
type Folder struct {
	Space
	Shared bool `json:"shared"` // it sees rank 0's file
	Locks  bool `json:"locks"`  // it is kept out by rank 0's lock
}

// sharePatience is how long a network file system may take to show a new file.
const sharePatience = 2 * time.Second

func probeName(dir, token string) string { return filepath.Join(dir, ".cksvd-doctor-"+token) }

func spaceIn(dir string) Space {
	s := Space{Path: dir}
	var disk unix.Statfs_t
	if unix.Statfs(dir, &disk) == nil {
		s.Free, s.InMemory = int64(disk.Bavail)*disk.Bsize, disk.Type == unix.TMPFS_MAGIC
	}
	path := probeName(dir, rand.Text())
	defer os.Remove(path)
	if err := ckio.NewGuard().At(path).Write(func(w io.Writer) error {
		_, err := fmt.Fprintln(w, "safe to delete")
		return err
	}); err != nil {
		for errors.Unwrap(err) != nil { // the rest names the probe
			err = errors.Unwrap(err)
		}
		s.Fault = err.Error()
	}
	return s
}

// probeFolder has rank 0 make a file and lock it, and then all ranks look for it and try the lock.
func probeFolder(r *job.Rank, dir string) (Folder, error) {
	f, token := Folder{Space: spaceIn(dir)}, []byte(rand.Text())
	if r.Task.Rank == 0 {
		path := probeName(dir, string(token))
		if lock, err := store.Lock(path); err == nil {
			defer lock.Close()
		}
		defer os.Remove(path)
	}
	token, err := r.Group.Broadcast(0, token)
	if err != nil {
		return f, err
	}
	path := probeName(dir, filepath.Base(string(token)))
	if f.Shared = appears(path); f.Shared {
		lock, err := store.Lock(path)
		if f.Locks = errors.Is(err, store.ErrHeld); err == nil {
			lock.Close()
		}
	}
	return f, r.Barrier()
}

func appears(path string) bool {
	for deadline := time.Now().Add(sharePatience); time.Now().Before(deadline); time.Sleep(100 * time.Millisecond) {
		if _, err := os.Stat(path); err == nil {
			return true
		}
		_, _ = os.ReadDir(filepath.Dir(path)) // NFS remembers that a file was missing until its folder is listed
	}
	return false
}
