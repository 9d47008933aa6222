package slurm

import (
	"bytes"
	"encoding/json"
	"net"
	"os"
	"os/exec"
	"strconv"
	"syscall"

	"example.com/cksvd/engine/setting"
	"example.com/cksvd/slurm/mesh"
)

// A child of Launch finds its rank in the environment and the job's card, with
// every rank's address, on standard input. It inherits its listener, and a pipe
// that it closes once it handles signals.
const (
	localRankVariable = "CKSVD_LOCAL_RANK"
	localSizeVariable = "CKSVD_LOCAL_SIZE"
	listenerFD        = 3
	readyFD           = 4
)

// child is one rank's process.
type child struct {
	*exec.Cmd
	ready *os.File // reaches its end when the child is ready, or dead
}

func startChild(program string, args []string, rank, size int, job []byte, listener *net.TCPListener) (*child, error) {
	socket, err := listener.File()
	if err != nil {
		return nil, err
	}
	defer socket.Close()
	ready, childsEnd, err := os.Pipe()
	if err != nil {
		return nil, err
	}
	defer childsEnd.Close()
	cmd := exec.Command(program, args...)
	cmd.Env = append(os.Environ(), localRankVariable+"="+strconv.Itoa(rank), localSizeVariable+"="+strconv.Itoa(size))
	cmd.Stdin, cmd.Stdout, cmd.Stderr = bytes.NewReader(job), os.Stdout, os.Stderr
	cmd.ExtraFiles = []*os.File{socket, childsEnd}
	cmd.SysProcAttr = &syscall.SysProcAttr{Pdeathsig: syscall.SIGKILL}
	if err := cmd.Start(); err != nil {
		ready.Close()
		return nil, err
	}
	return &child{cmd, ready}, nil
}

// inherit fills in the listener, addresses and secret of a child.
func inherit(config *mesh.Config) error {
	var job card
	if err := json.NewDecoder(os.Stdin).Decode(&job); err != nil || len(job.Addresses) != config.Graph.Size() {
		return setting.Errorf("%s is set, but only <ranks> may set it", localRankVariable)
	}
	os.NewFile(readyFD, "ready").Close()
	socket := os.NewFile(listenerFD, "listener")
	defer socket.Close()
	listener, err := net.FileListener(socket)
	if err != nil {
		return err
	}
	config.Listener, config.Secret, config.Addresses = listener, []byte(job.Secret), make(map[int][]string)
	for _, rank := range config.Graph.Neighbours(config.Rank) {
		config.Addresses[rank] = job.Addresses[rank : rank+1]
	}
	return nil
}
