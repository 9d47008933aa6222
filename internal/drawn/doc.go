// Package drawn holds one test of everything together: whole jobs, drawn at random.
//
// A job is samples, their storage, settings and a layout. It is run in the plainest way, and a slow
// model in float64 judges the codes. Then it is run by the command in its layout, by Python and by Go,
// which must all give the same. The reported error must be that of what decode gives back, and no input
// may change. Or else every way in refuses the job, and names the cause.
// Some jobs go on to select or compare, and some are small pictures for denoise and inpaint.
//
// The test drives only what the manual shows, so it also runs against another release:
//
//	make python
//	go test ./internal/drawn -build "$PWD" -rapid.checks 500 -rapid.seed 0
//
// A failure shrinks to a small job, printed as JSON. -job runs that one again, -keep leaves its files, and
// -survey goes on past failures and lists them all. Jobs that once failed are kept in testdata/found.jsonl.
//
// To add a feature, give it a field and a draw in job_test.go. A setting also needs a row in
// settings_test.go and its meaning in the model, a kind of file a writer in testdata/worker.py,
// and a new promise a step in trial_test.go or a row in mishaps_test.go.
package drawn
