// Package manual holds the tests of the README and docs: that their links lead somewhere, and that
// the worked examples do what their pages show.
package manual
