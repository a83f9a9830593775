/* Links come, break and go, and the sender always learns what became of its messages. */
#include "tests/conformance/cases/cases.h"

static void await_link_up(struct urds_endpoint *from, struct urds_endpoint *to)
{
    eventually(link_to(from, urds_local(to)).state == URDS_LINK_UP);
}

static void a_new_link_is_announced_and_described(void **state)
{
    (void)state;
    struct urds_endpoint *a = open_default(), *b = open_default();
    struct urds_link_info link = link_to(a, urds_local(b));
    assert_int_equal(link.state, URDS_LINK_CLOSED);
    assert_int_equal(link.path.transport, target.transport);
    exchange(a, b);
    struct urds_event event = await_event(b, URDS_EVENT_LINK_UP);
    assert_same_address(&event.local, urds_local(b));
    assert_same_address(&event.peer, urds_local(a));
    assert_int_equal(event.path.transport, target.transport);
    assert_int_equal(event.outage_ns, 0);
    link = link_to(a, urds_local(b));
    assert_int_equal(link.state, URDS_LINK_UP);
    assert_true(link.sent == 1 && link.received == 1 && link.resets == 0 && link.connected_ns > 0);
    struct urds_path other = link_to(b, urds_local(a)).path;
    assert_int_equal(link.path.qp_number, other.peer_qp_number);
    assert_int_equal(link.path.tcp_port, other.peer_tcp_port);
}

static void a_reset_is_reported_with_its_outage(void **state)
{
    (void)state;
    struct urds_endpoint *a = open_default(), *b = open_default();
    assert_int_equal(urds_reset(a, NULL), 0);
    exchange(a, b);
    assert_int_equal(urds_reset(a, urds_local(b)), 1);
    struct urds_event event = await_event(a, URDS_EVENT_LINK_DOWN);
    assert_int_equal(event.reason, URDS_REASON_RESET);
    assert_int_equal(event.was_up, 1);
    event = await_event(a, URDS_EVENT_LINK_UP);
    assert_int_equal(event.reason, URDS_REASON_RESET);
    assert_true(event.outage_ns > 0);
    exchange(a, b);
    assert_int_equal(counter(a, URDS_CONN_RESET), 1);
    assert_int_equal(counter(b, URDS_CONN_RESET), 1);
}

static void resets_under_load_lose_and_double_nothing(void **state)
{
    (void)state;
    struct urds_endpoint *a = open_default(),
                         *b = open_with((struct urds_attr){.flags = URDS_OPEN_PACK});
    struct stream there = {.from = a, .to = b, .count = 720, .max_length = 30000};
    struct stream back = {.from = b, .to = a, .count = 720, .max_length = 30000};
    int resets = 0;
    for (int step = 0; stream_step(&there) && stream_step(&back); step++) {
        if (step % 6 < 2)
            resets += urds_reset(a, NULL);
        if (step % 6 == 1 || step % 6 == 3)
            resets += urds_reset(b, NULL);
    }
    stream_finish(&there);
    stream_finish(&back);
    assert_true(resets > 0 && counter(a, URDS_CONN_RESET) > 0);
}

static void a_reset_in_mid_message_delivers_it_once_and_whole(void **state)
{
    (void)state;
    struct urds_endpoint *a = open_default(), *b = open_default();
    exchange(a, b);
    for (uint64_t n = 0; n < 4; n++) {
        await_link_up(a, b);
        send_message(a, urds_local(b), n, max_message() / 2);
        for (uint64_t i = 0; i < n; i++) {
            assert_ok(urds_wait(b, URDS_READABLE, 0));
            assert_ok(urds_wait(a, URDS_READABLE, 0));
        }
        assert_ok(urds_reset(n % 2 ? a : b, NULL));
        expect_message(b, n, max_message() / 2);
    }
    expect_nothing(b);
}

static void simultaneous_dials_make_one_link(void **state)
{
    (void)state;
    for (int round = 0; round < 8; round++) {
        struct urds_endpoint *a = open_default(), *b = open_default();
        send_message(round % 2 ? a : b, urds_local(round % 2 ? b : a), 0, 100);
        send_message(round % 2 ? b : a, urds_local(round % 2 ? a : b), 0, 100);
        expect_message(a, 0, 100);
        expect_message(b, 0, 100);
        exchange(a, b);
        assert_int_equal(counter(a, URDS_CONN_ESTABLISHED), 1);
        assert_int_equal(counter(a, URDS_CONN_RESET) + counter(b, URDS_CONN_RESET), 0);
        assert_ok(close_endpoint(a));
        assert_ok(close_endpoint(b));
    }
}

static void a_receiver_that_binds_late_gets_everything(void **state)
{
    (void)state;
    struct urds_endpoint *a = open_default();
    struct urds_addr late = vacant_address();
    for (uint64_t n = 0; n < 5; n++)
        send_message(a, &late, n, n * 5000);
    struct urds_event event = await_event(a, URDS_EVENT_LINK_DOWN);
    assert_int_equal(event.reason, URDS_REASON_NO_LISTENER);
    assert_int_equal(event.was_up, 0);
    char text[URDS_EVENT_TEXT], peer[URDS_ADDR_TEXT];
    assert_non_null(strstr(urds_event_text(&event, text), urds_addr_text(&late, peer)));
    assert_non_null(strstr(text, urds_transport_name(target.transport)));
    struct urds_endpoint *b = open_with((struct urds_attr){.local = late});
    for (uint64_t n = 0; n < 5; n++)
        expect_message(b, n, n * 5000);
    assert_int_equal(counter(a, URDS_CONN_RESET), 0);
}

static void giving_up_names_the_messages_and_allows_a_fresh_start(void **state)
{
    (void)state;
    struct urds_endpoint *a = open_with((struct urds_attr){.give_up_ms = 1000, .first_id = 500});
    struct urds_addr absent = vacant_address();
    int64_t start = now_ns();
    struct urds_message batch[] = {{absent, "", 0}, {absent, "", 1}, {absent, "", 0}};
    assert_int_equal(urds_send_batch(a, batch, 3), 3);
    assert_int_equal(urds_flush(a, &absent, PATIENCE), -EHOSTUNREACH);
    assert_true(now_ns() - start >= 900 * MS);
    assert_ok(urds_flush(a, &absent, 0));
    struct urds_event event = await_event(a, URDS_EVENT_UNDELIVERABLE);
    assert_same_address(&event.peer, &absent);
    assert_true(event.first_id == 500 && event.last_id == 502);
    assert_true(event.in_doubt == 0 && event.unsent == 3);
    assert_int_equal(counter(a, URDS_SEND_UNDELIVERABLE), 3);
    exchange(a, open_with((struct urds_attr){.local = absent}));
}

static void a_goodbye_delivers_first_and_is_no_reset(void **state)
{
    (void)state;
    struct urds_endpoint *a = open_default(), *b = open_default();
    struct urds_addr gone = *urds_local(a);
    exchange(a, b);
    for (uint64_t n = 0; n < 20; n++)
        send_message(a, urds_local(b), n, 5000);
    assert_ok(close_endpoint(a));
    assert_int_equal(await_event(b, URDS_EVENT_LINK_DOWN).reason, URDS_REASON_CLOSED);
    for (uint64_t n = 0; n < 20; n++)
        expect_message(b, n, 5000);
    pause_ms(100);
    assert_int_equal(link_to(b, &gone).state, URDS_LINK_CLOSED);
    assert_int_equal(counter(b, URDS_CONN_RESET) + counter(b, URDS_CONN_DIAL_FAILED), 0);
    exchange(b, open_with((struct urds_attr){.local = gone}));
}

static void a_goodbye_gets_through_to_a_peer_that_is_sending(void **state)
{
    (void)state;
    struct urds_endpoint *a = open_with((struct urds_attr){.linger_ms = 1}),
                         *b = open_with((struct urds_attr){.receive_buffer = 65536});
    exchange(a, b);
    send_until_full(a, urds_local(b), 0, 8000);
    assert_ok(close_endpoint(b));
    assert_int_equal(await_event(a, URDS_EVENT_LINK_DOWN).reason, URDS_REASON_CLOSED);
    assert_int_equal(counter(a, URDS_CONN_RESET), 0);
    assert_int_equal(urds_flush(a, NULL, PATIENCE), -EHOSTUNREACH);
    assert_int_equal(await_event(a, URDS_EVENT_UNDELIVERABLE).last_id, urds_last_id(a));
}

static void an_idle_link_closes_quietly_and_comes_back_on_demand(void **state)
{
    (void)state;
    struct urds_endpoint *a = open_default(),
                         *b = open_with((struct urds_attr){.idle_close_ms = 300});
    for (int round = 0; round < 2; round++) {
        send_message(a, urds_local(b), 0, 10);
        expect_message(b, 0, 10);
        assert_int_equal(await_event(a, URDS_EVENT_LINK_DOWN).reason, URDS_REASON_CLOSED);
    }
    assert_int_equal(counter(a, URDS_CONN_RESET) + counter(b, URDS_CONN_RESET), 0);
    assert_int_equal(counter(a, URDS_SEND_UNDELIVERABLE), 0);
}

CASE_GROUP(link, CASE(a_new_link_is_announced_and_described),
           CASE(a_reset_is_reported_with_its_outage),
           CASE(resets_under_load_lose_and_double_nothing),
           CASE(a_reset_in_mid_message_delivers_it_once_and_whole),
           CASE(simultaneous_dials_make_one_link), CASE(a_receiver_that_binds_late_gets_everything),
           CASE(giving_up_names_the_messages_and_allows_a_fresh_start),
           CASE(a_goodbye_delivers_first_and_is_no_reset),
           CASE(a_goodbye_gets_through_to_a_peer_that_is_sending),
           CASE(an_idle_link_closes_quietly_and_comes_back_on_demand));
