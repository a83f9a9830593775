/* The library's own threads. */
#pragma once

#include <pthread.h>

/* The thread blocks every signal, since those are the program's. Fails through explain(). */
int thread_start(pthread_t *thread, const char *name, void *(*run)(void *), void *argument);
