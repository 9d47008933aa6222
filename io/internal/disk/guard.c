// Reading a mapped page that its file no longer has raises SIGBUS. Go can turn that into a panic
// only in Go code, and ours mostly happens inside OpenBLAS. So this handler runs before Go's: it
// puts zero pages in the place of a watched mapping, notes the fault and lets the read go on.

#include "guard.h"

#include <errno.h>
#include <signal.h>
#include <stdatomic.h>
#include <sys/mman.h>

enum { SLOTS = 1 << 16 }; // Linux allows a process about as many mappings

static struct {
	char *_Atomic start; // NULL while the slot is free
	atomic_size_t length;
	atomic_int faulted;
} slots[SLOTS];

static atomic_int used, any_fault;
static int first_free; // no slot before this one is free
static struct sigaction go_action;

static void on_sigbus(int number, siginfo_t *info, void *context) {
	char *address = info->si_addr;
	for (int i = 0; info->si_code > 0 && i < used; i++) {
		char *start = slots[i].start;
		if (start == NULL || address < start || address >= start + slots[i].length)
			continue;
		slots[i].faulted = 1;
		any_fault = 1;
		int saved = errno;
		void *zeros = mmap(start, slots[i].length, PROT_READ, MAP_FIXED | MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
		errno = saved;
		if (zeros != MAP_FAILED)
			return;
	}
	go_action.sa_sigaction(number, info, context);
}

int guard_add(void *start, size_t length) {
	if (used == 0) {
		struct sigaction action = {.sa_sigaction = on_sigbus, .sa_flags = SA_SIGINFO | SA_ONSTACK | SA_RESTART};
		sigfillset(&action.sa_mask);
		sigaction(SIGBUS, &action, &go_action);
	}
	while (first_free < used && slots[first_free].start != NULL)
		first_free++;
	if (first_free == SLOTS)
		return -1;
	slots[first_free].faulted = 0;
	slots[first_free].length = length;
	slots[first_free].start = start;
	if (first_free == used)
		used++;
	return first_free;
}

void guard_remove(int slot) {
	slots[slot].start = NULL;
	if (slot < first_free)
		first_free = slot;
}

int guard_faulted(int slot) { return slots[slot].faulted; }

void *guard_any_fault(void) { return &any_fault; }
