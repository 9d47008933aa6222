package job

import (
	"cmp"
	"crypto/sha256"
	"encoding/binary"
	"fmt"
	"maps"
	"reflect"
	"slices"
	"strings"

	"example.com/cksvd/engine"
	"example.com/cksvd/engine/samples"
	"example.com/cksvd/io/store"
)

// An identity lists, by name, what the ranks of a job must share, or a resumed
// run with its checkpoint. Settings go by their flags. Checkpoints hold these
// names and spellings.
type identity map[string]string

// identityOf lists every field of a struct of settings, so that no new one can be forgotten.
func identityOf(settings any) identity {
	id, value := identity{}, reflect.ValueOf(settings)
	for _, field := range reflect.VisibleFields(value.Type()) {
		if name, _, _ := strings.Cut(field.Tag.Get("json"), ","); name != "" && name != "-" {
			flag := "--" + strings.ReplaceAll(name, "_", "-")
			id[strings.Replace(flag, "--positive-", "--positive ", 1)] = fmt.Sprint(value.FieldByIndex(field.Index))
		}
	}
	return id
}

// with returns a copy that has some more entries.
func (id identity) with(more map[string]any) identity {
	id = maps.Clone(id)
	for name, value := range more {
		id[name] = fmt.Sprint(value)
	}
	return id
}

// Spell turns settings into the text that Job.Prepare returns.
func Spell(values map[string]any) map[string]string { return identity{}.with(values) }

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

// countOrWord spells a batch or a block as the command line does.
func countOrWord(n int64) any {
	if word, ok := map[int64]string{engine.All: "all", engine.Growing: "auto"}[n]; ok {
		return word
	}
	return n
}

// fingerprint stands for a file's numbers, wherever the file lies.
func fingerprint(arrays ...[]float64) string { return "a file with " + checksum(arrays...) }

func checksum(arrays ...[]float64) string {
	hash := sha256.New()
	for _, array := range arrays {
		for part := range slices.Chunk(array, 1<<12) { // Write copies what it is given
			_ = binary.Write(hash, binary.LittleEndian, part) // a hash takes it all
		}
	}
	return fmt.Sprintf("the digest %.6x", hash.Sum(nil))
}

// identifyData adds a corpus to an identity, however the ranks share it. It is collective.
func (r *Rank) identifyData(id identity, data samples.Part) error {
	r.watch.begin(inputOutput)
	defer r.watch.begin(otherWork)
	sum := []float64{float64(store.Digest(data, data.First, data.Total))}
	if err := cmp.Or(data.Err(), r.Group.Sum(sum)); err != nil {
		return err
	}
	id["the data"] = fmt.Sprintf("%d x %d with the digest %08x", data.Total, data.Dim(), uint32(uint64(sum[0])))
	return nil
}
