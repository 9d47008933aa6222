package mesh

import (
	"errors"
	"fmt"
	"syscall"

	"example.com/cksvd/engine/setting"
)

// ErrFailed matches every [Failure] that wrong input did not cause.
var ErrFailed = errors.New("the run failed")

// Failure is why the ranks gave up. All of them get the first that they hear of.
type Failure struct {
	Message string // names the rank at fault and its host
	Input   bool   // wrong usage or input is the cause
}

func (f *Failure) Error() string { return f.Message }

// Is makes errors.Is(f, ErrFailed) true unless f.Input is.
func (f *Failure) Is(target error) bool { return target == ErrFailed && !f.Input }

// Paused is the error of every exchange from a [Mesh.Pause] until [Mesh.Settle].
type Paused struct{ Signal syscall.Signal }

func (p *Paused) Error() string { return fmt.Sprintf("paused by signal %d (%v)", p.Signal, p.Signal) }

// name is how messages speak of a rank.
func name(rank int, host string) string {
	if host == "" {
		return fmt.Sprintf("rank %d", rank)
	}
	return fmt.Sprintf("rank %d on %s", rank, host)
}

// maxMessage keeps a failure within one frame, however JSON escapes it.
const maxMessage = 8 << 10

// failure takes a format of [setting.Errorf].
func (c *Config) failure(input bool, format string, args ...any) *Failure {
	message := setting.Sprintf(format, args...)
	return &Failure{Message: message[:min(len(message), maxMessage)], Input: input}
}

func (c *Config) ownFailure(err error, input bool) *Failure {
	return c.failure(input, "%s: %v", name(c.Rank, c.Host), err)
}
