/* Every back end fails with the code that the manual gives, and blames the right peer. */
#include "tests/conformance/cases/transfers.h"

static void assert_send_fails(struct urds_endpoint *from, const struct urds_addr *to, int error)
{
    struct urds_message message = {*to, "x", 1};
    void *room;
    assert_int_equal(urds_send(from, to, "x", 1, 0), error);
    assert_int_equal(urds_send_batch(from, &message, 1), error);
    assert_int_equal(urds_send_reserve(from, to, 1, &room), error);
    assert_int_equal(try_request(from, to, (struct urds_request){0}), error);
}

static void assert_is_no_destination(struct urds_endpoint *from, const char *host, int error)
{
    struct urds_link_info link = {.size = sizeof(link)};
    struct urds_addr to;
    assert_ok(urds_addr_resolve(&to, host, 4000));
    assert_send_fails(from, &to, error);
    assert_non_null(strstr(urds_last_error(), host));
    assert_int_equal(urds_link(from, &to, &link), error);
    assert_int_equal(urds_cancel(from, &to), 0);
    assert_int_equal(urds_flush(from, &to, 0), 0);
}

static void a_destination_must_be_one_host_of_the_same_family(void **state)
{
    (void)state;
    struct urds_endpoint *a = open_default();
    bool ipv4 = urds_addr_is_ipv4(urds_local(a));
    assert_is_no_destination(a, ipv4 ? "::1" : "127.0.0.1", -EAFNOSUPPORT);
    assert_is_no_destination(a, ipv4 ? "0.0.0.0" : "::", -EINVAL);
    assert_is_no_destination(a, ipv4 ? "224.0.0.1" : "ff01::1", -EINVAL);
    assert_int_equal(urds_last_id(a), 0);
}

static void a_send_past_max_peers_is_refused(void **state)
{
    (void)state;
    struct urds_endpoint *a = open_with((struct urds_attr){.max_peers = 1, .linger_ms = 1});
    struct urds_addr first = vacant_address(), second = vacant_address();
    send_message(a, &first, 0, 10);
    assert_send_fails(a, &second, -ENOBUFS);
    assert_non_null(strstr(urds_last_error(), "max_peers"));
}

/* With room for one peer, the second takes the place of the first. */
static void a_loss_is_reported_for_its_own_peer_after_that_peer_is_forgotten(void **state)
{
    (void)state;
    struct urds_endpoint *a = open_with((struct urds_attr){.max_peers = 1, .give_up_ms = 500});
    struct urds_addr lost = vacant_address(), innocent = vacant_address();
    send_message(a, &lost, 0, 10);
    await_event(a, URDS_EVENT_UNDELIVERABLE);
    void *room;
    eventually(urds_send_reserve(a, &innocent, 10, &room) == 0);
    assert_int_equal(urds_flush(a, &innocent, PATIENCE), 0);
    assert_int_equal(urds_flush(a, &lost, PATIENCE), -EHOSTUNREACH);
    assert_int_equal(urds_flush(a, NULL, PATIENCE), 0);
}

static void an_earlier_loss_does_not_fail_the_close(void **state)
{
    (void)state;
    struct urds_endpoint *a = open_with((struct urds_attr){.give_up_ms = 1000, .linger_ms = 30000});
    struct urds_endpoint *b = open_default();
    struct urds_addr lost = vacant_address();
    send_message(a, &lost, 0, 10);
    await_event(a, URDS_EVENT_UNDELIVERABLE);
    send_message(a, urds_local(b), 1, 10);
    assert_int_equal(close_endpoint(a), 0);
    expect_message(b, 1, 10);
}

#define assert_refuses_null(call)                                                                  \
    do {                                                                                           \
        urds_transport_parse(""); /* replaces the last message */                                  \
        assert_int_equal(call, -EINVAL);                                                           \
        assert_non_null(strstr(urds_last_error(), "not NULL"));                                    \
    } while (0)

/* The link is up and messages of the fast path's size are waiting, so that a call which forgot a
 * check would use the pointer. */
static void null_arguments_are_refused_and_cost_no_message(void **state)
{
    (void)state;
    struct urds_endpoint *a = open_default(), *b = open_default();
    const struct urds_addr *to = urds_local(b);
    struct urds_message no_data = {*to, NULL, 64};
    struct urds_link_info link = {.size = sizeof(link)};
    struct urds_region *region;
    char data[64] = "";
    void *room;
    exchange(a, b);
    for (uint64_t n = 0; n < 3; n++)
        send_message(b, urds_local(a), n, 64);
    expect_message(a, 0, 64);
    assert_refuses_null(urds_recv(a, NULL, NULL, 64));
    assert_refuses_null(urds_recv_borrow(a, NULL, NULL));
    assert_refuses_null(urds_recv_batch(a, NULL, 1));
    assert_refuses_null(urds_recv_batch(a, &no_data, 1));
    assert_refuses_null(urds_send(a, NULL, data, 64, 0));
    assert_refuses_null(urds_send(a, to, NULL, 64, 0));
    assert_refuses_null(urds_send_batch(a, NULL, 1));
    assert_refuses_null(urds_send_batch(a, &no_data, 1));
    assert_refuses_null(urds_send_reserve(a, NULL, 64, &room));
    assert_refuses_null(urds_send_reserve(a, to, 64, NULL));
    assert_refuses_null(urds_send_request(a, NULL));
    assert_refuses_null(urds_send_request(
        a, &(struct urds_request){.size = sizeof(struct urds_request), .peer = *to, .length = 1}));
    assert_refuses_null(urds_cancel(a, NULL));
    assert_refuses_null(urds_next_event(a, NULL));
    assert_refuses_null(urds_counters(a, NULL, 1));
    assert_refuses_null(urds_link(a, NULL, &link));
    assert_refuses_null(urds_link(a, to, NULL));
    assert_refuses_null(urds_region_register(a, NULL, 64, 0, &region));
    assert_refuses_null(urds_region_register(a, data, 64, 0, NULL));
    assert_refuses_null(urds_region_release(a, NULL));
    assert_refuses_null(urds_next_notices(a, NULL, 1));
    assert_int_equal(urds_region_cookie(a, NULL), 0);
    expect_message(a, 1, 64);
    expect_message(a, 2, 64);
    assert_ok(urds_send(a, to, NULL, 0, 0)); /* an empty message needs no data, and no buffer */
    await_readable(b);
    assert_int_equal(urds_recv(b, NULL, NULL, 0), 0);
    expect_nothing(b);
}

CASE_GROUP(error, CASE(a_destination_must_be_one_host_of_the_same_family),
           CASE(a_send_past_max_peers_is_refused),
           CASE(a_loss_is_reported_for_its_own_peer_after_that_peer_is_forgotten),
           CASE(an_earlier_loss_does_not_fail_the_close),
           CASE(null_arguments_are_refused_and_cost_no_message));
