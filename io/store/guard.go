// Package store is the one way to write a file. It keeps outputs whole, holds them against other jobs,
// keeps the pieces from which a job resumes, and tells whether an input is still the same.
package store

// A Guard stands between one job and the file system.
type Guard struct{}

// An Output is a path that a job writes. Every writer takes one, and only a Guard gives one.
type Output struct {
	guard *Guard
	path  string
}

// At returns the output at path.
func (g *Guard) At(path string) Output { return Output{g, path} }

// Path is as it was given.
func (o Output) Path() string { return o.path }
