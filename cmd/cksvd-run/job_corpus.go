package main

import (
	"context"
	"encoding/binary"
	"encoding/json"
	"errors"
	"fmt"
	"math"
	"slices"

	"example.com/cksvd/blas"
	"example.com/cksvd/engine"
	"example.com/cksvd/engine/consensus"
	ckio "example.com/cksvd/io"
)

// shardList is what some shard arguments stand for on one rank.
type shardList struct {
	paths []string
	own   bool // the arguments had {rank}
}

func listShards(args []string, rank int) (list shardList, err error) {
	list.paths, list.own, err = ckio.List(args, rank)
	return list, err
}

// corpus is one rank's samples, with what all ranks know of the whole.
// It stays open until the process ends.
type corpus struct {
	*ckio.Corpus
	sample        sampleKind
	first, total  int64 // this rank's first row, and the rows of all ranks
	unmappedRanks int
}

// sampleKind describes the first shard with samples, which the others must match.
type sampleKind struct {
	File  string
	Dim   int
	Patch ckio.PatchInfo
}

// Dim is right on a rank with an empty shard too.
func (c *corpus) Dim() int { return c.sample.Dim }

// openCorpus is collective.
func (j *job) openCorpus(ctx context.Context, list shardList, flags shardFlags) (*corpus, error) {
	j.watch.begin(inputOutput)
	defer j.watch.begin(otherWork)
	options := flags.options(j.threads)
	options.Rank, options.Ranks, options.Own = j.task.Rank, j.task.Size, list.own
	mine, err := ckio.OpenCorpus(ctx, list.paths, options)
	if err != nil {
		return nil, err
	}
	all, err := j.group.Gather([]float64{float64(mine.Len()), truth(!mine.Mapped())})
	if err != nil {
		return nil, err
	}
	c := &corpus{Corpus: mine}
	for rank := range j.task.Size {
		if rank == j.task.Rank {
			c.first = c.total
		}
		c.total += int64(all[2*rank])
		c.unmappedRanks += int(all[2*rank+1])
	}
	if c.total == 0 {
		return nil, fmt.Errorf("no samples: %s and all other shards are empty", list.paths[0])
	}
	return c, c.agreeOnSample(j.group)
}

func (c *corpus) agreeOnSample(group *consensus.Group) (err error) {
	var file string
	var text []byte
	if c.Len() > 0 {
		file, _ = c.Locate(0)
	}
	if c.Len() > 0 && c.first == 0 {
		if text, err = json.Marshal(sampleKind{file, c.Corpus.Dim(), c.Patch()}); err != nil {
			return err
		}
	}
	if text, err = broadcast(group, text); err != nil {
		return err
	}
	if err := json.Unmarshal(text, &c.sample); err != nil {
		return err
	}
	if c.Len() > 0 && c.Corpus.Dim() != c.Dim() {
		return fmt.Errorf("shards differ in dim: %s has %d but %s has %d; all shards need the same",
			c.sample.File, c.Dim(), file, c.Corpus.Dim())
	}
	return nil
}

// checkFits refuses a dictionary, read from path, for samples of another length.
func (c *corpus) checkFits(D engine.Matrix, path string) error {
	if D.Cols == c.Dim() {
		return nil
	}
	hint := ""
	if c.total == int64(D.Cols) {
		hint = "; if samples are columns, add --transpose"
	} else if D.Rows == c.Dim() {
		hint = "; atoms must be the rows of /D"
	}
	return fmt.Errorf("the samples of %s have dim %d, but the atoms of %s have dim %d%s", c.sample.File, c.Dim(), path, D.Cols, hint)
}

// announce logs a run's first line.
func (j *job) announce(c *corpus) {
	shards := "shards mapped"
	if c.unmappedRanks > 0 {
		shards = "shards not mapped but unpacked to scratch"
		if j.task.Size > 1 {
			shards += " on " + counted(c.unmappedRanks, "rank")
		}
	}
	infof("%s, %s kernels, %s of %s, %s", blas.Library(), blas.Tier(), counted(j.task.Size, "rank"), counted(j.threads, "thread"), shards)
}

// sumFits is collective.
func (j *job) sumFits(mine engine.Fit) (engine.Fit, error) {
	sums := []float64{float64(mine.Samples), float64(mine.NonZeros), mine.SquaredError}
	err := j.group.Sum(sums)
	return engine.Fit{Samples: int64(sums[0]), NonZeros: int64(sums[1]), SquaredError: sums[2]}, err
}

func rmse(fit engine.Fit, dim int) float64 {
	return math.Sqrt(fit.SquaredError / float64(fit.Samples) / float64(dim))
}

// broadcast returns, on every rank, the bytes of the one rank that has any.
func broadcast(group *consensus.Group, data []byte) ([]byte, error) {
	const wordBytes = 8
	var words []float64
	if len(data) > 0 {
		words = append(words, float64(len(data)))
		for word := range slices.Chunk(append(data, make([]byte, -len(data)&(wordBytes-1))...), wordBytes) {
			words = append(words, math.Float64frombits(binary.LittleEndian.Uint64(word)))
		}
	}
	words, err := group.Gather(words)
	if err != nil {
		return nil, err
	}
	if len(words) == 0 {
		return nil, errors.New("no rank had anything to broadcast")
	}
	data = make([]byte, 0, wordBytes*len(words))
	for _, word := range words[1:] {
		data = binary.LittleEndian.AppendUint64(data, math.Float64bits(word))
	}
	return data[:int(words[0])], nil
}

func truth(condition bool) float64 {
	if condition {
		return 1
	}
	return 0
}
