/* The public calls on endpoints for kernel peers. Two gateways of this process face each other
 * over TCP, at loopback addresses that no other run uses. */
#include <errno.h>
#include <poll.h>
#include <setjmp.h>
#include <stdarg.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>
#include <urds_remote.h>

#include <cmocka.h>

#define PATIENCE 30000000000

static struct urds_endpoint *near, *far;

static struct urds_addr address(uint32_t host, uint16_t port)
{
    struct urds_addr addr = {.ip.s6_addr = {[10] = 0xff, 0xff}, .port = port};

    addr.ip.s6_addr32[3] = htonl(0x7f000000 | (1 + getpid() % 0xffffe) << 4 | host);
    return addr;
}

static struct urds_endpoint *open_at(uint32_t host, uint32_t give_up_ms)
{
    struct urds_attr attr = {.size = sizeof(attr),
                             .flags = URDS_OPEN_KERNEL_PEERS,
                             .local = address(host, 0),
                             .transport = URDS_TRANSPORT_TCP,
                             .send_buffer = 1000,
                             .give_up_ms = give_up_ms,
                             .linger_ms = 1};
    struct urds_endpoint *endpoint = NULL;

    if (urds_open(&endpoint, &attr))
        fail_msg("%s", urds_last_error());
    return endpoint;
}

static int open_both(void **state)
{
    (void)state;
    near = open_at(1, 0);
    far = open_at(2, 0);
    return 0;
}

static int close_both(void **state)
{
    (void)state;
    urds_close(near);
    urds_close(far);
    return 0;
}

static void assert_receives(const char *text)
{
    struct urds_addr from;
    const void *data;

    assert_int_equal(urds_wait(far, URDS_READABLE, PATIENCE), URDS_READABLE);
    assert_int_equal(urds_recv_borrow(far, &from, &data), strlen(text));
    assert_memory_equal(data, text, strlen(text));
    assert_memory_equal(&from, urds_local(near), sizeof(from));
}

static struct urds_event await_event(struct urds_endpoint *endpoint, enum urds_event_type type)
{
    struct urds_event event = {.size = sizeof(event)};

    while (urds_next_event(endpoint, &event) || event.type != type)
        assert_int_equal(urds_wait(endpoint, URDS_EVENT, PATIENCE), URDS_EVENT);
    return event;
}

static void every_way_of_sending_arrives_in_order_through_a_reset(void **state)
{
    const struct urds_addr *to = urds_local(far);
    const struct urds_message batch[] = {{*to, "one", 3}, {*to, "", 0}};
    void *place;

    (void)state;
    assert_int_equal(urds_send_batch(near, batch, 2), 2);
    assert_receives("one");
    assert_int_equal(urds_reset(near, to), 1);
    assert_int_equal(urds_send_reserve(near, to, 100, &place), 0);
    memcpy(place, "three", 5);
    assert_int_equal(urds_send_commit(near, 5, 0), 0);
    assert_int_equal(urds_send_commit(near, 5, 0), -EINVAL);
    assert_int_equal(urds_last_id(near), 3);
    assert_int_equal(urds_flush(near, to, PATIENCE), 0);
    assert_receives("");
    /* Over the kernel's TCP protocol, a flush means only that the peer's TCP stack has it. */
    assert_int_equal(urds_wait(far, URDS_READABLE, PATIENCE), URDS_READABLE);
    assert_int_equal(urds_recv(far, NULL, &(char){0}, 1), -EMSGSIZE);
    assert_receives("three");
    assert_int_equal(urds_wait(far, URDS_READABLE, 0), 0);
    assert_int_equal(await_event(near, URDS_EVENT_LINK_DOWN).reason, URDS_REASON_RESET);
}

static void the_descriptor_announces_a_message_and_a_wait_can_be_interrupted(void **state)
{
    struct pollfd descriptor = {.fd = urds_fd(far), .events = POLLIN};

    (void)state;
    urds_interrupt(far);
    assert_int_equal(urds_wait(far, URDS_READABLE, -1), -EINTR);
    assert_int_equal(urds_arm(far, URDS_READABLE), 0);
    assert_int_equal(poll(&descriptor, 1, 0), 0);
    assert_int_equal(urds_send(near, urds_local(far), "x", 1, 0), 0);
    assert_int_equal(poll(&descriptor, 1, PATIENCE / 1000000), 1);
    assert_int_equal(urds_arm(far, URDS_READABLE), URDS_READABLE);
}

static void an_absent_peer_fills_only_its_own_buffer_until_a_cancel(void **state)
{
    static const char large[2000];
    const struct urds_addr absent = address(3, 4000);
    struct urds_request request = {
        .size = sizeof(request), URDS_NOTIFY, absent, large, sizeof(large), .token = 42};
    struct urds_notice notice;

    (void)state;
    assert_int_equal(urds_send_request(near, &request), 0);
    assert_int_equal(urds_send(near, &absent, "x", 1, 0), -EAGAIN);
    assert_int_equal(urds_send(near, urds_local(far), "free", 4, 0), 0);
    assert_receives("free");
    assert_int_equal(urds_wait(near, URDS_WRITABLE, 0), 0);
    assert_int_equal(urds_cancel(near, &absent), 1);
    assert_int_equal(urds_wait(near, URDS_WRITABLE, PATIENCE), URDS_WRITABLE);
    assert_int_equal(urds_next_notices(near, &notice, 1), 1);
    assert_int_equal(notice.token, 42);
    assert_int_equal(notice.status, URDS_STATUS_CANCELLED);
}

static void a_flush_says_once_that_messages_were_given_up(void **state)
{
    const struct urds_addr absent = address(3, 4000);
    struct urds_endpoint *hasty = open_at(1, 20);

    (void)state;
    assert_int_equal(urds_send(hasty, &absent, "x", 1, 0), 0);
    assert_int_equal(urds_flush(hasty, NULL, PATIENCE), -EHOSTUNREACH);
    assert_int_equal(urds_flush(hasty, NULL, PATIENCE), 0);
    assert_int_equal(await_event(hasty, URDS_EVENT_UNDELIVERABLE).unsent, 1);
    assert_int_equal(urds_close(hasty), 0);
}

static void what_a_kernel_cannot_take_is_refused(void **state)
{
    static char large[(1 << 20) + 1];
    const struct urds_addr probe_port = address(2, 1);
    struct urds_region *region;

    (void)state;
    assert_int_equal(urds_send(near, urds_local(far), large, sizeof(large), 0), -EMSGSIZE);
    assert_int_equal(urds_send(near, &probe_port, "", 0, 0), -EINVAL);
    assert_int_equal(urds_region_register(near, large, 8, URDS_REGION_READ, &region), -EOPNOTSUPP);
}

static void a_forked_child_is_refused_and_leaves_its_parent_working(void **state)
{
    int status;
    pid_t child = fork();

    (void)state;
    if (!child)
        _exit(urds_send(near, urds_local(far), "", 0, 0) != -EBADF || urds_close(near) != -EBADF);
    assert_int_equal(waitpid(child, &status, 0), child);
    assert_int_equal(status, 0);
    assert_int_equal(urds_send(near, urds_local(far), "parent", 6, 0), 0);
    assert_receives("parent");
}

#define WITH_BOTH(test) cmocka_unit_test_setup_teardown(test, open_both, close_both)

int main(void)
{
    const struct CMUnitTest tests[] = {
        WITH_BOTH(every_way_of_sending_arrives_in_order_through_a_reset),
        WITH_BOTH(the_descriptor_announces_a_message_and_a_wait_can_be_interrupted),
        WITH_BOTH(an_absent_peer_fills_only_its_own_buffer_until_a_cancel),
        WITH_BOTH(a_flush_says_once_that_messages_were_given_up),
        WITH_BOTH(what_a_kernel_cannot_take_is_refused),
        WITH_BOTH(a_forked_child_is_refused_and_leaves_its_parent_working),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
