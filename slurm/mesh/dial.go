package mesh

import (
	"context"
	"errors"
	"log/slog"
	"net"
	"time"
)

const (
	// dialTimeout moves on from an address that drops packets.
	dialTimeout = 3 * time.Second
	// proofTimeout is how long a stranger may hold a connection.
	proofTimeout = 10 * time.Second
	maxBackoff   = 250 * time.Millisecond
)

// Retry calls attempt until it is true or ctx ends, at intervals that grow to longest.
func Retry(ctx context.Context, longest time.Duration, attempt func() bool) {
	for backoff := 2 * time.Millisecond; !attempt(); backoff = min(backoff+backoff/2, longest) {
		select {
		case <-ctx.Done():
			return
		case <-time.After(backoff):
		}
	}
}

// dial keeps trying whatever answers, so that a stranger on a neighbour's port cannot end the run.
func (j *joining) dial(rank int) {
	dial := j.config.dial
	if dial == nil {
		dial = (&net.Dialer{Timeout: dialTimeout}).DialContext
	}
	Retry(j.ctx, maxBackoff, func() bool {
		for _, address := range j.config.Addresses[rank] {
			conn, err := dial(j.ctx, "tcp", address)
			if err == nil {
				err = j.meet(conn, rank)
			}
			if err == nil || j.ctx.Err() != nil {
				return true
			}
			j.noteObstacle(rank, address, err)
		}
		return false
	})
}

func (j *joining) noteObstacle(rank int, address string, err error) {
	j.mu.Lock()
	defer j.mu.Unlock()
	if errors.Is(j.obstacles[rank], errSecret) {
		return // says more than a refusal after that rank has given up
	}
	if errors.Is(err, errSecret) && j.config.Encrypt {
		slog.Warn(name(rank, address) + " has another secret; waiting for one that has the same")
	}
	if failed, ok := errors.AsType[*net.OpError](err); ok {
		err = failed.Err
	}
	j.obstacles[rank] = err
}

func (j *joining) accept() {
	for j.ctx.Err() == nil {
		// Accept fails for a while if strangers use up the file descriptors.
		Retry(j.ctx, maxBackoff, func() bool {
			conn, err := j.config.Listener.Accept()
			if err != nil {
				return false
			}
			j.attempts.Go(func() {
				if errors.Is(j.meet(conn, -1), errSecret) {
					j.update(func() { j.refused, _, _ = net.SplitHostPort(conn.RemoteAddr().String()) })
				}
			})
			return true
		})
	}
}

// meet makes a link of conn, or closes it. dialed is as in admit.
func (j *joining) meet(conn net.Conn, dialed int) error {
	hangUp := func() { conn.Close() }
	keep := context.AfterFunc(j.ctx, hangUp)
	// A dialer has no such limit: a launcher may listen for a rank before it runs.
	impatience := time.AfterFunc(proofTimeout, func() {
		if dialed < 0 {
			hangUp()
		}
	})
	l, err := j.config.authenticate(conn, dialed >= 0)
	impatience.Stop()
	if err == nil {
		err = l.greet(j.hello)
	}
	if !keep() {
		err = j.ctx.Err()
	}
	if err != nil {
		hangUp()
		return err
	}
	j.admit(l, dialed)
	return nil
}
