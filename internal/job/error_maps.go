package job

import (
	"bufio"
	"cmp"
	"context"
	"encoding/binary"
	"fmt"
	"hash"
	"hash/crc32"
	"io"
	"math"
	"math/rand/v2"
	"os"
	"slices"
	"sort"
	"strings"
	"sync/atomic"

	"example.com/cksvd/engine"
	"example.com/cksvd/engine/setting"
	ckio "example.com/cksvd/io"
	"example.com/cksvd/io/images"
	"example.com/cksvd/io/input"
	"example.com/cksvd/io/store"
)

// errorMaps keeps each patch's root mean square residual in the ledger of the maps' folder, a piece for each segment.
// Once all patches are coded the ranks draw the maps from those, whoever coded them.
type errorMaps struct {
	guard   *store.Guard
	ledger  store.Ledger
	leads   bool   // this rank clears up the folder
	stamp   string // stands for the job, through all its pauses
	pieces  store.Pieces
	written atomic.Int64
}

// A mapNote is kept with a map.
type mapNote struct {
	Stamp string `json:"map"`
}

// An errorsNote is kept with a piece.
type errorsNote struct {
	Checksum uint32 `json:"errors"`
}

// claimMaps refuses a folder where the maps cannot go.
func claimMaps(s *Setup, folder string, data *Samples) (*errorMaps, error) {
	dir, own := ckio.ForRank(folder, s.Task.Rank)
	if own != data.Options.Own {
		return nil, setting.Errorf("give {rank} both in <error-maps> and in the paths of the images, or in neither")
	}
	m := &errorMaps{guard: s.Guard, ledger: s.Guard.Ledger(dir), leads: own || s.Task.Rank == 0}
	if !m.leads {
		return m, nil
	}
	s.Guard.Exclusive(dir)
	return m, m.ledger.Claim(data.images.MapNames()...)
}

// isMapIn tells the files that earlier runs wrote to a folder, which may lie among the images.
func isMapIn(s *Setup, folder string) func(input.File) bool {
	dir, _ := ckio.ForRank(folder, s.Task.Rank)
	_, absent := os.Stat(dir)
	inner := store.Resolved(dir) + "/"
	return func(f input.File) bool {
		if absent != nil {
			return false
		}
		var note mapNote
		name, within := strings.CutPrefix(store.Resolved(f.Path), inner)
		return within && s.Guard.Ledger(dir).Note(name, &note) == nil && note.Stamp != ""
	}
}

// begin drops the pieces of other jobs. It is given the id that it returned before a pause, if any. It is collective.
func (m *errorMaps) begin(r *Rank, id []float64) ([]float64, error) {
	if len(id) != 1 {
		id = []float64{float64(rand.Uint64N(1 << 53))}
	}
	err := r.Group.Max(id)
	m.stamp = store.Hash(id)
	if m.pieces = m.ledger.Pieces("", m.stamp); m.leads && err == nil {
		err = m.ledger.KeepPieces("", m.stamp)
	}
	if err != nil {
		return nil, err
	}
	return id, r.Barrier()
}

// end drops this job's. It does nothing on nil.
func (m *errorMaps) end() {
	if m != nil && m.leads {
		_ = m.ledger.DropPieces("") // the next run would
		m.ledger.Close(true)
	}
}

// has reports whether a segment's errors are there, and whole. A nil errorMaps needs none.
func (m *errorMaps) has(segment store.Span) bool {
	if m == nil {
		return true
	}
	var noted errorsNote
	if m.pieces.Note(segment, &noted) != nil {
		return false
	}
	sum := crc32.NewIEEE()
	file, err := os.Open(m.pieces.Path(segment))
	if err == nil {
		defer file.Close()
		_, err = io.Copy(sum, file)
	}
	return err == nil && sum.Sum32() == noted.Checksum
}

// keep removes the pieces that begin in some rows and belong to none of the segments. It does nothing on nil.
func (m *errorMaps) keep(rows store.Span, segments []store.Span) error {
	if m == nil {
		return nil
	}
	found, err := m.pieces.List()
	m.pieces.Remove(slices.DeleteFunc(found, func(g store.Span) bool {
		return g.First < rows.First || g.First >= rows.End || slices.Contains(segments, g)
	})...)
	return err
}

// An errorPiece is in the making. Its methods do nothing on nil.
type errorPiece struct {
	span   store.Span
	file   *store.File
	writer *bufio.Writer // keeps its first error for commit
	hash   hash.Hash32
	note   errorsNote
}

func (m *errorMaps) add(first int64) (*errorPiece, error) {
	if m == nil {
		return nil, nil //nolint:nilnil // no maps need no piece
	}
	p := &errorPiece{span: store.Span{First: first, End: first}, hash: crc32.NewIEEE()}
	out, err := m.pieces.Add(&p.span, &p.note)
	if err == nil {
		p.file, err = out.Create()
	}
	if err != nil {
		return nil, failure{err}
	}
	p.writer = bufio.NewWriterSize(io.MultiWriter(p.file, p.hash), 64<<10)
	return p, nil
}

func (p *errorPiece) put(rms float64) {
	_, _ = p.writer.Write(binary.LittleEndian.AppendUint32(p.writer.AvailableBuffer(), math.Float32bits(float32(rms))))
	p.span.End++
}

// padTo passes rows that could not be read.
func (p *errorPiece) padTo(row int64) {
	for p.span.End < row {
		p.put(math.NaN())
	}
}

// take adds the codes of the rows before end.
func (p *errorPiece) take(codes *engine.Codes, end int64) {
	if p == nil {
		return
	}
	p.padTo(end - int64(len(codes.Error)))
	for i, norm := range codes.Error {
		p.put(norm / math.Sqrt(float64(codes.Cells[i])))
	}
}

func (p *errorPiece) commit(end int64) error {
	if p == nil || end == p.span.First {
		return nil
	}
	p.padTo(end)
	if err := p.writer.Flush(); err != nil {
		return err
	}
	p.note.Checksum = p.hash.Sum32()
	return p.file.Commit()
}

func (p *errorPiece) abort() {
	if p != nil {
		p.file.Abort()
	}
}

// draw writes this rank's maps, but for those that are there from before a pause.
func (m *errorMaps) draw(ctx context.Context, data *corpus) error {
	spans, err := m.pieces.List()
	if err != nil {
		return err
	}
	offset := data.First - data.inOrder.Span().First // where each rank has its own images
	return data.images.WriteMaps(ctx, images.Maps{
		Read: func(first int64, values []float32) error {
			for first += offset; len(values) > 0; {
				at := sort.Search(len(spans), func(i int) bool { return spans[i].End > first })
				if at == len(spans) || spans[at].First > first {
					return failure{fmt.Errorf("%s lacks the work of another rank, from number %d on; all ranks must see that folder", m.pieces.Dir, first)}
				}
				n := min(int64(len(values)), spans[at].End-first)
				file, err := os.Open(m.pieces.Path(spans[at]))
				if err == nil {
					err = cmp.Or(binary.Read(io.NewSectionReader(file, 4*(first-spans[at].First), 4*n), binary.LittleEndian, values[:n]), file.Close())
				}
				if err != nil {
					return failure{err}
				}
				first, values = first+n, values[n:]
			}
			return nil
		},
		Write: m.write,
	})
}

// write is as images.Maps has it. The first rank of a team keeps the record.
func (m *errorMaps) write(name string, team store.Team, draw func(store.Output) error) (err error) {
	var note mapNote
	out, current, records := m.guard.At(m.ledger.Path(name)), false, team == nil || team.Rank() == 0
	if records && m.ledger.Note(name, &note) == nil && note.Stamp == m.stamp {
		current, err = m.ledger.Check(name)
	}
	there := []int64{int64(truth(current))}
	if err == nil && team != nil {
		err = team.SumIntegers(there)
	}
	if err != nil || there[0] > 0 {
		return err
	}
	if records {
		out, err = m.ledger.At(name, mapNote{m.stamp})
	}
	if err == nil {
		err = draw(out)
	}
	m.written.Add(int64(truth(err == nil)))
	return err
}
