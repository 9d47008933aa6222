#include <stddef.h>

// guard_add watches a mapping and returns its slot, or -1 if all are taken. Callers take turns.
int guard_add(void *start, size_t length);
void guard_remove(int slot);
int guard_faulted(int slot);
// guard_any_fault points to an int that is non-zero once any watched mapping has faulted.
void *guard_any_fault(void);
