package slurm

import (
	"cmp"
	"context"
	"crypto/rand"
	"errors"
	"net/netip"
	"os"
	"path/filepath"
	"time"

	"golang.org/x/sys/unix"

	"example.com/cksvd/engine/setting"
	"example.com/cksvd/slurm/mesh"
)

// rendezvous fills in the listener, addresses and secret of a rank that knows
// only its number. Rank 0 leaves a card in the shared folder, the others call at
// its address, and it introduces neighbours to each other.
func (t Task) rendezvous(ctx context.Context, config *mesh.Config, options Options) error {
	var own []netip.Addr
	if options.Interface != "" {
		if address, err := interfaceAddress(options.Interface); err == nil {
			own = []netip.Addr{address}
		} else if config.BadInput == nil {
			config.BadInput = err // the default network can still carry this news
		}
	}
	path := filepath.Join(options.Rendezvous, t.cardName(options.Output))
	if t.Rank == 0 {
		return t.lead(ctx, config, path, own)
	}
	return follow(ctx, config, path, own)
}

func (t Task) lead(ctx context.Context, config *mesh.Config, path string, own []netip.Addr) (err error) {
	if own == nil {
		if own, err = t.leaderAddresses(ctx); err != nil {
			return err
		}
	}
	desk, addresses, err := listen(own)
	if err != nil {
		return err
	}
	defer desk.Close()
	c := card{Addresses: addresses, Secret: rand.Text()}
	if err := c.publish(path); err != nil {
		return noMeetingPlace(config, path, err)
	}
	defer os.Remove(path)
	config.Listener = desk
	return introduce(ctx, config, c, own)
}

// noMeetingPlace prefers the rank's own complaint, which is often about the same folder.
func noMeetingPlace(config *mesh.Config, path string, err error) error {
	return cmp.Or(config.BadInput, setting.Errorf("rank %d on %s cannot meet the others in %s: %w; choose a shared, writable folder with <rendezvous>",
		config.Rank, config.Host, filepath.Dir(path), err))
}

// longestPoll, between two looks at the card, spares the file server.
const longestPoll = 500 * time.Millisecond

var errStaleCard = errors.New("rank 0 has replaced its card")

func follow(ctx context.Context, config *mesh.Config, path string, own []netip.Addr) error {
	for {
		c, err := awaitCard(ctx, config, path)
		if err != nil {
			return err
		}
		addresses := own
		if own == nil {
			if addresses, err = followerAddresses(c.Addresses); err != nil {
				return err
			}
		}
		// A killed job with the same ids may have left this card, which rank 0 will replace.
		attempt, cancel := context.WithCancelCause(ctx)
		go mesh.Retry(attempt, longestPoll, func() bool {
			if newer, err := readCard(path); err == nil && newer.Secret != c.Secret {
				cancel(errStaleCard)
			}
			return false
		})
		err = introduce(attempt, config, c, addresses)
		cancel(nil)
		if !errors.Is(err, errStaleCard) {
			return err
		}
	}
}

func awaitCard(ctx context.Context, config *mesh.Config, path string) (c card, err error) {
	patience := cmp.Or(config.StartTimeout, config.Timeout)
	// Rank 0 cannot write there either, so no card will come.
	if err := unix.Access(filepath.Dir(path), unix.W_OK); err != nil {
		return card{}, noMeetingPlace(config, path, err)
	}
	waiting, cancel := context.WithTimeout(ctx, patience)
	defer cancel()
	mesh.Retry(waiting, longestPoll, func() bool {
		c, err = readCard(path)
		return err == nil
	})
	if err == nil {
		return c, nil
	}
	return card{}, cmp.Or(context.Cause(ctx), config.BadInput, error(&mesh.Failure{Message: setting.Sprintf(
		"rank 0 did not join within %v: it did not start, or rank %d on %s does not share its folder (%s: %v; see <rendezvous>)",
		patience, config.Rank, config.Host, path, err)}))
}

// introduce opens the rank's listener, and swaps its address for those of its neighbours.
func introduce(ctx context.Context, config *mesh.Config, c card, own []netip.Addr) error {
	listener, addresses, err := listen(own)
	if err != nil {
		return err
	}
	config.Secret, config.Addresses = []byte(c.Secret), map[int][]string{0: c.Addresses}
	if config.Addresses, err = mesh.Introduce(ctx, *config, addresses); err != nil {
		listener.Close()
		return err
	}
	config.Listener = listener
	return nil
}
