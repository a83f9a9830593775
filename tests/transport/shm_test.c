/* What shm costs, and what a peer that breaks its rules can and cannot do. */
#include <errno.h>
#include <fcntl.h>
#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>
#include <stdio.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

#include <cmocka.h>

#include "rds/base/shared_memory.h"
#include "rds/transport/shm/link.h"
#include "rds/transport/shm/shm.h"
#include "rds/transport/tcp/tcp.h"
#include "tests/transport/rig.h"

#define OTHER_USER 65534
#define LENT 65536U

static struct rig *a, *b;
static struct rig_link *honest; /* from a to b */

static int begin(void **state)
{
    (void)state;
    a = rig_open(shm_transport_open);
    b = rig_open(shm_transport_open);
    honest = rig_connect(a, b);
    return 0;
}

static void pass_frame(struct rig_link *link, struct rig *to, uint32_t length)
{
    struct frame frames[2];
    assert_int_equal(rig_send(link, 7, length), 0);
    assert_int_equal(rig_poll(to, frames, 2), 1);
    assert_true(rig_frame_is(frames, 7, length));
    assert_int_equal(rig_poll(to, frames, 2), 0);
}

/* Whatever a case did to its own links, this one still works. */
static int end(void **state)
{
    (void)state;
    pass_frame(honest, b, 100);
    assert_int_equal(honest->failure | b->links[0].failure, URDS_REASON_NONE);
    rig_close(a);
    rig_close(b);
    return 0;
}

static size_t count_descriptors(void)
{
    size_t count = 0;
    for (int fd = 0; fd < 256; fd++)
        count += fcntl(fd, F_GETFD) >= 0;
    return count;
}

static size_t resident_pages(const struct rig_link *link)
{
    unsigned char pages[LINK_MEMORY / RING_PAGE] = {0};
    assert_int_equal(mincore(shm_link_of(link->link)->memory, LINK_MEMORY, pages), 0);
    size_t count = 0;
    for (size_t i = 0; i < sizeof(pages); i++)
        count += pages[i] & 1;
    return count;
}

static void let_seconds_pass(int seconds)
{
    static uint64_t now;
    while (seconds--) {
        struct frame frame;
        now += SECOND;
        a->transport->ops->tick(a->transport, now);
        b->transport->ops->tick(b->transport, now);
        assert_int_equal(rig_poll(a, &frame, 1) + rig_poll(b, &frame, 1), 0);
    }
}

static void assert_dial_refused(const struct shm_handshake *dial, size_t length, const int *fds,
                                size_t count)
{
    size_t descriptors = count_descriptors();
    struct raw_shm raw = raw_shm_connect(&b->address);
    raw_send_with_fds(raw.socket, dial, length, fds, count);
    RIG_UNTIL(b, raw_is_closed(raw.socket));
    raw_shm_close(&raw);
    assert_int_equal(b->link_count, 1);
    RIG_UNTIL(b, count_descriptors() == descriptors);
}

/* A socket's peer is whoever connected it. */
static void become_other_user(void)
{
    if (seteuid(OTHER_USER) < 0) {
        print_message("only root can act as another user\n");
        skip();
    }
}

static struct raw_shm connect_as_other_user(void)
{
    become_other_user();
    struct raw_shm raw = raw_shm_connect(&b->address);
    assert_int_equal(seteuid(0), 0);
    return raw;
}

static void send_request(const struct raw_shm *raw)
{
    unsigned before = b->link_count;
    struct shm_handshake dial = raw_shm_dial(&b->address);
    assert_int_equal(handshake_send(raw->socket, &dial, &raw->page_fd), 0);
    RIG_UNTIL(b, b->link_count > before);
}

static void an_awake_reader_costs_its_writer_no_system_call_and_soon_no_doorbell(void **state)
{
    (void)state;
    struct shm_link *writer = shm_link_of(honest->link);
    pass_frame(honest, b, 100);
    rig_wakes(b, 0);
    for (int i = 0; i < 300; i++)
        pass_frame(honest, b, 100);
    assert_false(rig_wakes(b, 0));
    assert_int_equal(rig_send(honest, 0, 100), 0);
    assert_int_equal(writer->peer_doorbell.page->summary, 0);

    struct frame frame;
    b->transport->ops->arm(b->transport);
    assert_int_equal(rig_poll(b, &frame, 1), 1);
    assert_int_equal(rig_poll(b, &frame, 1), 0);
    pass_frame(honest, b, 100);
    assert_true(rig_wakes(b, 0));
}

static void quiet_links_are_not_polled(void **state)
{
    (void)state;
    for (int i = 0; i < 50; i++) {
        struct rig_link *link = rig_connect(a, b);
        for (int n = 0; n < 300; n++)
            pass_frame(link, b, 100);
    }
    assert_false(cds_list_empty(&shm_of(b->transport)->active));
    let_seconds_pass(2);
    assert_true(cds_list_empty(&shm_of(b->transport)->active));
}

static void an_idle_link_shrinks_to_a_page_each_way_and_stays_there(void **state)
{
    (void)state;
    for (int i = 0; i < 100; i++) {
        pass_frame(honest, b, FRAME_MAX);
        pass_frame(&b->links[0], a, FRAME_MAX);
    }
    assert_true(resident_pages(honest) * (size_t)getpagesize() >= 2 * RING_BYTES);
    let_seconds_pass(5);
    for (int probe = 0; probe < 100; probe++) {
        assert_int_equal(resident_pages(honest), 2);
        pass_frame(honest, b, FRAME_MIN);
        pass_frame(&b->links[0], a, FRAME_MIN);
    }
}

static void payload_that_imitates_a_later_header_is_not_taken_for_one(void **state)
{
    (void)state;
    uint64_t words[FRAME_MAX / 8];
    struct ring_writer *writer = &shm_link_of(honest->link)->writer;
    for (size_t i = 0; i < COUNT_OF(words); i++)
        words[i] = ring_stamp(writer->head + RING_BYTES + RING_HEADER + i * 8) + FRAME_MIN;
    struct frame frame;
    assert_int_equal(shm_send(honest->link, words, FRAME_MAX), 0);
    assert_int_equal(rig_poll(b, &frame, 1), 1);
    while (writer->head < RING_START + 3 * RING_BYTES)
        pass_frame(honest, b, FRAME_MIN);
}

static void memory_that_could_fault_is_refused(void **state)
{
    (void)state;
    struct shm_handshake dial = raw_shm_dial(&b->address);
    int unsealed = memfd_create("unsealed", MFD_ALLOW_SEALING);
    assert_int_equal(ftruncate(unsealed, sizeof(struct doorbell_page)), 0);
    int bad[] = {unsealed, shared_memory_create("empty", 0), open("/dev/zero", O_RDWR)};
    for (size_t i = 0; i < COUNT_OF(bad); i++) {
        assert_dial_refused(&dial, sizeof(dial), &bad[i], 1);
        close(bad[i]);
    }
}

static void a_malformed_dial_is_refused_and_leaks_nothing(void **state)
{
    (void)state;
    int page = shared_memory_create("page", sizeof(struct doorbell_page));
    int pages[] = {page, page, page, page, page};
    const struct shm_handshake good = raw_shm_dial(&b->address);
    struct shm_handshake bad[] = {good, good, good, good, good};
    bad[0].magic++;
    bad[1].doorbell = DOORBELLS;
    bad[2].kind = SHM_HANDSHAKE_ACCEPT;
    assert_int_equal(urds_addr_resolve(&bad[3].from, "192.0.2.200", 1), 0); /* only ever claimed */
    assert_int_equal(urds_addr_resolve(&bad[4].to, "127.0.0.2", 1), 0);
    for (size_t i = 0; i < COUNT_OF(bad); i++)
        assert_dial_refused(&bad[i], sizeof(good), pages, 1);
    assert_dial_refused(&good, sizeof(good) - 1, pages, 1);
    assert_dial_refused(&good, sizeof(good), pages, 0);
    assert_dial_refused(&good, sizeof(good), pages, 2);
    assert_dial_refused(&good, sizeof(good), pages, 5);
    close(page);
}

static void a_record_of_an_impossible_length_fails_only_its_link(void **state)
{
    (void)state;
    const uint64_t lengths[] = {0, RING_REWIND, FRAME_MIN - 1, FRAME_MAX + 1,
                                RING_LENGTH_LIMIT - 1};
    for (size_t i = 0; i < COUNT_OF(lengths); i++) {
        struct raw_shm raw = raw_shm_link(b);
        struct frame frame;
        *ring_header(raw.memory, RING_START) = ring_stamp(RING_START) + lengths[i];
        doorbell_ring(&raw.doorbell);
        assert_int_equal(rig_poll(b, &frame, 1), 0);
        assert_int_equal(rig_newest(b)->failure, URDS_REASON_PROTOCOL);
        raw_shm_close(&raw);
    }
}

static void an_impossible_index_fails_only_its_link(void **state)
{
    (void)state;
    const uint64_t indices[] = {RING_CELL, UINT64_MAX, 1ULL << 63};
    for (size_t i = 0; i < COUNT_OF(indices); i++) {
        struct raw_shm raw = raw_shm_link(b);
        shm_link_of(rig_newest(b)->link)->writer.ring->consumed = indices[i];
        assert_int_equal(rig_send(rig_newest(b), 0, 100), -EAGAIN);
        assert_int_equal(rig_newest(b)->failure, URDS_REASON_PROTOCOL);
        raw_shm_close(&raw);
    }
}

static void a_peer_that_never_takes_its_wake_ups_blocks_nothing(void **state)
{
    (void)state;
    struct rig_link *link = rig_connect(a, b);
    for (int i = 0; i < 2000; i++) {
        b->transport->ops->arm(b->transport);
        pass_frame(link, b, 100);
    }
    assert_true(rig_wakes(b, 0));
}

static void another_user_shares_no_doorbell_page_with_this_one(void **state)
{
    (void)state;
    struct raw_shm raw = connect_as_other_user();
    send_request(&raw);
    struct shm_link *theirs = shm_link_of(rig_newest(b)->link);
    assert_false(theirs->trusted);
    assert_ptr_not_equal(theirs->doorbell_table, shm_link_of(b->links[0].link)->doorbell_table);
    raw_shm_close(&raw);
}

/* The dialler still sees root at the other end, so only the listener takes them for one user. */
static void another_user_takes_the_heap_of_a_listener_that_gave_up_root(void **state)
{
    (void)state;
    become_other_user();
    struct rig_link *link = rig_connect(a, b);
    assert_int_equal(seteuid(0), 0);
    struct message_buffer *sent = shm_rendezvous_ops.allocate(rig_newest(b)->link, 8192, true);
    assert_non_null(sent);
    sent->bytes[0] = 7;
    assert_true(rig_wakes(a, 0));
    assert_int_equal(link->failure, URDS_REASON_NONE);

    const uint8_t *payload;
    struct message_buffer *mapped = shm_rendezvous_ops.map(
        link->link, &(struct announcement){.address = sent->address, .length = 8192}, &payload);
    assert_non_null(mapped);
    assert_int_equal(payload[0], 7);
    shm_rendezvous_ops.unmap(mapped, 0);
    shm_rendezvous_ops.free(sent);
}

/* Has b lend a buffer that begins with 7, and returns the descriptor that the peer gets. */
static int receive_heap(const struct raw_shm *raw, struct message_buffer **sent)
{
    struct packet_ancillary ancillary;
    *sent = shm_rendezvous_ops.allocate(rig_newest(b)->link, LENT, true);
    assert_non_null(*sent);
    (*sent)->bytes[0] = 7;
    assert_int_equal(packet_peek(raw->socket, &(char){0}, 1, &ancillary), 1);
    assert_int_equal(ancillary.count, 1);
    return ancillary.fds[0];
}

static void a_peer_cannot_write_to_the_heap(void **state)
{
    (void)state;
    struct message_buffer *sent;
    struct raw_shm raw = raw_shm_link(b);
    int fd = receive_heap(&raw, &sent);
    off_t at = (off_t)sent->address;
    assert_ptr_equal(mmap(NULL, LENT, PROT_WRITE, MAP_SHARED, fd, at), MAP_FAILED);
    assert_int_equal(pwrite(fd, "", 1, at), -1);
    assert_int_equal(fallocate(fd, FALLOC_FL_PUNCH_HOLE | FALLOC_FL_KEEP_SIZE, at, LENT), -1);

    uint8_t *seen = mmap(NULL, LENT, PROT_READ, MAP_SHARED, fd, at);
    assert_ptr_not_equal(seen, MAP_FAILED);
    assert_int_equal(mprotect(seen, LENT, PROT_WRITE), -1);
    assert_int_equal(madvise(seen, LENT, MADV_REMOVE), -1);
    assert_int_equal(seen[0], 7);
    /* The sender can still free the pages. */
    shm_rendezvous_ops.free(sent);
    assert_int_equal(seen[0], 0);
    munmap(seen, LENT);
    close(fd);
    raw_shm_close(&raw);
}

static void another_user_that_was_root_cannot_reopen_the_heap_for_writing(void **state)
{
    (void)state;
    become_other_user(); /* skips, if it must, before anything is allocated */
    assert_int_equal(seteuid(0), 0);
    struct message_buffer *sent;
    struct raw_shm raw = raw_shm_link(b);
    int fd = receive_heap(&raw, &sent);
    char path[32];
    snprintf(path, sizeof(path), "/proc/self/fd/%d", fd);

    become_other_user();
    int changed = fchmod(fd, 0666), reopened = open(path, O_RDWR);
    assert_int_equal(seteuid(0), 0);
    assert_int_equal(changed, -1);
    assert_int_equal(reopened, -1);
    shm_rendezvous_ops.free(sent);
    close(fd);
    raw_shm_close(&raw);
}

static void a_lent_buffer_waits_for_its_reader_and_outlives_its_link(void **state)
{
    (void)state;
    struct rig_link *link = rig_connect(a, b);
    struct message_buffer *sent = shm_rendezvous_ops.allocate(link->link, LENT, true), *mapped[2];
    const struct announcement message = {.address = sent->address, .length = LENT};
    const uint8_t *payload;
    for (size_t i = 0; i < COUNT_OF(mapped); i++)
        assert_non_null(mapped[i] =
                            shm_rendezvous_ops.map(rig_newest(b)->link, &message, &payload));
    sent->last_announced = 1;
    assert_false(shm_rendezvous_ops.is_usable(link->link, sent));
    shm_rendezvous_ops.unmap(mapped[0], 1);
    assert_true(shm_rendezvous_ops.is_usable(link->link, sent));

    sent->last_announced = 2;
    sent->bytes[0] = 7;
    rig_drop(link);
    rig_drop(rig_newest(b));
    shm_rendezvous_ops.free(sent);
    assert_int_equal(payload[0], 7);
    shm_rendezvous_ops.unmap(mapped[1], 2);
}

/* Closing this socket waits until its reader takes what it holds, or ten minutes. */
static int lingering_socket(const struct rig *deaf)
{
    static const char filler[65536];
    int fd = raw_tcp_connect(&deaf->address);
    while (send(fd, filler, sizeof(filler), MSG_DONTWAIT) > 0)
        continue;
    assert_int_equal(
        setsockopt(fd, SOL_SOCKET, SO_LINGER, &(struct linger){1, 600}, sizeof(struct linger)), 0);
    return fd;
}

static void another_users_descriptor_whose_close_blocks_hangs_nothing(void **state)
{
    (void)state;
    for (int established = 0; established < 2; established++) {
        struct raw_shm raw = connect_as_other_user();
        struct rig *deaf = rig_open(tcp_open);
        struct shm_handshake dial = raw_shm_dial(&b->address);
        int trap = lingering_socket(deaf);
        if (established)
            send_request(&raw);
        raw_send_with_fds(raw.socket, &dial, established ? 1 : sizeof(dial), &trap, 1);
        close(trap);
        alarm(60);
        if (established) {
            RIG_UNTIL(b, (rig_wakes(b, 0), rig_newest(b)->failure));
            rig_drop(rig_newest(b));
        }
        RIG_UNTIL(b, raw_is_closed(raw.socket));
        alarm(0);
        raw_shm_close(&raw);
        rig_close(deaf);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test_setup_teardown(
            an_awake_reader_costs_its_writer_no_system_call_and_soon_no_doorbell, begin, end),
        cmocka_unit_test_setup_teardown(quiet_links_are_not_polled, begin, end),
        cmocka_unit_test_setup_teardown(an_idle_link_shrinks_to_a_page_each_way_and_stays_there,
                                        begin, end),
        cmocka_unit_test_setup_teardown(payload_that_imitates_a_later_header_is_not_taken_for_one,
                                        begin, end),
        cmocka_unit_test_setup_teardown(memory_that_could_fault_is_refused, begin, end),
        cmocka_unit_test_setup_teardown(a_malformed_dial_is_refused_and_leaks_nothing, begin, end),
        cmocka_unit_test_setup_teardown(a_record_of_an_impossible_length_fails_only_its_link, begin,
                                        end),
        cmocka_unit_test_setup_teardown(an_impossible_index_fails_only_its_link, begin, end),
        cmocka_unit_test_setup_teardown(a_peer_that_never_takes_its_wake_ups_blocks_nothing, begin,
                                        end),
        cmocka_unit_test_setup_teardown(another_user_shares_no_doorbell_page_with_this_one, begin,
                                        end),
        cmocka_unit_test_setup_teardown(another_user_takes_the_heap_of_a_listener_that_gave_up_root,
                                        begin, end),
        cmocka_unit_test_setup_teardown(a_peer_cannot_write_to_the_heap, begin, end),
        cmocka_unit_test_setup_teardown(
            another_user_that_was_root_cannot_reopen_the_heap_for_writing, begin, end),
        cmocka_unit_test_setup_teardown(a_lent_buffer_waits_for_its_reader_and_outlives_its_link,
                                        begin, end),
        cmocka_unit_test_setup_teardown(another_users_descriptor_whose_close_blocks_hangs_nothing,
                                        begin, end),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
