package slurm

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"log/slog"
	"net"
	"net/netip"
	"os"
	"slices"
	"syscall"

	"example.com/cksvd/slurm/mesh"
)

const (
	shortSecret = 16
	maxSecret   = 1 << 20
)

// Site returns the task of a rank that shares no file system with the others.
// Line i of peersFile is rank i's host:port. Every site holds a copy of
// secretFile, in which white space at either end does not count.
func Site(rank int, peersFile, secretFile string) (Task, error) {
	file, err := os.Open(peersFile)
	if err != nil {
		return Task{}, fmt.Errorf("peers file: %w", err)
	}
	defer file.Close()
	peers, err := mesh.ParsePeers(file)
	if err != nil {
		return Task{}, fmt.Errorf("peers file %s: %w", peersFile, err)
	}
	if rank < 0 || rank >= len(peers) {
		return Task{}, fmt.Errorf("there is no rank %d: the %d addresses of %s are ranks 0 to %d, numbered from 0 and not from 1", rank, len(peers), peersFile, len(peers)-1)
	}
	t := Task{Launcher: Peers, Rank: rank, Size: len(peers), peers: peers}
	for _, peer := range peers {
		if hostOf(peer) == hostOf(peers[rank]) {
			t.LocalRanks++
		}
	}
	t.secret, err = readSecret(secretFile)
	return t, err
}

func hostOf(address string) string {
	host, _, _ := net.SplitHostPort(address) // ParsePeers has checked it
	return host
}

func readSecret(path string) ([]byte, error) {
	const remedy = "make one with: head -c 32 /dev/urandom | base64"
	file, err := os.Open(path)
	if err != nil {
		return nil, fmt.Errorf("secret file: %w", err)
	}
	defer file.Close()
	secret, err := io.ReadAll(io.LimitReader(file, maxSecret))
	if err != nil {
		return nil, fmt.Errorf("secret file: %w", err)
	}
	if len(secret) == maxSecret {
		return nil, fmt.Errorf("the secret file %s is 1 MiB or larger; %s", path, remedy)
	}
	if secret = bytes.TrimSpace(bytes.TrimPrefix(secret, []byte("\ufeff"))); len(secret) == 0 {
		return nil, fmt.Errorf("the secret file %s is empty; %s", path, remedy)
	}
	if len(secret) < shortSecret {
		slog.Warn(fmt.Sprintf("the secret in %s is short enough to guess; %s", path, remedy))
	}
	if info, err := file.Stat(); err == nil && info.Mode().IsRegular() && info.Mode()&0o004 != 0 {
		slog.Warn(fmt.Sprintf("every user may read the secret file %s; chmod 600 it", path))
	}
	return secret, nil
}

func (t Task) listenAsSite(ctx context.Context, config *mesh.Config, device string) error {
	config.Secret, config.Encrypt, config.Addresses = t.secret, true, make(map[int][]string)
	neighbours := config.Graph.Neighbours(t.Rank)
	for _, rank := range neighbours {
		config.Addresses[rank] = []string{t.peers[rank]}
	}
	host, port, _ := net.SplitHostPort(t.peers[t.Rank])
	if device != "" {
		address, err := interfaceAddress(device)
		if err != nil {
			return err
		}
		host = address.String()
	} else if resolvesToLoopback(ctx, host) && slices.ContainsFunc(neighbours, func(rank int) bool {
		return !resolvesToLoopback(ctx, hostOf(t.peers[rank]))
	}) {
		// Debian gives a machine's own name the address 127.0.1.1, where no other site can dial it.
		if _, err := netip.ParseAddr(host); err != nil && host != "localhost" {
			host = ""
		}
	}
	listener, err := net.Listen("tcp", net.JoinHostPort(host, port))
	if errors.Is(err, syscall.EADDRNOTAVAIL) {
		slog.Warn(fmt.Sprintf("%s is no address of this machine: taking it for a gateway's, and listening on port %s of all interfaces", host, port))
		listener, err = net.Listen("tcp", net.JoinHostPort("", port))
	}
	if err != nil {
		return fmt.Errorf("rank %d cannot listen on its address in the peers file: %w", t.Rank, err)
	}
	config.Listener = listener
	return nil
}

func resolvesToLoopback(ctx context.Context, host string) bool {
	addresses, err := net.DefaultResolver.LookupNetIP(ctx, "ip", host)
	return err == nil && slices.ContainsFunc(addresses, netip.Addr.IsLoopback)
}
