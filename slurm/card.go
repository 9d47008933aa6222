package slurm

import (
	"crypto/sha256"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
)

// card is what rank 0 leaves in the shared folder for the other ranks.
type card struct {
	Addresses []string
	Secret    string
}

// jobVariables tell jobs apart, and are the same on all ranks of one. Open MPI's
// namespace has only 16 bits that vary; the next is its random key for the job.
var jobVariables = []string{
	"PMIX_NAMESPACE", "OMPI_MCA_orte_precondition_transports", "FLUX_JOB_ID", "PALS_APID",
	"SLURM_JOB_ID", "SLURM_RESTART_COUNT", "PBS_JOBID", "LSB_JOBID",
}

// cardName differs between jobs, their steps and their restarts, so that jobs
// can share a folder. MPICH's launcher gives no name to a job, so its output does.
func (t Task) cardName(output string) string {
	if t.Launcher != Srun {
		names := jobVariables[:2] // the others need not reach the ranks that mpirun starts by ssh
		id := sha256.New()
		if t.Launcher != Mpirun {
			names = jobVariables
			absolute, _ := filepath.Abs(output)
			fmt.Fprintln(id, absolute, t.Size)
		}
		for _, name := range names {
			fmt.Fprintln(id, os.Getenv(name))
		}
		return fmt.Sprintf(".cksvd-rendezvous-mpirun-%x", id.Sum(nil)[:8])
	}
	cluster := sha256.Sum256([]byte(os.Getenv("SLURM_CLUSTER_NAME")))
	return fmt.Sprintf(".cksvd-rendezvous-%d.%d.%d-%x", number("SLURM_JOB_ID"), number("SLURM_STEP_ID"), number("SLURM_RESTART_COUNT"), cluster[:4])
}

// publish makes the card appear whole, and for its owner only.
func (c card) publish(path string) error {
	file, err := os.CreateTemp(filepath.Dir(path), filepath.Base(path)+".*")
	if err != nil {
		return err
	}
	defer os.Remove(file.Name())
	if err := errors.Join(json.NewEncoder(file).Encode(c), file.Close()); err != nil {
		return err
	}
	return os.Rename(file.Name(), path)
}

func readCard(path string) (card, error) {
	file, err := os.Open(path)
	if errors.Is(err, fs.ErrNotExist) {
		// NFS remembers for up to a minute that a file was missing, unless its folder is listed.
		if folder, err := os.Open(filepath.Dir(path)); err == nil {
			_, _ = folder.Readdirnames(1)
			folder.Close()
		}
		return card{}, fs.ErrNotExist
	}
	if err != nil {
		return card{}, err
	}
	defer file.Close()
	// A card that we may read and others may not is our own, however NFS maps its owner.
	if info, err := file.Stat(); err != nil || info.Mode()&0o077 != 0 {
		return card{}, errors.New("other users may read or write it")
	}
	var c card
	if err := json.NewDecoder(io.LimitReader(file, 1<<16)).Decode(&c); err != nil || len(c.Addresses) == 0 || c.Secret == "" {
		return card{}, errors.New("it is damaged")
	}
	return c, nil
}
