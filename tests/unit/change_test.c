/* urds_set and urds_retire, over shm and tcp. */
#include <errno.h>
#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <urds.h>

#include <cmocka.h>

#define PATIENCE_NS 30000000000LL

static struct urds_endpoint *open_on(enum urds_transport transport, uint16_t port)
{
    struct urds_attr attr = {.size = sizeof(attr), .transport = transport, .linger_ms = 1};
    struct urds_endpoint *endpoint;

    assert_int_equal(urds_addr_resolve(&attr.local, "127.0.0.1", port), 0);
    assert_int_equal(urds_open(&endpoint, &attr), 0);
    return endpoint;
}

static void settings_hold_from_then_on(void **state)
{
    static char message[10000];
    struct urds_endpoint *a = open_on(URDS_TRANSPORT_TCP, 0), *b = open_on(URDS_TRANSPORT_TCP, 0);
    struct urds_link_info link = {.size = sizeof(link)};
    struct urds_addr nobody = *urds_local(b);

    (void)state;
    urds_close(b);
    assert_int_equal(urds_set(a, URDS_SET_TOS, 256), -EINVAL);
    assert_int_equal(urds_set(a, URDS_SET_RECEIVE_BUFFER, 0), -EINVAL);
    assert_int_equal(urds_set(a, (enum urds_setting)3, 1), -EINVAL);
    assert_int_equal(urds_set(NULL, URDS_SET_TOS, 1), -EINVAL);
    assert_int_equal(urds_set(a, URDS_SET_TOS, 32), 0);
    assert_int_equal(urds_set(a, URDS_SET_SEND_BUFFER, 1), 0);
    assert_int_equal(urds_send(a, &nobody, message, sizeof(message), 0), 0);
    assert_int_equal(urds_send(a, &nobody, message, sizeof(message), 0), -EAGAIN);
    assert_int_equal(urds_link(a, &nobody, &link), 0);
    assert_int_equal(link.path.tos, 32);
    assert_int_equal(urds_set(a, URDS_SET_SEND_BUFFER, 100000), 0);
    assert_int_equal(urds_wait(a, URDS_WRITABLE, 0), URDS_WRITABLE);
    urds_close(a);
}

static void a_larger_receive_buffer_lets_a_waiting_large_message_in(void **state)
{
    static char large[300000];
    struct urds_endpoint *a = open_on(URDS_TRANSPORT_SHM, 0), *b = open_on(URDS_TRANSPORT_SHM, 0);

    (void)state;
    assert_int_equal(urds_set(b, URDS_SET_RECEIVE_BUFFER, 1), 0);
    assert_int_equal(urds_send(a, urds_local(b), large, 1, 0), 0);
    assert_int_equal(urds_flush(a, NULL, PATIENCE_NS), 0);
    assert_int_equal(urds_send(a, urds_local(b), large, sizeof(large), 0), 0);
    assert_int_equal(urds_wait(b, URDS_NOTICE, 0), 0);
    assert_int_equal(urds_flush(a, NULL, 0), -ETIMEDOUT);
    assert_int_equal(urds_set(b, URDS_SET_RECEIVE_BUFFER, 10 * sizeof(large)), 0);
    assert_int_equal(urds_flush(a, NULL, PATIENCE_NS), 0);
    urds_close(a);
    urds_close(b);
}

static int receive_in_order(struct urds_endpoint *endpoint, int expected)
{
    for (int number; urds_recv(endpoint, NULL, &number, sizeof(number)) > 0; expected++)
        assert_int_equal(number, expected);
    return expected;
}

/* The first endpoint takes little, so most messages are still with the sender when it retires. */
static void check_passing_on(enum urds_transport transport)
{
    enum {
        MESSAGES = 100000
    };
    struct urds_endpoint *sender = open_on(transport, 0), *receiver = open_on(transport, 0);
    const struct urds_addr port = *urds_local(receiver);

    assert_int_equal(urds_set(receiver, URDS_SET_RECEIVE_BUFFER, 1), 0);
    assert_int_equal(urds_set(sender, URDS_SET_SEND_BUFFER, 100 * MESSAGES), 0);
    for (int number = 0; number < MESSAGES; number++)
        assert_int_equal(urds_send(sender, &port, &number, sizeof(number), 0), 0);
    assert_int_equal(urds_wait(receiver, URDS_READABLE, PATIENCE_NS), URDS_READABLE);
    assert_int_equal(urds_retire(receiver), 0);

    int next = receive_in_order(receiver, 0);

    assert_in_range(next, 1, MESSAGES - 1);
    urds_close(receiver);
    receiver = open_on(transport, port.port);
    while (next < MESSAGES) {
        assert_int_equal(urds_wait(receiver, URDS_READABLE, PATIENCE_NS), URDS_READABLE);
        next = receive_in_order(receiver, next);
    }
    urds_close(receiver);
    urds_close(sender);
}

static void a_retired_endpoints_port_passes_on_with_no_message_lost(void **state)
{
    (void)state;
    check_passing_on(URDS_TRANSPORT_SHM);
    check_passing_on(URDS_TRANSPORT_TCP);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(settings_hold_from_then_on),
        cmocka_unit_test(a_larger_receive_buffer_lets_a_waiting_large_message_in),
        cmocka_unit_test(a_retired_endpoints_port_passes_on_with_no_message_lost),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
