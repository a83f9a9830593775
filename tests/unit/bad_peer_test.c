/* A whole endpoint, and a local peer that connects properly and then sends a malformed frame. */
#include <setjmp.h>
#include <stdarg.h>
#include <stdlib.h>
#include <unistd.h>

#include <cmocka.h>

#include "rds/engine/wire.h"
#include "rds/transport/shm/ring.h"
#include "rds/transport/tcp/wire.h"
#include "tests/support/state.h"
#include "tests/transport/rig.h"

#define PATIENCE (30 * (int64_t)SECOND)

/* A proper first frame, then one whose acknowledgement is of messages never sent. */
static struct wire_header frames[2];

static struct urds_endpoint *open_endpoint(enum urds_transport transport)
{
    struct urds_endpoint *endpoint;
    struct urds_attr attr = {.size = sizeof(attr), .transport = transport};
    assert_int_equal(urds_addr_resolve(&attr.local, "127.0.0.1", 0), 0);
    assert_int_equal(urds_open(&endpoint, &attr), 0);
    return endpoint;
}

static void offend_over_shm(const struct urds_addr *to, const struct hello_bytes *hello,
                            struct urds_endpoint *server)
{
    struct raw_shm raw = raw_shm_connect(to);
    struct shm_handshake dial = raw_shm_dial(to);
    dial.hello = *hello;
    assert_int_equal(handshake_send(raw.socket, &dial, &raw.page_fd), 0);
    while (!raw_shm_take_answer(&raw))
        assert_int_equal(urds_wait(server, URDS_READABLE, MILLISECOND), 0);
    struct ring_writer writer;
    ring_writer_init(&writer, raw.memory);
    for (size_t i = 0; i < COUNT_OF(frames); i++) {
        memcpy(ring_next_frame(&writer), &frames[i], HEADER_SIZE);
        ring_commit(&writer, HEADER_SIZE);
    }
    doorbell_ring(&raw.doorbell);
    while (!raw_is_closed(raw.socket))
        assert_int_equal(urds_wait(server, URDS_READABLE, MILLISECOND), 0);
    raw_shm_close(&raw);
}

static void offend_over_tcp(const struct urds_addr *to, const struct hello_bytes *hello,
                            struct urds_endpoint *server)
{
    int fd = raw_tcp_connect(to);
    struct tcp_handshake dial = {.magic = TCP_MAGIC, .kind = TCP_DIAL, .hello = *hello};
    assert_int_equal(send(fd, &dial, sizeof(dial), 0), sizeof(dial));
    for (size_t i = 0; i < COUNT_OF(frames); i++) {
        assert_int_equal(send(fd, &(uint64_t){htobe64(HEADER_SIZE)}, TCP_PREFIX, 0), TCP_PREFIX);
        assert_int_equal(send(fd, &frames[i], HEADER_SIZE, 0), HEADER_SIZE);
    }
    while (!raw_is_closed(fd))
        assert_int_equal(urds_wait(server, URDS_READABLE, MILLISECOND), 0);
    close(fd);
}

static void pass_message(struct urds_endpoint *from, struct urds_endpoint *to)
{
    char byte;
    assert_int_equal(urds_send(from, urds_local(to), "x", 1, 0), 0);
    assert_int_equal(urds_wait(to, URDS_READABLE, PATIENCE), URDS_READABLE);
    assert_int_equal(urds_recv(to, NULL, &byte, 1), 1);
}

static void a_malformed_frame_drops_only_its_link(void **state)
{
    (void)state;
    alarm(120);
    frames[1].ack = htobe64(1000);
    for (int transport = URDS_TRANSPORT_SHM; transport <= URDS_TRANSPORT_TCP; transport++) {
        struct urds_endpoint *server = open_endpoint(transport), *honest = open_endpoint(transport);
        struct urds_addr to = *urds_local(server);
        /* The endpoint redials the port that the peer claims, so it must be one of ours. */
        struct urds_endpoint *vacated = open_endpoint(transport);
        uint16_t bad_port = urds_local(vacated)->port;
        assert_int_equal(urds_close(vacated), 0);
        pass_message(honest, server);
        struct hello_bytes hello = hello_encode(&(struct hello){.version = WIRE_VERSION,
                                                                .kind = HELLO_REQUEST,
                                                                .source_port = bad_port,
                                                                .destination_port = to.port,
                                                                .attempt = 1,
                                                                .incarnation = 1});
        (transport == URDS_TRANSPORT_SHM ? offend_over_shm : offend_over_tcp)(&to, &hello, server);

        struct urds_event event = {.size = sizeof(event)};
        while (event.type != URDS_EVENT_LINK_DOWN)
            assert_int_equal(urds_next_event(server, &event), 0);
        assert_int_equal(event.reason, URDS_REASON_PROTOCOL);
        assert_int_equal(event.peer.port, bad_port);
        pass_message(honest, server);
        uint64_t counters[URDS_COUNTERS];
        assert_int_equal(urds_counters(honest, counters, URDS_COUNTERS), URDS_COUNTERS);
        assert_int_equal(counters[URDS_CONN_RESET], 0);
        assert_int_equal(urds_close(honest), 0);
        assert_int_equal(urds_close(server), 0);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {cmocka_unit_test(a_malformed_frame_drops_only_its_link)};
    sample_root_make();
    int failed = cmocka_run_group_tests(tests, NULL, NULL);
    sample_root_remove();
    return failed;
}
