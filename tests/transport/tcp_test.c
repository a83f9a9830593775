/* The tcp stream: its framing, its options and peers that break its rules. */
#include <endian.h>
#include <linux/filter.h>
#include <netinet/tcp.h>
#include <poll.h>
#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>
#include <string.h>
#include <unistd.h>

#include <cmocka.h>

#include "rds/socket/tcp_socket.h"
#include "rds/transport/tcp/link.h"
#include "rds/transport/tcp/tcp.h"
#include "tests/transport/rig.h"

static struct rig *server;

static int begin(void **state)
{
    (void)state;
    server = rig_open(tcp_open);
    return 0;
}

static int end(void **state)
{
    (void)state;
    rig_close(server);
    return 0;
}

static int option_of(const struct link *link, int level, int name)
{
    int value = -1;
    getsockopt(container_of(link, const struct tcp_link, link)->socket, level, name, &value,
               &(socklen_t){sizeof(value)});
    return value;
}

static void a_record_that_comes_byte_by_byte_is_handed_out_once_whole(void **state)
{
    (void)state;
    int fd = raw_tcp_link(server);
    const uint8_t record[TCP_PREFIX + 56] = {[7] = 50, [8] = 'a', [57] = 'z'};
    struct frame frame;
    for (size_t i = 0; i < sizeof(record); i++) {
        assert_int_equal(rig_poll(server, &frame, 1), 0);
        assert_int_equal(send(fd, record + i, 1, 0), 1);
        assert_true(rig_wakes(server, 30000));
    }
    assert_int_equal(rig_poll(server, &frame, 1), 1);
    assert_int_equal(frame.length, 50);
    assert_memory_equal(frame.data, record + TCP_PREFIX, 50);
    assert_null(tcp_link_of(frame.link)->in);
    close(fd);
}

static void an_impossible_length_fails_only_its_link(void **state)
{
    (void)state;
    const uint64_t lengths[] = {0, FRAME_MIN - 1, FRAME_MAX + 1, (1ULL << 32) + 64, UINT64_MAX};
    int honest = raw_tcp_link(server);
    struct frame frame;
    for (size_t i = 0; i < COUNT_OF(lengths); i++) {
        int fd = raw_tcp_link(server);
        uint64_t record[16] = {htobe64(lengths[i])};
        assert_int_equal(send(fd, record, sizeof(record), 0), sizeof(record));
        RIG_UNTIL(server, rig_poll(server, &frame, 1) || rig_newest(server)->failure);
        assert_int_equal(rig_newest(server)->failure, URDS_REASON_PROTOCOL);
        close(fd);
    }
    uint64_t record[9] = {htobe64(64)};
    assert_int_equal(send(honest, record, sizeof(record), 0), sizeof(record));
    RIG_UNTIL(server, rig_poll(server, &frame, 1));
    assert_ptr_equal(frame.link, server->links[0].link);
    close(honest);
}

static void a_last_frame_is_read_although_a_send_met_the_peers_reset(void **state)
{
    (void)state;
    int fd = raw_tcp_link(server);
    uint64_t record[9] = {htobe64(64)};
    assert_int_equal(send(fd, record, sizeof(record), 0), sizeof(record));
    raw_tcp_reset(fd);
    RIG_UNTIL(server, (rig_send(rig_newest(server), 0, 64), rig_newest(server)->failure));
    assert_int_equal(rig_newest(server)->failure, URDS_REASON_DISCONNECTED);
    struct frame frame;
    assert_int_equal(rig_poll(server, &frame, 1), 1);
}

static void a_dialler_that_speaks_another_protocol_is_turned_away(void **state)
{
    (void)state;
    static const char request[] = "GET / HTTP/1.1\r\nHost: localhost\r\nAccept: */*\r\n\r\n";
    int fd = raw_tcp_connect(&server->address);
    assert_int_equal(send(fd, request, sizeof(request), 0), sizeof(request));
    RIG_UNTIL(server, raw_is_closed(fd));
    assert_int_equal(server->link_count, 0);
    close(fd);
}

static void a_listener_that_speaks_another_protocol_is_named_at_once(void **state)
{
    (void)state;
    struct rig *vacated = rig_open(tcp_open);
    struct urds_addr address = vacated->address;
    rig_close(vacated);
    int listener = tcp_socket_bind(&address), fd;
    assert_int_equal(listen(listener, 1), 0);
    struct rig_link *link = rig_dial(server, &address, &(struct hello_bytes){{0}});
    RIG_UNTIL(server, (fd = accept(listener, NULL, NULL)) >= 0);
    assert_int_equal(send(fd, "SSH-2.0\r\n", 9, 0), 9);
    RIG_UNTIL(server, link->failure);
    assert_int_equal(link->failure, URDS_REASON_REJECTED);
    close(fd);
    close(listener);
}

static void both_ends_use_the_dials_source_and_tos_and_never_delay(void **state)
{
    (void)state;
    struct rig_link dialled = {0};
    struct route route = {.remote = server->address, .tos = 96};
    assert_int_equal(urds_addr_resolve(&route.local, "127.0.0.7", 1), 0);
    dialled.link =
        tcp_dial(server->transport, (struct peer *)&dialled, &route, &(struct hello_bytes){{0}});
    RIG_UNTIL(server, dialled.up);
    const struct link *ends[] = {dialled.link, rig_newest(server)->link};
    for (size_t i = 0; i < COUNT_OF(ends); i++) {
        assert_int_equal(option_of(ends[i], IPPROTO_IP, IP_TOS), 96);
        assert_int_equal(option_of(ends[i], IPPROTO_TCP, TCP_NODELAY), 1);
    }
    struct sockaddr_in source = {0};
    getpeername(tcp_link_of(rig_newest(server)->link)->socket, (struct sockaddr *)&source,
                &(socklen_t){sizeof(source)});
    assert_int_equal(ntohl(source.sin_addr.s_addr), 0x7f000007);
    rig_drop(&dialled);
}

static void idle_links_hold_no_buffers(void **state)
{
    (void)state;
    enum {
        LINKS = 20
    };
    struct rig *client = rig_open(tcp_open);
    for (int i = 0; i < LINKS; i++)
        assert_int_equal(rig_send(rig_connect(client, server), 0, FRAME_MAX), 0);
    struct frame frames[LINKS];
    unsigned received = 0;
    RIG_UNTIL(server, (received += rig_poll(server, frames, LINKS)) == LINKS);
    assert_int_equal(rig_poll(server, frames, 0), 0);
    for (uint64_t now = SECOND; server->transport->ops->tick(server->transport, now) != NEVER;
         now += SECOND)
        assert_true(now < 5 * SECOND);
    assert_in_range(tcp_of(server->transport)->pool.spare_count, 1, 2);
    for (int i = 0; i < LINKS; i++) {
        assert_null(tcp_link_of(server->links[i].link)->in);
        assert_null(tcp_link_of(client->links[i].link)->out);
    }
    rig_close(client);
}

static void a_closed_link_hears_the_peers_end_without_waiting_for_its_deadline(void **state)
{
    (void)state;
    int socket = raw_tcp_link(server);
    const struct pending_list *lingering = &tcp_of(server->transport)->listener.pending;
    struct pollfd near_end = {.fd = tcp_link_of(rig_newest(server)->link)->socket,
                              .events = POLLIN};
    rig_drop(rig_newest(server));
    assert_int_equal(lingering->count, 1);
    close(socket);
    assert_int_equal(poll(&near_end, 1, 30000), 1);
    rig_run(server);
    assert_int_equal(lingering->count, 0);
}

static void spin_until_unwatched(struct rig *rig)
{
    struct frame frame;
    RIG_UNTIL(rig, (rig_poll(rig, &frame, 1), tcp_of(rig->transport)->unwatched));
}

static void a_link_that_was_spun_on_still_wakes_its_owner_and_is_heard_beside_another(void **state)
{
    (void)state;
    struct rig *client = rig_open(tcp_open);
    struct rig_link *first = rig_connect(client, server);
    struct frame frame;
    spin_until_unwatched(server);
    assert_int_equal(rig_send(first, 1, 64), 0);
    server->transport->ops->arm(server->transport);
    assert_true(rig_wakes(server, 30000));
    RIG_UNTIL(server, rig_poll(server, &frame, 1));

    spin_until_unwatched(server);
    rig_connect(client, server);
    assert_int_equal(rig_send(first, 2, 64), 0);
    RIG_UNTIL(server, rig_poll(server, &frame, 1));
    assert_true(rig_frame_is(&frame, 2, 64));
    rig_close(client);
}

static void a_link_that_was_spun_on_and_then_fills_sends_again_without_a_sleep(void **state)
{
    (void)state;
    struct rig *client = rig_open(tcp_open);
    struct rig_link *out = rig_connect(client, server);
    struct frame frame;
    uint32_t sent = 0, received = 0;
    spin_until_unwatched(client);
    while (rig_send(out, sent, FRAME_MAX) == 0)
        sent++;
    RIG_UNTIL(server,
              (rig_poll(client, &frame, 1), (received += rig_poll(server, &frame, 1)) == sent));
    rig_close(client);
}

/* A socket filter drops what arrives at the receiver, as a lossy path would. */
static void packets_that_are_lost_are_counted_as_resent_by_their_sender_alone(void **state)
{
    (void)state;
    struct rig *client = rig_open(tcp_open);
    struct rig_link *out = rig_connect(client, server);
    int receiver = tcp_link_of(rig_newest(server)->link)->socket;
    struct sock_fprog drop_all = {1, &(struct sock_filter)BPF_STMT(BPF_RET | BPF_K, 0)};
    struct packet_counts sent = {0}, returned = {0};
    struct frame frame;

    tcp_count_packets(out->link, &(struct packet_counts){0});
    assert_int_equal(
        setsockopt(receiver, SOL_SOCKET, SO_ATTACH_FILTER, &drop_all, sizeof(drop_all)), 0);
    assert_int_equal(rig_send(out, 1, 64), 0);
    RIG_UNTIL(server, (usleep(1000), tcp_count_packets(out->link, &sent), sent.resent));
    assert_int_equal(setsockopt(receiver, SOL_SOCKET, SO_DETACH_FILTER, &(int){0}, sizeof(int)), 0);
    RIG_UNTIL(server, (usleep(1000), rig_poll(server, &frame, 1)));
    tcp_count_packets(out->link, &sent);
    tcp_count_packets(rig_newest(server)->link, &returned);
    assert_int_equal(sent.sent, sent.resent + 1);
    assert_true(sent.resent > sent.duplicated);
    assert_int_equal(returned.resent, returned.duplicated);
    rig_close(client);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test_setup_teardown(a_record_that_comes_byte_by_byte_is_handed_out_once_whole,
                                        begin, end),
        cmocka_unit_test_setup_teardown(an_impossible_length_fails_only_its_link, begin, end),
        cmocka_unit_test_setup_teardown(a_last_frame_is_read_although_a_send_met_the_peers_reset,
                                        begin, end),
        cmocka_unit_test_setup_teardown(a_dialler_that_speaks_another_protocol_is_turned_away,
                                        begin, end),
        cmocka_unit_test_setup_teardown(a_listener_that_speaks_another_protocol_is_named_at_once,
                                        begin, end),
        cmocka_unit_test_setup_teardown(both_ends_use_the_dials_source_and_tos_and_never_delay,
                                        begin, end),
        cmocka_unit_test_setup_teardown(
            packets_that_are_lost_are_counted_as_resent_by_their_sender_alone, begin, end),
        cmocka_unit_test_setup_teardown(idle_links_hold_no_buffers, begin, end),
        cmocka_unit_test_setup_teardown(
            a_closed_link_hears_the_peers_end_without_waiting_for_its_deadline, begin, end),
        cmocka_unit_test_setup_teardown(
            a_link_that_was_spun_on_still_wakes_its_owner_and_is_heard_beside_another, begin, end),
        cmocka_unit_test_setup_teardown(
            a_link_that_was_spun_on_and_then_fills_sends_again_without_a_sleep, begin, end),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
