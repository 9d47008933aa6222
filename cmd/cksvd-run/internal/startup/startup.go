// Package startup guards the moments before main, in which the libraries that
// we link and Go's runtime set themselves up. Importing it is all that is needed.
// Only a program may: a shared library cannot run ahead of its host.
package startup

import "C" // builds startup.c

import "runtime/debug"

// Go's default for a crash is exit code 2, which here means bad input.
func init() { debug.SetTraceback("crash") }
