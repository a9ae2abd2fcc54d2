// For LD_PRELOAD. The thread that starts the process's Nth thread gets no more memory, as when that thread's stack took
// the last of it. N is $STARVE_AT_THREAD, and a line on standard error says that it was reached. The main thread is
// spared, since it must print the error.

#include <dlfcn.h>
#include <errno.h>
#include <pthread.h>
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

void* __libc_malloc(size_t size);
void* __libc_calloc(size_t count, size_t size);

static atomic_int threads_started;
static _Thread_local int is_starved;

static void* refuse(void) {
    errno = ENOMEM;
    return NULL;
}

void* malloc(size_t size) { return is_starved ? refuse() : __libc_malloc(size); }

void* calloc(size_t count, size_t size) { return is_starved ? refuse() : __libc_calloc(count, size); }

int pthread_create(pthread_t* thread, const pthread_attr_t* attributes, void* (*work)(void*), void* argument) {
    typeof(pthread_create)* create = dlsym(RTLD_NEXT, "pthread_create");
    const int status = create(thread, attributes, work, argument);
    if (++threads_started == atoi(getenv("STARVE_AT_THREAD"))) {
        fputs("reached that thread\n", stderr);
        is_starved = gettid() != getpid();
    }
    return status;
}
