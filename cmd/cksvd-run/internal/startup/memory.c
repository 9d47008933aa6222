// When Go's runtime cannot get memory it prints the stack of every goroutine, and in a control group the kernel
// kills the process without a word. Jobs refuse what they can foresee. This ends the rest with one line.
// The runtime asks the C library for its memory and threads, and the linker leads those calls here.

#include <errno.h>
#include <fcntl.h>
#include <pthread.h>
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <unistd.h>

#include "startup.h"

static _Atomic long long group_limit;

void startup_watch_group(long long bytes) { group_limit = bytes; }

static const char *ulimit_in_force(void) {
	struct rlimit limit;
	if (getrlimit(RLIMIT_AS, &limit) == 0 && limit.rlim_cur != RLIM_INFINITY) return "ulimit -v";
	if (getrlimit(RLIMIT_DATA, &limit) == 0 && limit.rlim_cur != RLIM_INFINITY) return "ulimit -d";
	return 0;
}

// It may not allocate. A child of --ranks leaves the line to its parent, as tellParent does.
static _Noreturn void give_up(const char *what, const char *limit) {
	static atomic_flag ending = ATOMIC_FLAG_INIT;
	while (atomic_flag_test_and_set(&ending)) pause();
	const char *parent = getenv("CKSVD_ERROR_LOG");
	int log = parent ? open(parent, O_WRONLY | O_APPEND) : -1;
	char line[256];
	int length = snprintf(line, sizeof line, "%s%s: the job needs more than %s allows; raise that, or use fewer atoms, threads or ranks on a node\n",
		log < 0 ? "cksvd-run: " : "", what, limit);
	(void)!write(log < 0 ? 2 : log, line, length);
	_exit(exit_failed);
}

// Pages of mapped files do not count, since the kernel takes those back.
static long long own_bytes(void) {
	char text[128] = {0};
	long long resident = 0, of_files = 0;
	int file = open("/proc/self/statm", O_RDONLY | O_CLOEXEC);
	if (read(file, text, sizeof text - 1) > 0) sscanf(text, "%*d %lld %lld", &resident, &of_files);
	close(file);
	return (resident - of_files) * sysconf(_SC_PAGESIZE);
}

void *__wrap_mmap(void *address, size_t bytes, int protection, int flags, int file, off_t offset) {
	int heap_grows = (flags & MAP_FIXED) && (flags & MAP_ANONYMOUS) && (protection & PROT_WRITE);
	if (heap_grows && group_limit > 0 && own_bytes() + (long long)bytes > group_limit) give_up("out of memory", "its control group");
	void *memory = __real_mmap(address, bytes, protection, flags, file, offset);
	if (memory == MAP_FAILED && errno == ENOMEM && (flags & MAP_ANONYMOUS)) give_up("out of memory", ulimit_in_force() ?: "this machine");
	return memory;
}

int __wrap_pthread_create(pthread_t *thread, const pthread_attr_t *attributes, void *(*run)(void *), void *argument) {
	enum { tries = 20 }; // the runtime's own
	static _Thread_local int failures;
	int error = __real_pthread_create(thread, attributes, run, argument);
	failures = error == EAGAIN ? failures + 1 : 0;
	if (failures == tries) give_up("out of memory or threads", ulimit_in_force() ?: "ulimit -u, or its control group,");
	return error;
}
