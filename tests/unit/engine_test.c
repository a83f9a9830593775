/* The engine's limits and timers, scripted on virtual time. */
#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <string.h>

#include <cmocka.h>

#include "rds/engine/credits.h"
#include "rds/engine/peers.h"
#include "rds/engine/report.h"
#include "rds/engine/send.h"
#include "rds/engine/session.h"
#include "tests/support/sim_program.h"

#define MIB (1U << 20)

static struct sim_net *net;
static struct sim_node *a, *b, *c;

static int three_nodes(void **state)
{
    (void)state;
    net = sim_net_of(3);
    a = &net->nodes[0];
    b = &net->nodes[1];
    c = &net->nodes[2];
    return 0;
}

static int free_nodes(void **state)
{
    (void)state;
    sim_net_free(net);
    return 0;
}

static struct urds_event expect_event(struct sim_node *node, enum urds_event_type type,
                                      enum urds_reason reason)
{
    struct urds_event event;

    assert_true(sim_next_event(node, type, &event));
    assert_string_equal(urds_reason_name(event.reason), urds_reason_name(reason));
    return event;
}

static struct urds_link_info link_between(struct sim_node *from, const struct sim_node *to)
{
    struct urds_link_info info;

    report_link(peer_find(&from->engine, &to->addr), &info);
    return info;
}

static void each_malformed_frame_drops_its_link_only(void **state)
{
    const uint64_t fresh = htobe64(1000);
    const struct {
        struct wire_header header;
        uint32_t length;
        const char *cause;
    } cases[] = {
        {{.ack = fresh}, HEADER_SIZE, "never sent"},
        {{.sequence = fresh, .ack = fresh}, HEADER_SIZE, "never sent"},
        {{.length = htobe32(1)}, HEADER_SIZE + 1, "had a payload"},
        {{.credits_returned = 200}, HEADER_SIZE, "returned credits"},
        {{.sequence = fresh, .length = UINT32_MAX}, FRAME_MAX, "max_message"},
        {{.sequence = fresh, .length = htobe32(9)}, HEADER_SIZE + 8, "did not match"},
        {{.sequence = fresh}, HEADER_SIZE + 8, "did not match"},
        {{.sequence = fresh, .length = htobe32(MIB)}, HEADER_SIZE + 8, "wrong length"},
        {{.sequence = fresh, .flags = WIRE_GOODBYE}, HEADER_SIZE, "flag"},
    };

    (void)state;
    assert_true(sim_link_works(c, a));
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        uint8_t frame[FRAME_MAX] = {0};

        assert_true(sim_link_works(b, a));
        memcpy(frame, &cases[i].header, HEADER_SIZE);
        sim_inject(sim_end(a, b), frame, cases[i].length);
        assert_int_equal(sim_read_all(a), 0);
        sim_run(net, SIM_SETTLE);

        struct urds_event event = expect_event(a, URDS_EVENT_LINK_DOWN, URDS_REASON_PROTOCOL);

        assert_non_null(strstr(event.detail, cases[i].cause));
    }
    assert_int_equal(a->engine.counters[URDS_RECV_DROP_MALFORMED], COUNT_OF(cases));
    assert_int_equal(c->engine.counters[URDS_CONN_RESET], 0);
}

static void a_peer_that_ignores_credits_cannot_fill_memory(void **state)
{
    uint8_t frame[FRAME_MAX] = {0};

    (void)state;
    assert_true(sim_link_works(b, a));
    for (uint64_t sequence = 2; sequence < 2000; sequence++) {
        struct wire_header header = {.sequence = htobe64(sequence),
                                     .length = htobe32(FRAME_PAYLOAD)};

        memcpy(frame, &header, sizeof(header));
        sim_inject(sim_end(a, b), frame, sizeof(frame));
    }
    sim_service(a);
    expect_event(a, URDS_EVENT_LINK_DOWN, URDS_REASON_PROTOCOL);
    assert_in_range(a->engine.receive_queue.chain.bytes, 1, 4 * MIB);
}

static unsigned frames_for_a_message(uint32_t length)
{
    assert_true(sim_link_works(b, a));
    sim_run(net, SIM_SETTLE);
    assert_int_equal(sim_send_to(b, a, length), 0);

    unsigned frames = sim_end(a, b)->flying_count;

    sim_run(net, SIM_SETTLE);
    assert_int_equal(sim_read_all(a), 1);
    return frames;
}

static void a_link_uses_the_smaller_of_its_ends_frames(void **state)
{
    const struct {
        uint32_t sender, receiver;
        unsigned frames;
    } cases[] = {
        {0, 0, 5},
        {URDS_MAX_FRAME_SIZE, 0, 5},
        {0, URDS_MAX_FRAME_SIZE, 5},
        {URDS_MAX_FRAME_SIZE, 1, 5},
        {URDS_MAX_FRAME_SIZE, 20048, 2},
        {20047, UINT32_MAX, 3},
        {URDS_MAX_FRAME_SIZE, URDS_MAX_FRAME_SIZE, 1},
    };

    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        free_nodes(state);
        three_nodes(state);
        b->transport.large_frame = cases[i].sender;
        a->transport.large_frame = cases[i].receiver;
        assert_int_equal(frames_for_a_message(40000), cases[i].frames);
    }
}

static void a_large_frame_leaves_from_where_it_was_written(void **state)
{
    (void)state;
    net->large_frame = URDS_MAX_FRAME_SIZE;
    a = sim_start(net, 3, sim_default_config());
    b = sim_start(net, 4, sim_default_config());
    assert_true(sim_link_works(a, b));
    sim_run(net, SIM_SETTLE);
    assert_int_equal(sim_send_to(b, a, 256), 0); /* which must leave it the arena's only block */
    assert_int_equal(sim_send_to(b, a, 65536), 0);

    const struct sim_frame *frame =
        cds_list_entry(sim_end(a, b)->flying.prev, struct sim_frame, node);

    assert_int_equal(frame->length, URDS_MAX_FRAME_SIZE);
    assert_non_null(frame->in_place);
}

static void another_version_is_refused_with_both_named(void **state)
{
    (void)state;
    sim_send_to(a, b, 1);

    struct sim_link *far = sim_end(a, b)->other;
    struct hello hello;

    hello_decode(&hello, &far->hello);
    hello.version = WIRE_VERSION + 1;
    far->hello = hello_encode(&hello);
    sim_step(far);
    hello_decode(&hello, &sim_end(a, b)->hello);
    assert_int_equal(hello.kind, HELLO_REFUSE_VERSION);
    hello.version = 9;
    sim_end(a, b)->hello = hello_encode(&hello);
    sim_run(net, MILLISECOND);

    struct urds_event event = expect_event(a, URDS_EVENT_LINK_DOWN, URDS_REASON_REJECTED);

    assert_string_equal(event.detail, "the peer uses protocol version 9, and we use 1");
}

static void a_flood_of_dials_meets_max_peers_and_leaves_no_mark(void **state)
{
    const struct route route = {.local = c->addr, .remote = a->addr};

    (void)state;
    for (uint16_t port = 1; port <= 1000; port++) {
        struct hello_bytes hello = hello_encode(&(struct hello){.version = WIRE_VERSION,
                                                                .kind = HELLO_REQUEST,
                                                                .source_port = port,
                                                                .destination_port = SIM_PORT,
                                                                .attempt = 1,
                                                                .incarnation = 1});
        struct link *link = c->transport.ops->dial(&c->transport, NULL, &route, &hello);

        sim_step(container_of(link, struct sim_link, link)->other);
        c->transport.ops->close(link);
    }
    assert_int_equal(a->engine.peer_count, SIM_NODES);
    assert_int_equal(a->engine.counters[URDS_CONN_REFUSED], 1000 - SIM_NODES);
    sim_run(net, SIM_SETTLE);
    assert_true(sim_link_works(b, a));
    assert_int_equal(a->engine.counters[URDS_CONN_DIAL_FAILED], 0);
}

static void an_accept_that_is_never_confirmed_puts_nothing_in_doubt(void **state)
{
    (void)state;
    sim_send_to(a, b, 1);
    sim_step_all(net);
    sim_service(a);
    sim_cut(sim_end(a, b), true, true);
    sim_run(net, SIM_SETTLE);
    assert_int_equal(sim_read_all(b), 1);
    assert_int_equal(a->engine.counters[URDS_SEND_UNDELIVERABLE], 0);
}

static void an_idle_link_to_a_crashed_host_is_found_and_given_up(void **state)
{
    (void)state;
    assert_true(sim_link_works(a, b));
    sim_run(net, 20 * SECOND);
    sim_kill(b, true);
    sim_run(net, 7 * SECOND);
    expect_event(a, URDS_EVENT_LINK_DOWN, URDS_REASON_SILENT);
    sim_send_to(a, b, 1);
    sim_run(net, 61 * SECOND);

    struct urds_event event = expect_event(a, URDS_EVENT_UNDELIVERABLE, URDS_REASON_NO_LISTENER);

    assert_true(event.first_id == 2 && event.last_id == 2 && event.unsent == 1 && !event.in_doubt);
    assert_int_equal(a->engine.peer_count, 0);
}

static void a_peer_that_does_not_read_for_an_hour_stays_alive(void **state)
{
    unsigned sent = 0, received = 0;

    (void)state;
    for (int round = 0; round < 10; round++) {
        while (!sim_send_to(a, b, 4000))
            sent++;
        sim_run(net, SIM_SETTLE);
    }
    sim_run(net, 3600 * SECOND);
    assert_int_equal(link_between(a, b).state, URDS_LINK_CONGESTED);
    assert_true(sim_link_works(a, c));
    for (int round = 0; round < 10; round++) {
        received += sim_read_all(b);
        sim_run(net, SIM_SETTLE);
    }
    assert_int_equal(received, sent);
    assert_int_equal(a->engine.counters[URDS_CONN_RESET], 0);
}

static void new_links_add_nothing_to_a_full_receive_queue(void **state)
{
    unsigned sent = 0, received = 0;

    (void)state;
    for (int round = 0; round < 10; round++) {
        while (!sim_send_to(a, b, FRAME_PAYLOAD))
            sent++;
        sim_run(net, SIM_SETTLE);
    }

    uint64_t unread = b->engine.receive_queue.count;

    for (int i = 0; i < 50; i++) {
        session_close_link(peer_find(&a->engine, &b->addr), WIRE_RESET);
        sim_run(net, SIM_SETTLE);
    }
    assert_int_equal(b->engine.receive_queue.count, unread);
    assert_int_equal(link_between(a, b).state, URDS_LINK_CONGESTED);

    struct wire_header uninvited = {.sequence = htobe64(1000000)};

    sim_inject(sim_end(b, a), &uninvited, HEADER_SIZE);
    sim_run(net, SIM_SETTLE);
    assert_int_equal(b->engine.receive_queue.count, unread);
    assert_int_equal(b->engine.counters[URDS_RECV_DROP_MALFORMED], 1);
    for (int round = 0; round < 10; round++) {
        received += sim_read_all(b);
        sim_run(net, SIM_SETTLE);
    }
    assert_int_equal(received, sent);
}

static void a_message_sent_after_a_cancel_gets_its_own_time(void **state)
{
    (void)state;
    sim_kill(b, false);
    sim_send_to(a, b, 1);
    sim_run(net, SECOND);
    assert_int_equal(send_cancel(peer_find(&a->engine, &b->addr)), 1);
    sim_run(net, 58 * SECOND);
    sim_send_to(a, b, 1);
    sim_run(net, 5 * SECOND);
    sim_start(net, 1, sim_default_config());
    sim_run(net, SECOND);
    assert_int_equal(sim_read_all(b), 1);
}

static void a_path_that_passes_only_small_frames_is_given_up(void **state)
{
    (void)state;
    net->largest_frame = 1024;
    assert_true(sim_link_works(a, b));
    sim_send_to(a, b, 2000);
    sim_run(net, 62 * SECOND);
    assert_int_equal(a->engine.counters[URDS_SEND_UNDELIVERABLE], 1);
    /* Each link ends at once, so the redials back off fully: to about six a second. */
    assert_in_range(a->engine.counters[URDS_CONN_RESET], 320, 390);
}

static void redials_back_off_with_jitter_and_resume_quickly(void **state)
{
    (void)state;
    sim_kill(c, false);
    sim_send_to(a, c, 1);
    sim_send_to(b, c, 1);
    sim_run(net, 30 * SECOND);
    assert_in_range(link_between(a, c).attempts, 100, 300);
    assert_int_not_equal(link_between(a, c).attempt_ns, link_between(b, c).attempt_ns);
    assert_int_equal(a->engine.events.count, 1);
    sim_start(net, 2, sim_default_config());
    sim_run(net, 300 * MILLISECOND);
    assert_int_equal(sim_read_all(c), 2);
}

static void busy_peers_share_the_pool_and_idle_ones_give_it_back(void **state)
{
    (void)state;
    for (unsigned i = 3; i < SIM_NODES; i++)
        sim_start(net, i, sim_default_config());
    for (int round = 0; round < 40; round++) {
        for (unsigned i = 1; i < (round < 10 ? 2 : SIM_NODES); i++)
            for (int n = 0; n < 100; n++)
                sim_send_to(&net->nodes[i], a, 8);
        sim_run(net, MILLISECOND);
        sim_read_all(a);
    }
    for (unsigned i = 1; i < SIM_NODES; i++)
        assert_int_equal(peer_find(&a->engine, &net->nodes[i].addr)->window,
                         net->credit_pool / (SIM_NODES - 1));
    sim_run(net, 3 * SECOND);
    assert_int_equal(a->transport.credits_allocated, BASE_CREDITS * (SIM_NODES - 1));
    assert_null(peer_find(&b->engine, &a->addr)->send_queue.first);
}

static void link_everyone_to_a(void)
{
    for (unsigned i = 3; i < SIM_NODES; i++)
        sim_start(net, i, sim_default_config());
    for (unsigned i = 1; i < SIM_NODES; i++)
        assert_true(sim_link_works(&net->nodes[i], a));
}

static void idle_links_leave_a_busy_peer_a_quarter_of_the_pool(void **state)
{
    (void)state;
    a->transport.credit_pool = BASE_CREDITS * (SIM_NODES - 2);
    link_everyone_to_a();
    sim_run(net, 3 * SECOND);
    for (int n = 0; n < 100; n++)
        assert_int_equal(sim_send_to(b, a, 8), 0);
    sim_run(net, 100 * MILLISECOND);
    assert_int_equal(sim_read_all(a), 100);
    assert_int_equal(peer_find(&a->engine, &b->addr)->window,
                     BASE_CREDITS + a->transport.credit_pool / 4);
}

static void credits_of_a_small_window_wait_for_an_answer_or_for_need(void **state)
{
    (void)state;
    a->transport.credit_pool = BASE_CREDITS + 1;
    assert_true(sim_link_works(b, a));

    uint64_t control_frames = a->engine.counters[URDS_SEND_CONTROL];

    for (int round = 0; round < 20; round++) {
        sim_send_to(a, b, 8);
        sim_run(net, MILLISECOND);
        sim_send_to(b, a, 8);
        sim_send_to(b, a, 8);
        sim_run(net, MILLISECOND);
        assert_int_equal(sim_read_all(a), 2);
    }
    assert_in_range(a->engine.counters[URDS_SEND_CONTROL] - control_frames, 0, 1);
    for (int n = 0; n < 30; n++)
        sim_send_to(b, a, 8);
    sim_run(net, 100 * MILLISECOND);
    assert_int_equal(sim_read_all(a), 30);
}

static void send_batch(struct sim_node *from, struct sim_node *to, int count)
{
    while (count--)
        assert_int_equal(
            send_message(&from->engine, &to->addr, "12345678", 8, count ? URDS_MORE : 0), 0);
}

static void batches_in_both_directions_need_no_control_frames(void **state)
{
    uint64_t control_frames = 0;

    (void)state;
    a->transport.credit_pool = 20;
    assert_true(sim_link_works(b, a));
    for (int round = 0; round < 20; round++) {
        if (round == 2)
            control_frames = a->engine.counters[URDS_SEND_CONTROL];
        send_batch(b, a, 8);
        sim_run(net, MILLISECOND);
        assert_int_equal(sim_read_all(a), 8);
        send_batch(a, b, 8);
        sim_run(net, MILLISECOND);
        assert_int_equal(sim_read_all(b), 8);
    }
    assert_int_equal(a->engine.counters[URDS_SEND_CONTROL], control_frames);
}

static void crowd_a(void)
{
    a->transport.credit_pool = BASE_CREDITS * (SIM_NODES - 1);
    a->transport.may_overcommit = true;
    link_everyone_to_a();
    sim_run(net, 3 * SECOND);
}

static void send_from_everyone(int count)
{
    for (unsigned i = 1; i < SIM_NODES; i++)
        for (int n = 0; n < count; n++)
            assert_int_equal(sim_send_to(&net->nodes[i], a, 8), 0);
}

static void in_a_crowd_short_exchanges_need_no_control_frames(void **state)
{
    uint64_t control_frames = 0;

    (void)state;
    crowd_a();
    for (int round = 0; round < 8; round++) {
        if (round == 2)
            control_frames = a->engine.counters[URDS_SEND_CONTROL];
        for (unsigned i = 1; i < SIM_NODES; i++) {
            sim_send_to(a, &net->nodes[i], 8);
            sim_run(net, MILLISECOND);
            for (int n = 0; n < 4; n++)
                sim_send_to(&net->nodes[i], a, 8);
            sim_run(net, MILLISECOND);
            assert_int_equal(sim_read_all(a), 4);
        }
    }
    assert_int_equal(a->engine.counters[URDS_SEND_CONTROL], control_frames);
}

static void in_a_crowd_no_sender_waits_for_a_timer(void **state)
{
    (void)state;
    crowd_a();
    for (int count = 1; count < 30; count++) {
        send_from_everyone(count);
        sim_run(net, 40 * MILLISECOND);
        assert_int_equal(sim_read_all(a), count * (SIM_NODES - 1));
    }
}

static void a_backlog_narrows_overbooked_windows(void **state)
{
    (void)state;
    crowd_a();
    for (unsigned i = 1; i < SIM_NODES; i++)
        assert_true(sim_link_works(&net->nodes[i], a));
    assert_in_range(a->transport.credits_allocated, SMALL_WINDOW * (SIM_NODES - 1), UINT32_MAX);
    a->transport.may_overcommit = false;
    send_from_everyone(100);
    sim_run(net, 40 * MILLISECOND);
    assert_int_equal(sim_read_all(a), 100 * (SIM_NODES - 1));
    assert_int_equal(a->transport.credits_allocated, BASE_CREDITS * (SIM_NODES - 1));
}

static void unread_events_are_bounded_and_their_loss_is_told(void **state)
{
    (void)state;
    assert_true(sim_link_works(a, b));
    for (int i = 0; i < 1000; i++) {
        session_close_link(peer_find(&a->engine, &b->addr), WIRE_RESET);
        sim_run(net, 10 * MILLISECOND);
    }

    uint32_t kept = a->engine.events.count;

    assert_in_range(kept, 1024, 1100);
    assert_int_equal(expect_event(a, URDS_EVENT_OVERFLOW, URDS_REASON_NONE).unsent, 2001 - kept);
    expect_event(b, URDS_EVENT_LINK_DOWN, URDS_REASON_RESET);
}

/* The records of the middle blocks are overwritten for a moment, so a count that read them would be
 * wrong. Messages to a second peer leave gaps in the sequence numbers. */
static void a_report_counts_the_queue_without_reading_all_of_it(void **state)
{
    enum {
        MESSAGES = 5000
    };
    static uint8_t saved[MIB];
    size_t used = 0;

    (void)state;
    assert_true(sim_link_works(a, b));
    sim_run(net, SECOND);

    struct peer *peer = peer_find(&a->engine, &b->addr);
    uint64_t credits = peer->send_credits;

    for (int n = 0; n < 100; n++)
        assert_int_equal(sim_send_to(a, b, 8), 0);
    assert_int_equal(send_cancel(peer), 100 - credits);
    for (int n = 0; n < MESSAGES; n++)
        assert_int_equal(sim_send_to(a, b, 8) || sim_send_to(a, c, 8), 0);
    for (struct queue_block *block = peer->send_queue.first->next; block->next;
         block = block->next) {
        memcpy(saved + used, block->data, block->capacity);
        memset(block->data, 0xff, block->capacity);
        used += block->capacity;
    }

    struct urds_link_info info = link_between(a, b);

    assert_true(used > MESSAGES * HEADER_SIZE / 2);
    used = 0;
    for (struct queue_block *block = peer->send_queue.first->next; block->next;
         block = block->next) {
        memcpy(block->data, saved + used, block->capacity);
        used += block->capacity;
    }
    assert_int_equal(info.unacknowledged, credits);
    assert_int_equal(info.queued, MESSAGES);
}

/* As when the peer's address moves: the peer knows at once, and we learn of it from its redial. */
static void an_outage_that_only_the_peer_noticed_is_timed_from_the_silence(void **state)
{
    (void)state;
    assert_true(sim_link_works(a, b));
    assert_true(sim_link_works(b, a));
    expect_event(a, URDS_EVENT_LINK_UP, URDS_REASON_NONE);
    b->unplugged = true;
    sim_cut(sim_end(b, a), true, false);
    assert_int_equal(sim_send_to(a, b, 8), 0);
    sim_run(net, 900 * MILLISECOND);
    b->unplugged = false;
    sim_run(net, 500 * MILLISECOND);
    assert_in_range(expect_event(a, URDS_EVENT_LINK_UP, URDS_REASON_DISCONNECTED).outage_ns,
                    900 * MILLISECOND, 1500 * MILLISECOND);
}

static void count_ten_packets(struct link *link, struct packet_counts *totals)
{
    (void)link;
    totals->sent += 10;
    totals->resent += 2;
    totals->duplicated += 1;
}

/* The counters are read when a link comes up, when it closes, and for each report. */
static void packet_counts_leave_out_the_handshake_and_outlive_the_link(void **state)
{
    struct transport_ops ops = *a->transport.ops;
    const struct transport_ops *usual = a->transport.ops;

    (void)state;
    ops.count_packets = count_ten_packets;
    a->transport.ops = &ops;
    assert_true(sim_link_works(a, b));
    assert_int_equal(link_between(a, b).packets_sent, 10);
    sim_cut(sim_end(a, b), true, true);
    assert_true(sim_link_works(a, b));

    struct urds_link_info info = link_between(a, b);

    a->transport.ops = usual;
    assert_int_equal(info.packets_sent, 30);
    assert_int_equal(info.packets_resent, 6);
    assert_int_equal(info.packets_duplicated, 3);
}

#define ON_THREE_NODES(test) cmocka_unit_test_setup_teardown(test, three_nodes, free_nodes)

struct packing {
    uint32_t limit;
    bool frames_are_cheap, is_asked_for;
};

/* Returns how many frames four messages take that are waiting together. */
static unsigned frames_for_waiting(struct packing packing, size_t length)
{
    static const uint8_t zeros[FRAME_PAYLOAD];
    struct sim_net *own = sim_net_of(2);
    struct sim_node *from = &own->nodes[0], *to = &own->nodes[1];

    from->engine.config.pack_limit = packing.limit;
    from->engine.config.packs_cheap_frames = packing.is_asked_for;
    from->transport.frames_are_cheap = packing.frames_are_cheap;
    assert_true(sim_link_works(from, to));
    assert_int_equal(sim_send_to(from, to, length), 0);
    assert_int_equal(sim_end(to, from)->flying_count, 1); /* a lone one never waits */
    for (int left = 3; left >= 0; left--)
        assert_int_equal(
            send_message(&from->engine, &to->addr, zeros, length, left ? URDS_MORE : 0), 0);

    unsigned frames = sim_end(to, from)->flying_count - 1;

    sim_run(own, SIM_SETTLE);
    assert_int_equal(sim_read_all(to), 5);
    sim_net_free(own);
    return frames;
}

static void waiting_messages_share_a_frame_up_to_the_limit(void **state)
{
    (void)state;
    assert_int_equal(frames_for_waiting((struct packing){.limit = 1024}, 1024), 1);
    assert_int_equal(frames_for_waiting((struct packing){.limit = 1024}, 1025), 4);
    assert_int_equal(frames_for_waiting((struct packing){.limit = FRAME_PAYLOAD}, 3000), 2);
    assert_int_equal(frames_for_waiting((struct packing){.limit = 0}, 0), 4);
}

static void cheap_frames_are_shared_only_on_request(void **state)
{
    struct packing packing = {.limit = 1024, .frames_are_cheap = true};

    (void)state;
    assert_int_equal(frames_for_waiting(packing, 64), 4);
    packing.is_asked_for = true;
    assert_int_equal(frames_for_waiting(packing, 64), 1);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(waiting_messages_share_a_frame_up_to_the_limit),
        cmocka_unit_test(cheap_frames_are_shared_only_on_request),
        ON_THREE_NODES(each_malformed_frame_drops_its_link_only),
        ON_THREE_NODES(a_peer_that_ignores_credits_cannot_fill_memory),
        ON_THREE_NODES(a_link_uses_the_smaller_of_its_ends_frames),
        ON_THREE_NODES(a_large_frame_leaves_from_where_it_was_written),
        ON_THREE_NODES(another_version_is_refused_with_both_named),
        ON_THREE_NODES(a_flood_of_dials_meets_max_peers_and_leaves_no_mark),
        ON_THREE_NODES(an_accept_that_is_never_confirmed_puts_nothing_in_doubt),
        ON_THREE_NODES(an_idle_link_to_a_crashed_host_is_found_and_given_up),
        ON_THREE_NODES(a_peer_that_does_not_read_for_an_hour_stays_alive),
        ON_THREE_NODES(new_links_add_nothing_to_a_full_receive_queue),
        ON_THREE_NODES(a_message_sent_after_a_cancel_gets_its_own_time),
        ON_THREE_NODES(a_path_that_passes_only_small_frames_is_given_up),
        ON_THREE_NODES(redials_back_off_with_jitter_and_resume_quickly),
        ON_THREE_NODES(busy_peers_share_the_pool_and_idle_ones_give_it_back),
        ON_THREE_NODES(idle_links_leave_a_busy_peer_a_quarter_of_the_pool),
        ON_THREE_NODES(credits_of_a_small_window_wait_for_an_answer_or_for_need),
        ON_THREE_NODES(batches_in_both_directions_need_no_control_frames),
        ON_THREE_NODES(in_a_crowd_short_exchanges_need_no_control_frames),
        ON_THREE_NODES(in_a_crowd_no_sender_waits_for_a_timer),
        ON_THREE_NODES(a_backlog_narrows_overbooked_windows),
        ON_THREE_NODES(a_report_counts_the_queue_without_reading_all_of_it),
        ON_THREE_NODES(packet_counts_leave_out_the_handshake_and_outlive_the_link),
        ON_THREE_NODES(an_outage_that_only_the_peer_noticed_is_timed_from_the_silence),
        ON_THREE_NODES(unread_events_are_bounded_and_their_loss_is_told),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
