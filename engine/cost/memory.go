package cost

// processBytes is what a rank takes before it has any work, with the garbage that a small job leaves lying.
const processBytes = 8 << 20

// Memory is the peak of a rank's own memory. Mapped shards are left out, and so are the
// arrays of a stored batch, which move to files if they must.
func (j Job) Memory(ranks, threads int, checkpoints bool) int64 {
	const wide = 8 // bytes of a float64 or an exact sum
	number, atoms := float64(j.NumberBytes()), float64(j.Atoms)
	bytes := float64(j.FixedBytes(j.Atoms, j.Dim, threads))

	// The state is the atoms, counted above, and perhaps their average and velocity. That is wide only once it is saved.
	state, sums := 1.0, 0.0
	if j.Preset == "fast" {
		state++
	}
	if j.Descends() {
		state++
		sums = wide + number - (wide - number)
		_, batch := j.Batches()
		bytes += (4 + number) * min(float64(batch), j.Schedule(j.Dim, 0).Kept()) * j.NonZeros() / float64(ranks)
		bytes += float64(j.GroupBytes(j.Dim))
	}
	// The result is one copy, unless it lies where the sums did. A pause needs the state, or else the result of ranks that may be an iteration apart.
	snapshots := 1.0
	if checkpoints {
		snapshots = state
	} else if j.Preset != "fast" {
		snapshots = float64(min(ranks, 2))
	} else if j.Descends() {
		snapshots = 0
	}
	return processBytes + int64(bytes+atoms*float64(j.Dim)*(wide*(state-1+snapshots)+sums))
}
