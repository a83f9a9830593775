/* Whole endpoints on this host, used in ways that the conformance suite cannot arrange or that are
 * the same on every transport. */
#include <errno.h>
#include <setjmp.h>
#include <stdarg.h>
#include <stdlib.h>
#include <string.h>
#include <sys/resource.h>
#include <unistd.h>

#include <cmocka.h>
#include <urds_gateway.h>

#include "rds/backend/native/endpoint.h"
#include "rds/base/util.h"

#define PATIENCE (30 * (int64_t)SECOND)

static struct urds_addr address_of(const char *host, uint16_t port)
{
    struct urds_addr addr;

    assert_int_equal(urds_addr_resolve(&addr, host, port), 0);
    return addr;
}

static struct urds_endpoint *open_on_loopback(struct urds_attr attr)
{
    struct urds_endpoint *endpoint;

    attr.size = sizeof(attr);
    attr.local = address_of("127.0.0.1", 0);
    attr.linger_ms = 1;
    assert_int_equal(urds_open(&endpoint, &attr), 0);
    return endpoint;
}

static struct urds_endpoint *open_shm(void)
{
    return open_on_loopback((struct urds_attr){.transport = URDS_TRANSPORT_SHM});
}

static void assert_refused(int result, int code, const char *words)
{
    assert_int_equal(result, code);
    assert_non_null(strstr(urds_last_error(), words));
}

/* Such calls keep the control thread from taking over, and do not poll of themselves. */
static void a_program_that_only_asks_for_events_still_answers_probes(void **state)
{
    struct urds_endpoint *prober =
        open_on_loopback((struct urds_attr){.transport = URDS_TRANSPORT_SHM, .keepalive_ms = 200});
    struct urds_endpoint *asker = open_on_loopback((struct urds_attr){.keepalive_ms = 60000});
    struct urds_event event = {.size = sizeof(event)};
    uint64_t counters[URDS_COUNTERS] = {0};

    (void)state;
    assert_int_equal(urds_send(prober, urds_local(asker), "x", 1, 0), 0);
    while (counters[URDS_RECV_CONTROL] < 10) {
        urds_next_event(asker, &event);
        usleep(1000);
        urds_counters(prober, counters, URDS_COUNTERS);
        assert_int_equal(counters[URDS_CONN_RESET], 0);
    }
    urds_close(prober);
    urds_close(asker);
}

static void many_dead_peers_fail_only_their_own_flushes(void **state)
{
    enum {
        DEAD = 100
    };
    struct urds_endpoint *sender =
        open_on_loopback((struct urds_attr){.transport = URDS_TRANSPORT_SHM, .give_up_ms = 1});
    struct urds_addr dead[DEAD];

    (void)state;
    for (int i = 0; i < DEAD; i++) {
        struct urds_endpoint *vacated = open_shm();

        dead[i] = *urds_local(vacated);
        dead[i].ip.s6_addr[14] = (uint8_t)(i + 1); /* ports can repeat */
        urds_close(vacated);
        assert_int_equal(urds_send(sender, &dead[i], "x", 1, 0), 0);
    }
    for (int i = 0; i < DEAD; i++) {
        assert_int_equal(urds_flush(sender, &dead[i], PATIENCE), -EHOSTUNREACH);
        assert_int_equal(urds_flush(sender, &dead[i], PATIENCE), 0);
    }
    assert_int_equal(urds_flush(sender, NULL, PATIENCE), 0);
    urds_close(sender);
}

static void bad_arguments_are_refused_by_name(void **state)
{
    struct urds_endpoint *endpoint = open_shm();
    const struct urds_addr *self = urds_local(endpoint);
    struct urds_link_info info = {.size = sizeof(info)};
    void *room;

    (void)state;
    assert_refused(urds_send(endpoint, self, "x", 1, URDS_NOTIFY), -EINVAL, "urds_send_request");
    assert_int_equal(urds_send_reserve(endpoint, self, 1, &room), 0);
    assert_refused(urds_send_commit(endpoint, 1, MSG_DONTWAIT), -EINVAL, "0x40");
    assert_int_equal(urds_last_id(endpoint), 0);
    assert_refused(urds_wait(endpoint, 0x100, 0), -EINVAL, "0x100");
    assert_refused(urds_arm(endpoint, 0x100), -EINVAL, "0x100");
    assert_refused(urds_cancel(endpoint, NULL), -EINVAL, "address");
    assert_refused(urds_link(endpoint, NULL, &info), -EINVAL, "address");
    urds_close(endpoint);
}

static void a_destination_must_name_one_host(void **state)
{
    static const char *const hosts[] = {"0.0.0.0", "224.0.0.1", "255.255.255.255"};
    struct urds_endpoint *endpoint = open_shm();

    (void)state;
    for (size_t i = 0; i < COUNT_OF(hosts); i++) {
        struct urds_addr to = address_of(hosts[i], 4000);

        assert_refused(urds_send(endpoint, &to, "x", 1, 0), -EINVAL, hosts[i]);
    }
    urds_close(endpoint);
}

/* The refused request needs a new block, and the reserved bytes lie in the old one. */
static void a_refused_request_never_makes_a_commit_send_other_bytes(void **state)
{
    static char large[65536];
    struct urds_endpoint *sender = open_shm(), *vacated = open_shm();
    struct urds_request request = {
        .size = sizeof(request), .flags = URDS_NOTIFY, .peer = *urds_local(vacated)};
    void *room;

    (void)state;
    urds_close(vacated);
    while (urds_send_request(sender, &request) == 0)
        continue;
    assert_int_equal(urds_send_reserve(sender, &request.peer, 8, &room), 0);
    request.data = large;
    request.length = sizeof(large);
    assert_int_equal(urds_send_request(sender, &request), -EAGAIN);
    assert_refused(urds_send_commit(sender, 8, 0), -EINVAL, "no active reservation");
    urds_close(sender);
}

static void a_want_of_descriptors_is_not_blamed_on_the_address(void **state)
{
    struct urds_attr attr = {.size = sizeof(attr), .local = address_of("::1", 0)};
    struct urds_endpoint *endpoint;
    struct rlimit before;

    (void)state;
    getrlimit(RLIMIT_NOFILE, &before);
    setrlimit(RLIMIT_NOFILE, &(struct rlimit){0, before.rlim_max});

    int result = urds_open(&endpoint, &attr);

    setrlimit(RLIMIT_NOFILE, &before);
    assert_refused(result, -EMFILE, "ulimit -n");
}

static void an_endpoint_tells_which_transports_it_serves(void **state)
{
    struct urds_endpoint *one = open_shm(), *all = open_on_loopback((struct urds_attr){0});

    (void)state;
    assert_int_equal(urds_serves(one, URDS_TRANSPORT_SHM), 1);
    assert_int_equal(urds_serves(one, URDS_TRANSPORT_TCP), 0);
    assert_int_equal(urds_link_capacity(one, UINT64_MAX), -EOPNOTSUPP);
    assert_int_equal(urds_serves(all, URDS_TRANSPORT_TCP), 1);
    urds_close(one);
    urds_close(all);
}

static void every_call_refuses_a_null_endpoint(void **state)
{
    const struct urds_addr to = address_of("127.0.0.1", 4000);
    char data[64] = "";
    struct urds_message message = {to, data, sizeof(data)};
    struct urds_request request = {.size = sizeof(request), .peer = to};
    struct urds_link_info link = {.size = sizeof(link)};
    struct urds_event event = {.size = sizeof(event)};
    struct urds_region *region = (struct urds_region *)data;
    const long results[] = {
        urds_serves(NULL, URDS_TRANSPORT_TCP),
        urds_link_capacity(NULL, UINT64_MAX),
        urds_send(NULL, &to, data, sizeof(data), 0),
        urds_send_batch(NULL, &message, 1),
        urds_send_reserve(NULL, &to, 1, &(void *){NULL}),
        urds_send_commit(NULL, 1, URDS_MORE),
        urds_flush(NULL, NULL, 0),
        urds_cancel(NULL, &to),
        urds_reset(NULL, NULL),
        urds_recv(NULL, NULL, data, sizeof(data)),
        urds_recv_batch(NULL, &message, 1),
        urds_recv_borrow(NULL, NULL, &(const void *){NULL}),
        urds_recv_release(NULL),
        urds_wait(NULL, URDS_READABLE, 0),
        urds_fd(NULL),
        urds_arm(NULL, URDS_READABLE),
        urds_next_event(NULL, &event),
        urds_counters(NULL, &(uint64_t){0}, 1),
        urds_link(NULL, &to, &link),
        urds_link_capacity(NULL, UINT64_MAX),
        urds_region_register(NULL, data, sizeof(data), 0, &region),
        urds_region_release(NULL, region),
        urds_send_request(NULL, &request),
        urds_next_notices(NULL, &(struct urds_notice){0}, 1),
    };

    (void)state;
    for (size_t i = 0; i < COUNT_OF(results); i++)
        assert_int_equal(results[i], -EINVAL);
    assert_null(urds_local(NULL));

    assert_int_equal(urds_last_id(NULL), 0);
    assert_string_equal(urds_last_error(), "urds_last_id needs an endpoint, not NULL");
    assert_int_equal(urds_recv_cookie(NULL), 0);
    assert_int_equal(urds_region_cookie(NULL, region), 0);
    urds_interrupt(NULL);
    assert_int_equal(urds_close(NULL), 0);
}

static void the_calls_without_an_endpoint_refuse_null_too(void **state)
{
    struct urds_addr addr = address_of("127.0.0.1", 0);
    struct sockaddr_storage storage = {.ss_family = AF_INET};
    char text[URDS_EVENT_TEXT] = "stale";
    const long results[] = {
        urds_open(NULL, &(struct urds_attr){.size = sizeof(struct urds_attr), .local = addr}),
        urds_open(&(struct urds_endpoint *){NULL}, NULL),
        urds_addr_resolve(NULL, "127.0.0.1", 0),
        urds_addr_resolve(&addr, NULL, 0),
        urds_addr_from_sockaddr(NULL, (struct sockaddr *)&storage),
        urds_addr_from_sockaddr(&addr, NULL),
        urds_addr_source_for(NULL, &addr),
        urds_addr_source_for(&addr, NULL),
        urds_transport_parse(NULL),
        urds_snapshot_take(NULL),
        urds_kernel_visit(URDS_KERNEL_COUNTERS, 0, NULL, NULL),
        urds_gateway_open(NULL,
                          &(struct urds_gateway_attr){.size = sizeof(struct urds_gateway_attr)}),
        urds_gateway_open(&(struct urds_gateway *){NULL}, NULL),
        urds_gateway_serves(NULL, URDS_TRANSPORT_TCP),
    };

    (void)state;
    for (size_t i = 0; i < COUNT_OF(results); i++)
        assert_int_equal(results[i], -EINVAL);
    assert_int_equal(urds_addr_to_sockaddr(NULL, &storage), 0);
    assert_int_equal(urds_addr_to_sockaddr(&addr, NULL), 0);
    assert_false(urds_addr_is_ipv4(NULL) || urds_addr_is_local(NULL));
    assert_string_equal(urds_addr_host(NULL, text), "");
    assert_string_equal(urds_addr_host(&addr, NULL), "");
    assert_string_equal(urds_addr_text(NULL, text), "");
    assert_string_equal(urds_addr_text(&addr, NULL), "");
    assert_string_equal(urds_event_text(NULL, text), "");
    assert_string_equal(urds_event_text(&(struct urds_event){0}, NULL), "");
    assert_int_equal(urds_transport_for(NULL, &addr), URDS_TRANSPORT_AUTO);
    assert_int_equal(urds_transport_for(&addr, NULL), URDS_TRANSPORT_AUTO);
    assert_int_equal(urds_snapshot_counter(NULL, URDS_SEND_QUEUED), 0);
    assert_false(urds_snapshot_endpoint(NULL, 1) || urds_snapshot_link(NULL, 1) ||
                 urds_snapshot_pair(NULL, 1) || urds_snapshot_message(NULL, 1) ||
                 urds_snapshot_history(NULL, 1) || urds_snapshot_warning(NULL, 1));
    urds_snapshot_free(NULL);
    urds_gateway_close(NULL);
}

static int unset_transport(void **state)
{
    (void)state;
    return unsetenv("RDS_TRANSPORT");
}

static enum urds_transport transport_to_self(struct urds_attr attr)
{
    struct urds_endpoint *endpoint = open_on_loopback(attr);
    struct urds_link_info link = {.size = sizeof(link)};

    assert_int_equal(urds_link(endpoint, urds_local(endpoint), &link), 0);
    urds_close(endpoint);
    return link.path.transport;
}

static void rds_transport_replaces_auto_and_nothing_else(void **state)
{
    const struct urds_addr self = address_of("127.0.0.1", 0);
    struct urds_attr attr = {.size = sizeof(attr), .local = self};
    struct urds_endpoint *endpoint;

    (void)state;
    setenv("RDS_TRANSPORT", "", 1);
    assert_int_equal(transport_to_self((struct urds_attr){0}), URDS_TRANSPORT_SHM);
    setenv("RDS_TRANSPORT", "TCP", 1);
    assert_int_equal(transport_to_self((struct urds_attr){0}), URDS_TRANSPORT_TCP);
    assert_int_equal(transport_to_self((struct urds_attr){.transport = URDS_TRANSPORT_SHM}),
                     URDS_TRANSPORT_SHM);
    attr.device = "mlx5_0";
    assert_refused(urds_open(&endpoint, &attr), -EINVAL, "RDS_TRANSPORT chose transport tcp");
    setenv("RDS_TRANSPORT", "udp", 1);
    assert_refused(urds_open(&endpoint, &attr), -EINVAL, "RDS_TRANSPORT is set to an unknown");

    setenv("RDS_TRANSPORT", "kernel", 1);
    assert_int_equal(urds_transport_for(&self, &self), URDS_TRANSPORT_KERNEL);
    attr = (struct urds_attr){.size = sizeof(attr)}; /* a wildcard cannot be a kernel socket */
    assert_int_equal(urds_open(&endpoint, &attr), 0);
    urds_close(endpoint);
}

/* urds_link only asks which way a dial would go, so nothing is sent to the address. */
static void advice_names_no_option_of_our_programs(void **state)
{
    struct urds_endpoint *endpoint = open_on_loopback((struct urds_attr){0});
    const struct urds_addr elsewhere = address_of("192.0.2.77", 4000);
    struct urds_link_info link = {.size = sizeof(link)};

    (void)state;
    assert_refused(urds_link(endpoint, &elsewhere, &link), -ENETUNREACH, "RDS_TRANSPORT=tcp");
    assert_null(strstr(urds_last_error(), "--"));
    urds_close(endpoint);
}

static uint32_t pack_limit_with(uint32_t flags)
{
    struct urds_attr attr = {.size = sizeof(attr), .flags = flags, .transport = URDS_TRANSPORT_SHM};
    struct urds_endpoint *endpoint;

    assert_int_equal(urds_addr_resolve(&attr.local, "127.0.0.1", 0), 0);
    assert_int_equal(urds_open(&endpoint, &attr), 0);

    uint32_t limit = native_of(endpoint)->engine.config.pack_limit;

    assert_true(native_of(endpoint)->engine.transports[0]->frames_are_cheap);
    assert_int_equal(native_of(endpoint)->engine.config.packs_cheap_frames, flags & URDS_OPEN_PACK);
    assert_int_equal(urds_close(endpoint), 0);
    return limit;
}

static void short_messages_are_packed_unless_a_flag_says_otherwise(void **state)
{
    (void)state;
    assert_int_equal(pack_limit_with(0), 1024);
    assert_int_equal(pack_limit_with(URDS_OPEN_PACK), FRAME_PAYLOAD);
    assert_int_equal(pack_limit_with(URDS_OPEN_NO_PACK), 0);
    assert_int_equal(pack_limit_with(URDS_OPEN_NO_PACK | URDS_OPEN_PACK), 0);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(short_messages_are_packed_unless_a_flag_says_otherwise),
        cmocka_unit_test(a_program_that_only_asks_for_events_still_answers_probes),
        cmocka_unit_test(many_dead_peers_fail_only_their_own_flushes),
        cmocka_unit_test(bad_arguments_are_refused_by_name),
        cmocka_unit_test(a_destination_must_name_one_host),
        cmocka_unit_test(a_refused_request_never_makes_a_commit_send_other_bytes),
        cmocka_unit_test(a_want_of_descriptors_is_not_blamed_on_the_address),
        cmocka_unit_test(an_endpoint_tells_which_transports_it_serves),
        cmocka_unit_test(every_call_refuses_a_null_endpoint),
        cmocka_unit_test(the_calls_without_an_endpoint_refuse_null_too),
        cmocka_unit_test_teardown(rds_transport_replaces_auto_and_nothing_else, unset_transport),
        cmocka_unit_test(advice_names_no_option_of_our_programs),
    };

    alarm(120);
    unset_transport(NULL);
    /* With nowhere to publish, no timer runs every second to hide a missed poll. */
    setenv("RDS_STATE_DIR", "/dev/null/none", 1);
    return cmocka_run_group_tests(tests, NULL, NULL);
}
