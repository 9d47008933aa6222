package shuffle

import (
	"cmp"
	"encoding/binary"
	"slices"
	"sync"

	"example.com/cksvd/engine/consensus"
	"example.com/cksvd/io/internal/number"
)

// Heap is a Pile in memory. Ranks hand each other its rows over their links.
type Heap struct {
	Dim   int
	Group *consensus.Group

	turn    sync.Mutex
	entries []entry
	rows    []float32
	total   int64
}

// An entry is a row's key, and its place in rows.
type entry struct {
	key uint64
	at  int
}

// Rows counts the rows of all ranks.
func (h *Heap) Rows() int64 { return h.total }

// Add is as for a Pile.
func (h *Heap) Add(_, _ uint64, expected int64, deal func(Dealer) error) error {
	h.reserve(expected / int64(h.Group.Size()))
	if err := deal(h); err != nil {
		return err
	}
	total := []int64{int64(len(h.entries))}
	err := h.Group.SumIntegers(total)
	h.total = total[0]
	return err
}

// reserve makes room for about so many more rows. The system gives no memory for what stays unused.
func (h *Heap) reserve(rows int64) {
	room := len(h.entries) + int(rows+rows/16+64)
	h.entries, h.rows = append(make([]entry, 0, room), h.entries...), append(make([]float32, 0, room*h.Dim), h.rows...)
}

// Put implements Dealer.
func (h *Heap) Put(key uint64, row []float32) error {
	h.turn.Lock()
	defer h.turn.Unlock()
	h.entries, h.rows = append(h.entries, entry{key, len(h.entries)}), append(h.rows, row...)
	return nil
}

func (h *Heap) row(at int) []float32 { return h.rows[at*h.Dim:][:h.Dim] }

// below counts this rank's sorted keys that are less than one.
func (h *Heap) below(key uint64) int {
	n, _ := slices.BinarySearchFunc(h.entries, key, func(e entry, key uint64) int { return cmp.Compare(e.key, key) })
	return n
}

// Share gives this rank's rows of the sorted whole: from start(rank) up to start(rank+1). It is collective.
func (h *Heap) Share(start func(rank int) int64) ([]float32, error) {
	h.sort()
	rank, ranks := h.Group.Rank(), h.Group.Size()
	if ranks == 1 {
		return h.rows[:int(start(1))*h.Dim], nil
	}
	// Each border is the highest key that has no more rows below it than come before a rank.
	borders, counts := make([]uint64, ranks+1), make([]int64, ranks+1)
	for bit := uint64(Keys); bit > 0; bit >>= 1 {
		for i, key := range borders {
			counts[i] = int64(h.below(key | bit))
		}
		if err := h.Group.SumIntegers(counts); err != nil {
			return nil, err
		}
		for i, count := range counts {
			if count <= start(i) {
				borders[i] |= bit
			}
		}
	}
	mine, left := &Heap{Dim: h.Dim}, h.entries[:h.below(borders[ranks])]
	mine.reserve(start(rank+1) - start(rank))
	var message []byte
	for root := 0; root < ranks; {
		const messageBytes = 1 << 20
		for message = message[:0]; root == rank && len(left) > 0 && len(message) < messageBytes; left = left[1:] {
			message = append(binary.LittleEndian.AppendUint64(message, left[0].key), number.Bytes(h.row(left[0].at))...)
		}
		records, err := h.Group.Broadcast(root, message)
		if err != nil {
			return nil, err
		}
		for record := range slices.Chunk(records, keyBytes+4*h.Dim) {
			if key := keyOf(record); key >= borders[rank] && key < borders[rank+1] {
				_ = mine.Put(key, number.View[float32](record[keyBytes:])) // it cannot fail
			}
		}
		if len(records) == 0 {
			root++
		}
	}
	mine.sort()
	return mine.rows, nil
}

// sort moves the rows in place, round each cycle of their order.
func (h *Heap) sort() {
	slices.SortFunc(h.entries, func(a, b entry) int { return cmp.Compare(a.key, b.key) })
	first := make([]float32, h.Dim)
	for i := range h.entries {
		if h.entries[i].at == i {
			continue
		}
		copy(first, h.row(i))
		to := i
		for from := h.entries[to].at; from != i; from = h.entries[to].at {
			copy(h.row(to), h.row(from))
			h.entries[to].at, to = to, from
		}
		h.entries[to].at = to
		copy(h.row(to), first)
	}
}
