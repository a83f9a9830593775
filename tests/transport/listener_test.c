/* Floods of connections and a lack of descriptors, on shm and on tcp. */
#include <errno.h>
#include <fcntl.h>
#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>
#include <sys/resource.h>
#include <unistd.h>

#include <cmocka.h>

#include "rds/socket/pending.h"
#include "rds/transport/shm/name.h"
#include "rds/transport/shm/shm.h"
#include "rds/transport/tcp/tcp.h"
#include "tests/transport/rig.h"

static transport_open_fn *open_transport;

static int call(const struct rig *rig)
{
    int fd = open_transport == tcp_open ? raw_tcp_connect(&rig->address)
                                        : shm_name_connect(&rig->address);
    assert_true(fd >= 0);
    return fd;
}

static void
a_flood_of_silent_connections_meets_a_limit_and_a_deadline_and_locks_nobody_out(void **state)
{
    (void)state;
    enum {
        SURPLUS = 44,
        FLOOD = PENDING_LIMIT + SURPLUS
    };
    struct rig *server = rig_open(open_transport), *client = rig_open(open_transport);
    int connections[FLOOD];
    for (int i = 0; i < FLOOD; i++) {
        connections[i] = call(server);
        rig_run(server);
    }
    for (int i = 0; i < SURPLUS; i++)
        RIG_UNTIL(server, raw_is_closed(connections[i]));
    assert_false(raw_is_closed(connections[FLOOD - 1]));
    struct rig_link *link = rig_connect(client, server);
    RIG_UNTIL(server, (rig_wakes(server, 50), raw_is_closed(connections[FLOOD - 1])));
    for (int i = 0; i < FLOOD; i++) {
        assert_true(raw_is_closed(connections[i]));
        close(connections[i]);
    }
    struct frame frame;
    assert_int_equal(rig_send(link, 1, FRAME_MIN), 0);
    RIG_UNTIL(server, rig_poll(server, &frame, 1) == 1);
    rig_close(client);
    rig_close(server);
}

static void a_lack_of_descriptors_pauses_the_listener_and_fails_a_dial_by_name(void **state)
{
    (void)state;
    struct rig *server = rig_open(open_transport), *client = rig_open(open_transport);
    struct hello_bytes hello = {{0}};
    struct rig_link *waiting = rig_dial(client, &server->address, &hello);
    struct rlimit usual;
    assert_int_equal(getrlimit(RLIMIT_NOFILE, &usual), 0);
    int lowest_free = open("/dev/null", O_RDONLY);
    close(lowest_free);
    assert_int_equal(
        setrlimit(RLIMIT_NOFILE, &(struct rlimit){(rlim_t)lowest_free, usual.rlim_max}), 0);

    enum urds_reason failure = rig_dial(client, &server->address, &hello)->failure;
    int wakes = 0;
    for (uint64_t until = monotonic_now() + 200 * MILLISECOND; monotonic_now() < until;
         rig_run(server))
        wakes += rig_wakes(server, 10);
    assert_int_equal(setrlimit(RLIMIT_NOFILE, &usual), 0);

    assert_int_equal(failure, URDS_REASON_RESOURCES);
    assert_in_range(wakes, 1, 12);
    RIG_UNTIL(server, (rig_run(client), waiting->up));
    rig_close(client);
    rig_close(server);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(
            a_flood_of_silent_connections_meets_a_limit_and_a_deadline_and_locks_nobody_out),
        cmocka_unit_test(a_lack_of_descriptors_pauses_the_listener_and_fails_a_dial_by_name),
    };
    open_transport = shm_transport_open;
    int failed = cmocka_run_group_tests_name("shm", tests, NULL, NULL);
    open_transport = tcp_open;
    return failed + cmocka_run_group_tests_name("tcp", tests, NULL, NULL);
}
