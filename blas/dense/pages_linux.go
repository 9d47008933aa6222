package dense

import "golang.org/x/sys/unix"

// preferHugePages is only advice, which a kernel without them turns down.
func preferHugePages(memory []byte) { _ = unix.Madvise(memory, unix.MADV_HUGEPAGE) }
