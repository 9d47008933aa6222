package job

import (
	"cmp"
	"crypto/sha256"
	"fmt"
	"maps"
	"slices"
	"strings"

	"example.com/cksvd/engine/consensus/wire"
	"example.com/cksvd/engine/setting"
)

// An identity lists, by name, what the ranks of a job must share, or a resumed
// run with its checkpoint. Settings go by their flags. Checkpoints hold these
// names and spellings.
type identity map[string]string

func identityOf(description any, widest setting.Scope) identity {
	return setting.Identity(description, widest)
}

// with returns a copy that has some more entries, and lacks those that are nil.
func (id identity) with(more map[string]any) identity {
	id = maps.Clone(id)
	for name, value := range more {
		if id[name] = fmt.Sprint(value); value == nil {
			delete(id, name)
		}
	}
	return id
}

// changesFrom says how id differs from a saved identity. A setting that only one of
// them knows was off in the other. Of the data, a run that had not yet opened it says nothing.
func (id identity) changesFrom(saved identity) (changes []string) {
	isOff := func(value string) bool { return slices.Contains([]string{"", "0", "false", "refuse"}, value) }
	names := maps.Clone(id)
	maps.Copy(names, saved)
	for _, name := range slices.Sorted(maps.Keys(names)) {
		was, now := saved[name], id[name]
		if was == now || isOff(was) && isOff(now) || !strings.HasPrefix(name, "--") && (was == "" || now == "") {
			continue
		}
		changes = append(changes, fmt.Sprintf("%s was %s and is now %s", name, cmp.Or(was, "not set"), cmp.Or(now, "not set")))
	}
	return changes
}

// fingerprint stands for a file's numbers, wherever the file lies.
func fingerprint(arrays ...[]float64) string {
	hash := sha256.New()
	for _, array := range arrays {
		hash.Write(wire.View[byte](array))
	}
	return fmt.Sprintf("a file with the digest %.6x", hash.Sum(nil))
}
