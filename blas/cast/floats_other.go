//go:build noasm || !amd64

package cast

func floats[To, From number]([]To, []From) bool { return false }
