package mesh

import (
	"errors"
	"fmt"
	"log/slog"
	"strings"
	"time"

	"example.com/cksvd/engine/setting"
)

// missing names the neighbours that have not joined, and what kept them.
func (j *joining) missing() (names string, wrongSecret bool) {
	const mostNamed = 8
	var missing []string
	for _, rank := range j.config.Graph.Neighbours(j.config.Rank) {
		if j.links[rank] != nil {
			continue
		}
		who := name(rank, strings.Join(j.config.Addresses[rank], " or "))
		if err := j.obstacles[rank]; err != nil {
			who += fmt.Sprintf(" (%v)", err)
			wrongSecret = wrongSecret || errors.Is(err, errSecret)
		}
		missing = append(missing, who)
	}
	if more := len(missing) - mostNamed; more > 0 {
		missing = append(missing[:mostNamed], fmt.Sprintf("and %d more", more))
	}
	return strings.Join(missing, ", "), wrongSecret
}

func (j *joining) explainWait() {
	j.mu.Lock()
	defer j.mu.Unlock()
	switch names, _ := j.missing(); {
	case names == "":
	case j.failure != nil:
		slog.Info(fmt.Sprintf("waiting to tell %s why the run ends: %v", names, j.failure))
	default:
		slog.Info("waiting for " + names)
	}
}

// absence is the failure of a rank whose neighbours did not all join in time.
func (j *joining) absence(patience time.Duration) *Failure {
	names, wrongSecret := j.missing()
	advice := setting.Errorf("check that every rank starts and can reach its neighbours, or raise <start-timeout>")
	if wrongSecret {
		advice = errors.New("give every site the same secret")
	} else if j.refused != "" {
		advice = fmt.Errorf("a connection from %s had another secret", j.refused)
	}
	return j.config.failure(wrongSecret, "%s did not join within %v: %v", names, patience, advice)
}
