/* The event loop's turns. */
#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <sys/epoll.h>
#include <unistd.h>

#include <cmocka.h>

#include "rds/base/loop.h"

static int calls;

static void handle_one_event(struct watch *watch, uint32_t events)
{
    (void)events;
    if (++calls == 100)
        eventfd_clear(watch->fd);
}

static void many_control_events_are_spread_over_turns_and_none_is_forgotten(void **state)
{
    struct watch watch = {.ready = handle_one_event};
    struct loop loop;
    int fd = eventfd(1, EFD_CLOEXEC | EFD_NONBLOCK);

    (void)state;
    assert_int_equal(loop_open(&loop), 0);
    assert_int_equal(loop_add(&loop, &watch, WATCH_CONTROL, fd, EPOLLIN), 0);
    assert_true(loop_run_control(&loop));
    assert_int_equal(calls, 64);
    assert_true(loop.control_ready);
    assert_true(loop_run_control(&loop));
    assert_int_equal(calls, 100);
    assert_false(loop.control_ready);
    loop_remove(&loop, &watch);
    loop_close(&loop);
    close(fd);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(many_control_events_are_spread_over_turns_and_none_is_forgotten),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
