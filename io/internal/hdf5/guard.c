// Damage in the parts of a file that have no checksum can make libhdf5 crash, or loop for ever.

#include "shim.h"

#include <pthread.h>
#include <signal.h>
#include <stdatomic.h>
#include <string.h>
#include <time.h>
#include <unistd.h>

static _Thread_local int inside; // this thread is in libhdf5
static _Atomic clockid_t caller_clock;
static char last_words[8192];
static int exit_code;
static struct sigaction go_actions[NSIG];

void ck_enter(void) {
	clockid_t clock;
	if (pthread_getcpuclockid(pthread_self(), &clock) == 0)
		caller_clock = clock;
	inside = 1;
}

void ck_leave(void) { inside = 0; }

double ck_caller_seconds(void) {
	struct timespec used = {0};
	clock_gettime(caller_clock, &used);
	return used.tv_sec + 1e-9 * used.tv_nsec;
}

void ck_set_last_words(const char *text) { strncpy(last_words, text, sizeof last_words - 1); }

static void on_crash(int number, siginfo_t *info, void *context) {
	if (inside && last_words[0] != 0 && write(STDERR_FILENO, last_words, strlen(last_words)) >= 0)
		_exit(exit_code);
	go_actions[number].sa_sigaction(number, info, context);
}

void ck_catch_crashes(int code) {
	exit_code = code;
	struct sigaction action = {.sa_sigaction = on_crash, .sa_flags = SA_SIGINFO | SA_ONSTACK | SA_RESTART};
	sigfillset(&action.sa_mask);
	for (const int *number = (const int[]){SIGSEGV, SIGFPE, SIGABRT, 0}; *number != 0; number++)
		sigaction(*number, &action, &go_actions[*number]);
}
