package mesh

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"
	"time"
)

// protocolVersion changes with the frames, and with the order or layout of the
// engine's exchanges.
const protocolVersion = 2

// hello is what a rank says of itself to a neighbour that knows the secret.
type hello struct {
	Version   int
	Rank      int
	Ranks     int
	Host      string
	Graph     string
	Settings  map[string]string
	Timeout   time.Duration
	Failure   *Failure // why the rank cannot take part
	Addresses []string // where it listens, in an introduction
}

func (c *Config) hello() *hello {
	h := &hello{
		Version: protocolVersion, Rank: c.Rank, Ranks: c.Graph.Size(), Host: c.Host,
		Graph: c.Graph.Fingerprint(), Settings: c.Settings, Timeout: c.Timeout,
	}
	if c.BadInput != nil {
		h.Failure = c.ownFailure(c.BadInput, true)
	}
	return h
}

func (h *hello) name() string { return name(h.Rank, h.Host) }

// differences describes what two ranks disagree on, in the same words at both.
// It is empty if they agree.
func differences(a, b *hello) string {
	if a.Rank > b.Rank {
		a, b = b, a
	}
	var found []string
	compare := func(what, first, second string) {
		if first != second {
			found = append(found, fmt.Sprintf("%s (%s against %s)", what, cmp.Or(first, "unset"), cmp.Or(second, "unset")))
		}
	}
	compare("the protocol version", strconv.Itoa(a.Version), strconv.Itoa(b.Version))
	compare("the number of ranks", strconv.Itoa(a.Ranks), strconv.Itoa(b.Ranks))
	names := slices.AppendSeq(slices.Collect(maps.Keys(a.Settings)), maps.Keys(b.Settings))
	slices.Sort(names)
	for _, setting := range slices.Compact(names) {
		compare(setting, a.Settings[setting], b.Settings[setting])
	}
	if a.Ranks == b.Ranks {
		compare("the topology's edges or weights", a.Graph, b.Graph)
	}
	if found == nil {
		return ""
	}
	return fmt.Sprintf("%s and %s have different settings: %s; give every rank the same", a.name(), b.name(), strings.Join(found, ", "))
}
