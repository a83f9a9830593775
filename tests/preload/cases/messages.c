/* Messages, flow control and the tables. */
#include <sys/ioctl.h>
#include <sys/uio.h>

#include "tests/preload/cases/cases.h"

CASE(messages_go_by_write_and_in_groups)
{
    struct end *a = open_end(), *b = open_end();
    int numbers[] = {0, 1, 2, 3}, received[2];
    struct iovec parts[] = {{&numbers[2], 4}, {&numbers[3], 4}};
    struct mmsghdr group[2] = {{.msg_hdr = {.msg_iov = &parts[0], .msg_iovlen = 1}},
                               {.msg_hdr = {.msg_iov = &parts[1], .msg_iovlen = 1}}};

    assert_int_equal(connect(a->fd, &b->name.any, b->length), 0);
    assert_int_equal(write(a->fd, &numbers[0], 4), 4);
    assert_int_equal(writev(a->fd, &(struct iovec){&numbers[1], 4}, 1), 4);
    assert_int_equal(sendmmsg(a->fd, group, 2, 0), 2);
    assert_true(receive_numbers(b->fd, 0, 2));
    parts[0].iov_base = &received[0];
    parts[1].iov_base = &received[1];
    assert_int_equal(recvmmsg(b->fd, group, 2, 0, NULL), 2);
    assert_memory_equal(received, &numbers[2], sizeof(received));
    assert_true(send_numbers(a, b, 9, 1));
    assert_int_equal(recvmmsg(b->fd, group, 2, MSG_WAITFORONE, NULL), 1);
    assert_int_equal(received[0], 9);
}

CASE(messages_of_any_length_arrive_whole)
{
    static uint8_t sent[200000], received[sizeof(sent)];
    struct end *a = open_end(), *b = open_end();

    set_number(a->fd, SOL_SOCKET, SO_SNDBUF, sizeof(sent));
    for (size_t i = 0; i < sizeof(sent); i++)
        sent[i] = (uint8_t)(i * 7 + i / 251);
    for (size_t length = sizeof(sent); length; length /= 5) {
        assert_int_equal(send_to(a, b, sent, length, 0), length);
        assert_int_equal(recv(b->fd, NULL, 0, MSG_PEEK | MSG_TRUNC), length);
        assert_int_equal(recv(b->fd, received, sizeof(received), 0), length);
        assert_memory_equal(received, sent, length);
    }
}

CASE(messages_at_the_end_of_a_burst_need_no_further_call)
{
    struct end *a = open_end(), *b = open_end();

    for (int count = 1; count < 2000; count *= 6) {
        assert_true(send_numbers(a, b, count, count));
        assert_true(receive_numbers(b->fd, count, count));
    }
}

CASE(messages_pass_among_eight_sockets)
{
    static char message[20000];
    struct end *ends[8];

    for (size_t i = 0; i < COUNT_OF(ends); i++)
        ends[i] = open_end();
    for (size_t i = 0; i < COUNT_OF(ends); i++)
        for (size_t step = 1; step <= 2; step++)
            assert_int_equal(send_to(ends[i], ends[(i + step) % 8], message, sizeof(message), 0),
                             sizeof(message));
    for (size_t i = 0; i < 2 * COUNT_OF(ends); i++)
        assert_int_equal(recv(ends[i / 2]->fd, message, sizeof(message), 0), sizeof(message));
}

CASE(ping_gets_an_empty_answer_from_port_0)
{
    struct end *a = open_end(), target = *a, from = {.length = sizeof(from.name)};
    char answer[8];

    target.name.v6.sin6_port = 0;
    assert_int_equal(send_to(a, &target, "hello", 5, 0), 5);
    assert_int_equal(recvfrom(a->fd, answer, sizeof(answer), 0, &from.name.any, &from.length), 0);
    assert_memory_equal(&from.name, &target.name, target.length);
}

static struct end *open_small_end(void)
{
    struct end *end = open_end();

    set_number(end->fd, SOL_SOCKET, SO_SNDBUF, 16384);
    set_number(end->fd, SOL_SOCKET, SO_RCVBUF, 16384);
    return end;
}

static uint64_t receive_congestion_update(int fd)
{
    uint64_t control[8], ports;
    struct msghdr header = {.msg_control = control, .msg_controllen = sizeof(control)};

    assert_int_equal(await_events(fd, POLLIN, PATIENCE_MS), POLLIN);
    assert_int_equal(recvmsg(fd, &header, MSG_DONTWAIT), 0);
    assert_int_equal(header.msg_controllen, CMSG_SPACE(sizeof(ports)));
    assert_int_equal(((struct cmsghdr *)control)->cmsg_type, RDS_CMSG_CONG_UPDATE);
    memcpy(&ports, CMSG_DATA((struct cmsghdr *)control), sizeof(ports));
    return ports;
}

CASE(flow_to_a_congested_port_stops_alone_and_its_end_is_announced)
{
    struct end *a = open_small_end(), *deaf = open_small_end(), *other = open_end();

    set_number(a->fd, SOL_RDS, RDS_CONG_MONITOR, 1);

    int sent = send_until(a, deaf, ENOBUFS);

    assert_int_equal(await_events(a->fd, POLLOUT, PATIENCE_MS), POLLOUT);
    assert_int_equal(await_events(a->fd, POLLIN, 400), 0); /* late acknowledgements end nothing */
    assert_fails(send_to(a, deaf, "", 1, MSG_DONTWAIT), ENOBUFS);
    assert_true(send_numbers(a, other, 0, 3) && receive_numbers(other->fd, 0, 3));
    assert_true(receive_numbers(deaf->fd, 0, sent));
    assert_true(receive_congestion_update(a->fd) &
                RDS_CONG_MONITOR_MASK(ntohs(deaf->name.v6.sin6_port)));
    assert_true(send_numbers(a, deaf, 0, 1) && receive_numbers(deaf->fd, 0, 1));
}

CASE(flow_without_monitoring_resumes_with_one_false_pollin)
{
    struct end *a = open_small_end(), *deaf = open_small_end();

    assert_true(receive_numbers(deaf->fd, 0, send_until(a, deaf, ENOBUFS)));
    assert_int_equal(await_events(a->fd, POLLIN, PATIENCE_MS), POLLIN);
    assert_int_equal(await_events(a->fd, POLLIN, 0), 0);
    assert_fails(recv(a->fd, NULL, 0, MSG_DONTWAIT), EAGAIN);
}

static struct end *receiver;

static void *send_long_message(void *end)
{
    static int message[4096] = {-1};

    return send_to(end, receiver, message, sizeof(message), 0) > 0 ? end : NULL;
}

CASE(flow_of_a_blocking_send_waits_for_the_reader_or_its_timeout)
{
    struct end *a = open_small_end();
    int sent = send_until(a, receiver = open_small_end(), ENOBUFS), late = 0;

    set_timeout(a->fd, SO_SNDTIMEO, 1000);
    while (send_long_message(a))
        assert_true(++late < 5);
    assert_int_equal(errno, ETIMEDOUT);
    set_timeout(a->fd, SO_SNDTIMEO, PATIENCE_MS);

    pthread_t thread = start_sleeper(send_long_message, a);

    assert_true(receive_numbers(receiver->fd, 0, sent));
    for (int i = 0; i <= late; i++)
        assert_true(receive_numbers(receiver->fd, -1, 1));
    assert_int_equal(result_of(thread), (intptr_t)a);
}

CASE(flow_that_is_cancelled_frees_the_buffer_and_never_arrives)
{
    struct end *a = open_small_end(), *deaf = open_small_end();
    int sent = send_until(a, deaf, ENOBUFS), arrived = 0;

    assert_int_equal(setsockopt(a->fd, SOL_RDS, RDS_CANCEL_SENT_TO, &deaf->name, deaf->length), 0);
    assert_true(send_numbers(a, deaf, -1, 1));
    for (intptr_t number; (number = (intptr_t)receive_one(deaf)) != -1;)
        assert_int_equal(number, arrived++);
    assert_in_range(arrived, 1, sent - 1);
}

CASE(flow_to_an_unbound_port_is_dropped)
{
    struct end *a = open_small_end(), *gone = open_end();

    close_end(gone);
    send_until(a, gone, EAGAIN);
    assert_int_equal(await_events(a->fd, POLLOUT, PATIENCE_MS), POLLOUT);
    gone->fd = socket(AF_RDS, SOCK_SEQPACKET, 0);
    assert_int_equal(bind(gone->fd, &gone->name.any, gone->length), 0);
    assert_true(send_numbers(a, gone, 7, 1) && receive_numbers(gone->fd, 7, 1));
}

/* Looks for a record that has these bytes at this offset. Tables lag a little behind. */
static void await_record(int fd, int table, size_t offset, const void *bytes, size_t length)
{
    static char records[1 << 16];

    for (int64_t deadline = now_ms() + PATIENCE_MS; now_ms() < deadline; usleep(20000)) {
        socklen_t used = sizeof(records);
        int size = getsockopt(fd, SOL_RDS, table, records, &used);

        assert_true(size > 0 && used % (unsigned)size == 0);
        for (char *record = records; record < records + used; record += size)
            if (!memcmp(record + offset, bytes, length))
                return;
    }
    fail_msg("table %d lacks the record", table);
}

CASE(tables_show_a_socket_its_unread_message_and_its_type_of_service)
{
    enum {
        SOCKET_PORT = 36,
        MESSAGE_PORTS = 44,
        CONNECTION_FLAGS = 64
    };
    struct end *a = open_end(), *b = open_end();
    const uint16_t message[] = {b->name.v6.sin6_port, a->name.v6.sin6_port, htons(32)};

    assert_int_equal(ioctl(a->fd, SIOCRDSSETTOS, &(uint8_t){32}), 0);
    assert_true(send_numbers(a, b, 0, 1));
    await_record(a->fd, RDS6_INFO_SOCKETS, SOCKET_PORT, message, 2);
    await_record(a->fd, RDS6_INFO_RECV_MESSAGES, MESSAGE_PORTS, message, sizeof(message));
    await_record(a->fd, RDS6_INFO_CONNECTIONS, CONNECTION_FLAGS,
                 &(uint8_t){RDS_INFO_CONNECTION_FLAG_CONNECTED}, 1);
    await_record(a->fd, RDS_INFO_COUNTERS, 0, "send_queued", sizeof("send_queued"));
}
