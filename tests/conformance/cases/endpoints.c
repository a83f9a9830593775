/* Binding, closing, and the limits that an endpoint sets on its peers. */
#include <glob.h>
#include <stdio.h>

#include "tests/conformance/cases/cases.h"

static int try_open(struct urds_attr attr)
{
    struct urds_endpoint *endpoint;
    int result = urds_open(&endpoint, &attr);
    if (result == 0)
        urds_close(endpoint);
    return result;
}

static size_t count_descriptors(void)
{
    glob_t found;
    assert_int_equal(glob("/proc/self/fd/*", GLOB_NOSORT, NULL, &found), 0);
    size_t count = found.gl_pathc;
    globfree(&found);
    return count;
}

static void port_zero_picks_a_free_port(void **state)
{
    (void)state;
    struct urds_attr attr = attr_for((struct urds_attr){0}, 0);
    struct urds_endpoint *a, *b, *other = open_default();
    assert_ok(urds_open(&a, &attr));
    assert_ok(urds_open(&b, &attr));
    assert_true(urds_local(a)->port != 0 && urds_local(a)->port != urds_local(b)->port);
    exchange(a, other);
    exchange(b, other);
    assert_ok(urds_close(a));
    assert_ok(urds_close(b));
}

static void a_port_in_use_is_refused_by_name_and_free_after_close(void **state)
{
    (void)state;
    struct urds_endpoint *a = open_default(), *b = open_default();
    exchange(b, a);
    struct urds_attr attr = attr_at((struct urds_attr){0}, urds_local(a));
    assert_int_equal(try_open(attr), -EADDRINUSE);
    char port[8];
    snprintf(port, sizeof(port), "%u", attr.local.port);
    assert_non_null(strstr(urds_last_error(), port));
    assert_ok(close_endpoint(a));
    assert_ok(try_open(attr));
}

static void a_wildcard_and_a_specific_address_cannot_share_a_port(void **state)
{
    (void)state;
    struct urds_attr attr = attr_for((struct urds_attr){0}, urds_local(open_wildcard())->port);
    assert_int_equal(try_open(attr), -EADDRINUSE);
    attr.local = (struct urds_addr){.port = urds_local(open_default())->port};
    assert_int_equal(try_open(attr), -EADDRINUSE);
}

static void a_wildcard_endpoint_answers_and_never_dials(void **state)
{
    (void)state;
    struct urds_endpoint *a = open_default(), *stranger = open_default(), *any = open_wildcard();
    struct urds_addr to = *urds_local(a);
    to.port = urds_local(any)->port;
    for (uint64_t n = 0; n < 2; n++) {
        send_message(a, &to, n, 100);
        struct urds_addr from = expect_message(any, n, 100);
        assert_same_address(&from, urds_local(a));
        assert_int_equal(urds_reset(any, NULL), 1);
        send_message(any, &from, n, 20000);
        from = expect_message(a, n, 20000);
        assert_same_address(&from, &to);
    }
    assert_true(try_send(any, urds_local(stranger), 0, 10, 0) < 0);
    expect_nothing(stranger);
}

static void an_endpoint_on_0_0_0_0_is_a_wildcard_for_ipv4_alone(void **state)
{
    (void)state;
    struct urds_endpoint *a = open_default();
    struct urds_addr to = vacant_address(), everywhere;
    assert_ok(urds_addr_resolve(&everywhere, "0.0.0.0", to.port));
    struct urds_endpoint *any = open_with((struct urds_attr){.local = everywhere});
    assert_same_address(urds_local(any), &everywhere);
    send_message(a, &to, 1, 100);
    if (urds_addr_is_ipv4(&to)) {
        struct urds_addr from = expect_message(any, 1, 100);
        send_message(any, &from, 2, 100);
        from = expect_message(a, 2, 100);
        assert_same_address(&from, &to);
    } else {
        assert_int_equal(await_event(a, URDS_EVENT_LINK_DOWN).reason, URDS_REASON_REJECTED);
        assert_int_equal(urds_cancel(a, &to), 1);
        expect_nothing(any);
    }
}

static void bad_attributes_are_refused(void **state)
{
    (void)state;
    struct urds_attr attr = attr_for((struct urds_attr){0}, vacant_address().port), bad = attr;
    bad.size = 0;
    assert_int_equal(try_open(bad), -EINVAL);
    bad = attr;
    bad.tos = 256;
    assert_int_equal(try_open(bad), -EINVAL);
    bad = attr;
    bad.frame_size = URDS_MIN_FRAME_SIZE - 1;
    assert_int_equal(try_open(bad), -EINVAL);
    bad.frame_size = UINT32_MAX;
    assert_int_equal(try_open(bad), -EINVAL);
    assert_non_null(strstr(urds_last_error(), "frame_size is 4294967295"));
    bad = attr;
    bad.transport = 99;
    assert_int_equal(try_open(bad), -EINVAL);
    assert_ok(try_open(attr));
}

static void the_diallers_tos_is_on_the_path_at_both_ends(void **state)
{
    (void)state;
    struct urds_endpoint *a = open_with((struct urds_attr){.tos = 96}), *b = open_default();
    exchange(a, b);
    assert_int_equal(link_to(a, urds_local(b)).path.tos, 96);
    assert_int_equal(link_to(b, urds_local(a)).path.tos, 96);
}

static void a_peer_past_the_limit_is_rejected_until_there_is_room(void **state)
{
    (void)state;
    struct urds_endpoint *server = open_with((struct urds_attr){.max_peers = 2});
    struct urds_endpoint *first = open_default(), *second = open_default(), *third = open_default();
    exchange(first, server);
    exchange(second, server);
    assert_true(try_send(server, urds_local(third), 0, 10, 0) < 0);
    send_message(third, urds_local(server), 3, 10);
    assert_int_equal(await_event(third, URDS_EVENT_LINK_DOWN).reason, URDS_REASON_REJECTED);
    assert_true(counter(server, URDS_CONN_REFUSED) > 0);
    exchange(second, server);
    assert_ok(close_endpoint(first));
    expect_message(server, 3, 10);
}

static void a_message_past_the_receivers_limit_is_reported_and_harms_nobody_else(void **state)
{
    (void)state;
    struct urds_endpoint *server = open_with((struct urds_attr){.max_message = 10000}),
                         *polite = open_default();
    struct urds_endpoint *greedy =
        open_with((struct urds_attr){.give_up_ms = 1000, .linger_ms = 1});
    send_message(polite, urds_local(server), 0, 10000);
    expect_message(server, 0, 10000);
    send_message(greedy, urds_local(server), 1, 10001);
    assert_int_equal(urds_flush(greedy, NULL, PATIENCE), -EHOSTUNREACH);
    exchange(polite, server);
    assert_int_equal(counter(polite, URDS_CONN_RESET), 0);
}

static void a_close_says_when_messages_were_not_acknowledged(void **state)
{
    (void)state;
    struct urds_endpoint *a = open_with((struct urds_attr){.linger_ms = 50});
    struct urds_addr absent = unreachable_address();
    send_message(a, &absent, 0, 10);
    int64_t start = now_ns();
    assert_int_equal(close_endpoint(a), -ETIMEDOUT);
    assert_true(now_ns() - start >= 50 * MS);
}

static void closed_endpoints_leave_no_descriptor_behind(void **state)
{
    (void)state;
    size_t before = 0;
    /* The first round sets up what the process keeps. */
    for (int round = 0; round < 3; round++) {
        struct urds_endpoint *a = open_default(), *b = open_default();
        exchange(a, b);
        reset_if_possible(a);
        exchange(a, b);
        assert_ok(close_endpoint(a));
        assert_ok(close_endpoint(b));
        if (round == 0)
            before = count_descriptors();
    }
    eventually(count_descriptors() <= before);
}

CASE_GROUP(endpoint, CASE(port_zero_picks_a_free_port),
           CASE(a_port_in_use_is_refused_by_name_and_free_after_close),
           CASE(a_wildcard_and_a_specific_address_cannot_share_a_port),
           CASE(a_wildcard_endpoint_answers_and_never_dials),
           CASE(an_endpoint_on_0_0_0_0_is_a_wildcard_for_ipv4_alone),
           CASE(bad_attributes_are_refused), CASE(the_diallers_tos_is_on_the_path_at_both_ends),
           CASE(a_peer_past_the_limit_is_rejected_until_there_is_room),
           CASE(a_message_past_the_receivers_limit_is_reported_and_harms_nobody_else),
           CASE(a_close_says_when_messages_were_not_acknowledged),
           CASE(closed_endpoints_leave_no_descriptor_behind));
