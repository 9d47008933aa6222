#define _GNU_SOURCE
#include <malloc.h>
#include <pthread.h>
#include <sched.h>
#include <stdio.h>
#include <string.h>
#include <sys/auxv.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "startup.h"

enum { max_cpus = 8192, mebibyte = 1 << 20 };

// What the smallest job needs. Go reserves most of this address space, and never touches it.
enum { least_mebibytes = 1500, least_threads = 12, least_files = 24 };

static cpu_set_t given[max_cpus / CPU_SETSIZE];

static void refuse(const char *limit, rlim_t value, const char *remedy) {
	dprintf(2, "cksvd-run: cannot start under ulimit %s %llu: %s\n", limit, (unsigned long long)value, remedy);
	_exit(exit_failed);
}

static rlim_t limit_of(int resource) {
	struct rlimit limit = {RLIM_INFINITY, RLIM_INFINITY};
	getrlimit(resource, &limit);
	return resource == RLIMIT_NOFILE ? limit.rlim_max : limit.rlim_cur; // Go raises that one
}

// The data limit counts only memory that may be written.
static int has_room(size_t bytes, int protection) {
	void *room = __real_mmap(0, bytes, protection, MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
	return room != MAP_FAILED && munmap(room, bytes) == 0;
}

// Short of memory, OpenBLAS retries for ever, and Go's runtime dies with exit code 2.
static void check_limits(void) {
	if (limit_of(RLIMIT_AS) != RLIM_INFINITY && !has_room((size_t)least_mebibytes * mebibyte, PROT_NONE))
		refuse("-v", limit_of(RLIMIT_AS) >> 10, "it needs 2 GB of address space, and more for the shards that it maps; raise the limit");
	if (limit_of(RLIMIT_DATA) != RLIM_INFINITY && !has_room((size_t)400 * mebibyte, PROT_READ | PROT_WRITE))
		refuse("-d", limit_of(RLIMIT_DATA) >> 10, "it needs 700 MB, most of which it never touches; raise the limit");
	if (limit_of(RLIMIT_NOFILE) < least_files)
		refuse("-n", limit_of(RLIMIT_NOFILE), "it needs at least 24 open files; raise the limit");
}

// The OpenMP build of OpenBLAS maps 128 MB for every CPU of the node as it loads, unless the
// environment says otherwise. That cannot be changed this early, except by starting again.
static void restart_with_one_thread(char **arguments, char **environment) {
	size_t count = 0;
	while (environment[count]) count++;
	char *longer[count + 2];
	longer[0] = "OMP_NUM_THREADS=1"; // of two, the first counts
	memcpy(longer + 1, environment, (count + 1) * sizeof *environment);
	if (count == 0 || strcmp(environment[0], longer[0]) != 0) execve((const char *)getauxval(AT_EXECFN), arguments, longer);
}

// This runs before any library does. Seeing one CPU, a BLAS starts no threads of its
// own, which we never use, and which would spin on our cores and use up the limits.
static void before_libraries(int count, char **arguments, char **environment) {
	(void)count;
	check_limits();
	if (limit_of(RLIMIT_AS) != RLIM_INFINITY || limit_of(RLIMIT_DATA) != RLIM_INFINITY) restart_with_one_thread(arguments, environment);
	cpu_set_t one[max_cpus / CPU_SETSIZE] = {0};
	unsigned cpu = 0;
	syscall(SYS_getcpu, &cpu, 0, 0); // sched_getcpu crashes this early in an old glibc
	CPU_SET_S(cpu, sizeof one, one);
	if (sched_getaffinity(0, sizeof given, given) == 0) sched_setaffinity(0, sizeof one, one);
}
__attribute__((section(".preinit_array"), used)) static void (*const first)(int, char **, char **) = before_libraries;

static pthread_mutex_t gate = PTHREAD_MUTEX_INITIALIZER;

static void *wait_at_gate(void *nothing) {
	pthread_mutex_lock(&gate);
	pthread_mutex_unlock(&gate);
	return nothing;
}

// The limit counts all of the user's processes, so only trying tells what is left.
static void check_threads(void) {
	pthread_t threads[least_threads];
	pthread_mutex_lock(&gate);
	for (int i = 0; i < least_threads; i++)
		if (__real_pthread_create(&threads[i], 0, wait_at_gate, 0))
			refuse("-u", limit_of(RLIMIT_NPROC), "there is no room for 12 threads; raise the limit, or end other processes");
	pthread_mutex_unlock(&gate);
	for (int i = 0; i < least_threads; i++) pthread_join(threads[i], 0);
}

// This runs after the libraries, and before Go counts the CPUs.
__attribute__((constructor)) static void before_go(void) {
	// It also undoes OMP_PROC_BIND, by which OpenMP ties this thread, and so all later ones, to one core.
	sched_setaffinity(0, sizeof given, given);
	if (limit_of(RLIMIT_AS) != RLIM_INFINITY) mallopt(M_ARENA_MAX, 1); // else 64 MB for each thread
	check_limits(); // with what the libraries have left
	check_threads();
	// After each wait for a neighbour, Go's monitor thread wakes up to sixty times. Under
	// the batch policy, which all later threads inherit, it does not interrupt the work.
	if (sched_getscheduler(0) == SCHED_OTHER) sched_setscheduler(0, SCHED_BATCH, &(struct sched_param){0});
}
