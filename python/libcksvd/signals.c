// As it loads, Go's runtime takes over SIGPIPE and SIGURG. The library needs neither: it opens no
// pipe, and is linked to run without preemption by signal. So the host gets both back.
// Go keeps the signals of faults, and passes on those that are not its own.

#include <signal.h>
#include <stddef.h>

static struct sigaction on_pipe, on_urgent;

// The priority puts this before the runtime's own constructor.
__attribute__((constructor(101))) static void remember_signals(void) {
	sigaction(SIGPIPE, NULL, &on_pipe);
	sigaction(SIGURG, NULL, &on_urgent);
}

void cksvd_restore_signals(void) {
	sigaction(SIGPIPE, &on_pipe, NULL);
	sigaction(SIGURG, &on_urgent, NULL);
}
