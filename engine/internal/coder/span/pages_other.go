//go:build !linux

package span

func preferHugePages([]byte) {}
