#include "preload/libc.h"

#include <dlfcn.h>

#define AS_CALL_NAME(name) #name,

void *_Atomic libc_calls[CALL_COUNT];

void *libc_look_up(enum call call)
{
    static const char *const names[] = {CALLS(AS_CALL_NAME)};
    void *found = dlsym(RTLD_NEXT, names[call]);

    atomic_store_explicit(&libc_calls[call], found, memory_order_relaxed);
    return found;
}

/* dlsym is not safe in a signal handler or in the child of a fork, where these calls are. */
__attribute__((constructor)) static void look_up_all(void)
{
    for (enum call call = 0; call < CALL_COUNT; call++)
        libc_look_up(call);
}
