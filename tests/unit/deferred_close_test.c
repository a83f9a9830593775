/* The threads that close what an untrusted peer sent. */
#include <pthread.h>
#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <sys/wait.h>
#include <unistd.h>

#include <cmocka.h>

#include "rds/socket/deferred_close.h"

/* Returns, other than NULL, once the descriptor was closed. */
static void *dispose_of_a_pipe(void *token)
{
    int ends[2];
    char byte;

    if (pipe(ends))
        return NULL;
    deferred_close(ends[1]);

    ssize_t length = read(ends[0], &byte, 1);

    close(ends[0]);
    return length == 0 ? token : NULL;
}

/* The library's own fork handler waits like this for the control thread, which may be disposing. */
static void await_another_threads_close(void)
{
    pthread_t thread;

    assert_int_equal(pthread_create(&thread, NULL, dispose_of_a_pipe, NULL), 0);
    pthread_join(thread, NULL);
}

static void a_fork_does_not_lock_out_a_thread_that_it_waits_for(void **state)
{
    int status;

    alarm(30);
    pthread_atfork(await_another_threads_close, NULL, NULL);
    assert_non_null(dispose_of_a_pipe(state));

    pid_t child = fork();

    if (child == 0)
        _exit(0);
    assert_int_equal(waitpid(child, &status, 0), child);
    assert_int_equal(status, 0);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_fork_does_not_lock_out_a_thread_that_it_waits_for)};

    return cmocka_run_group_tests(tests, NULL, NULL);
}
