// Package storetest lets tests write files outside any job.
package storetest

import "example.com/cksvd/io/store"

// At returns an output whose guard knows no inputs.
func At(path string) store.Output { return new(store.Guard).At(path) }
