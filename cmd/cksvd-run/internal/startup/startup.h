#include <pthread.h>
#include <sys/types.h>

enum { exit_failed = 80 };

// These are the C library's own, which fail without ending the process.
void *__real_mmap(void *address, size_t bytes, int protection, int flags, int file, off_t offset);
int __real_pthread_create(pthread_t *thread, const pthread_attr_t *attributes, void *(*run)(void *), void *argument);

void startup_watch_group(long long bytes);
