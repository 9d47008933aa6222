// As it loads, Go's runtime takes over SIGPIPE and SIGURG. The library needs neither: it opens no
// pipe, and is linked to run without preemption by signal. So the host gets both back.
// It also raises the limit on open files, which the host and its children may have set for a reason.
// Go keeps the signals of faults, and passes on those that are not its own.

#include <signal.h>
#include <stddef.h>
#include <sys/resource.h>

static struct sigaction on_pipe, on_urgent;
static struct rlimit open_files;

// The priority puts this before the runtime's own constructor.
__attribute__((constructor(101))) static void remember_host(void) {
	sigaction(SIGPIPE, NULL, &on_pipe);
	sigaction(SIGURG, NULL, &on_urgent);
	getrlimit(RLIMIT_NOFILE, &open_files);
}

void cksvd_free(void *memory);

void cksvd_restore_host(void) {
	cksvd_free(NULL); // the runtime starts on a thread of its own, and any call into Go waits for that
	setrlimit(RLIMIT_NOFILE, &open_files);
	sigaction(SIGPIPE, &on_pipe, NULL);
	sigaction(SIGURG, &on_urgent, NULL);
}
