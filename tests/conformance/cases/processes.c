/* Peers that are stopped, killed or restarted, and the rules for fork. */
#include <signal.h>
#include <sys/wait.h>
#include <unistd.h>

#include "tests/conformance/cases/cases.h"

static void echo(struct urds_endpoint *endpoint, const struct urds_addr *peer, uint64_t number)
{
    send_message(endpoint, peer, number, 100);
    expect_message(endpoint, number, 100);
    assert_ok(urds_flush(endpoint, peer, PATIENCE));
}

static struct urds_addr meet_peer(struct urds_endpoint *endpoint)
{
    struct urds_addr peer = vacant_address();
    peer_process_start(peer.port);
    echo(endpoint, &peer, 0);
    assert_no_event(endpoint, URDS_EVENT_UNDELIVERABLE);
    return peer;
}

/* The message leaves on a working link and is never acknowledged. Returns its id. */
static uint64_t kill_peer_with_a_message_in_flight(struct urds_endpoint *endpoint,
                                                   const struct urds_addr *peer)
{
    peer_process_stop();
    send_message(endpoint, peer, 1, 100);
    assert_int_equal(link_to(endpoint, peer).unacknowledged, 1);
    peer_process_kill();
    assert_int_equal(await_event(endpoint, URDS_EVENT_LINK_DOWN).was_up, 1);
    return urds_last_id(endpoint);
}

static void assert_child_succeeds(pid_t child)
{
    int status;
    assert_int_equal(waitpid(child, &status, 0), child);
    assert_int_equal(status, 0);
}

static void a_restarted_peer_gets_no_old_message_and_the_sender_is_told(void **state)
{
    (void)state;
    struct urds_endpoint *a = open_default();
    struct urds_addr peer = meet_peer(a);
    uint64_t id = kill_peer_with_a_message_in_flight(a, &peer);
    peer_process_start(peer.port);
    struct urds_event event = await_event(a, URDS_EVENT_UNDELIVERABLE);
    assert_int_equal(event.reason, URDS_REASON_RESTARTED);
    assert_true(event.first_id == id && event.last_id == id);
    assert_true(event.in_doubt == 1 && event.unsent == 0);
    assert_int_equal(urds_flush(a, &peer, PATIENCE), -EHOSTUNREACH);
    echo(a, &peer, 2);
}

static void a_killed_peer_is_given_up_with_the_doubtful_told_from_the_unsent(void **state)
{
    (void)state;
    struct urds_endpoint *a = open_default();
    struct urds_addr peer = meet_peer(a);
    /* Only now, since starting the peer may take longer than this endpoint would wait. */
    struct urds_endpoint *hasty = open_with((struct urds_attr){.give_up_ms = 1500});
    echo(hasty, &peer, 0);
    uint64_t id = kill_peer_with_a_message_in_flight(hasty, &peer);
    send_message(hasty, &peer, 2, 100);
    send_message(hasty, &peer, 3, 100);
    struct urds_event event = await_event(hasty, URDS_EVENT_UNDELIVERABLE);
    assert_true(event.first_id == id && event.last_id == id + 2);
    assert_true(event.in_doubt == 1 && event.unsent == 2);
    assert_int_equal(counter(hasty, URDS_CONN_RESET), 1);
    eventually(counter(a, URDS_CONN_RESET) == 1); /* an idle link notices too */
}

static void a_stopped_peer_is_found_by_probes_and_loses_nothing(void **state)
{
    (void)state;
    struct urds_endpoint *a = open_with((struct urds_attr){.keepalive_ms = QUICK_KEEPALIVE_MS}),
                         *other = open_default();
    struct urds_addr peer = meet_peer(a);
    peer_process_stop();
    struct urds_event event = await_event(a, URDS_EVENT_LINK_DOWN);
    assert_int_equal(event.reason, URDS_REASON_SILENT);
    assert_same_address(&event.peer, &peer);
    for (uint64_t n = 1; n < 20; n++)
        send_message(a, &peer, n, 100);
    exchange(a, other);
    peer_process_continue();
    for (uint64_t n = 1; n < 20; n++)
        expect_message(a, n, 100);
    expect_nothing(a);
    assert_no_event(a, URDS_EVENT_UNDELIVERABLE);
}

static bool every_call_is_refused(struct urds_endpoint *endpoint, const struct urds_addr *peer)
{
    char data[8] = "";
    void *room;
    const void *borrowed;
    uint64_t value;
    struct urds_message message = {*peer, data, sizeof(data)};
    struct urds_event event = {.size = sizeof(event)};
    struct urds_link_info link = {.size = sizeof(link)};
    const long results[] = {
        urds_send(endpoint, peer, data, sizeof(data), 0),
        urds_send_batch(endpoint, &message, 1),
        urds_send_reserve(endpoint, peer, 8, &room),
        urds_send_commit(endpoint, 0, 0),
        urds_flush(endpoint, NULL, 0),
        urds_cancel(endpoint, peer),
        urds_reset(endpoint, NULL),
        urds_recv(endpoint, NULL, data, sizeof(data)),
        urds_recv_batch(endpoint, &message, 1),
        urds_recv_borrow(endpoint, NULL, &borrowed),
        urds_recv_release(endpoint),
        urds_wait(endpoint, URDS_READABLE, 0),
        urds_fd(endpoint),
        urds_arm(endpoint, URDS_READABLE),
        urds_next_event(endpoint, &event),
        urds_counters(endpoint, &value, 1),
        urds_link(endpoint, peer, &link),
    };
    for (size_t i = 0; i < LENGTH_OF(results); i++)
        if (results[i] != -EBADF)
            return false;
    urds_interrupt(endpoint);
    return urds_close(endpoint) == -EBADF;
}

static void an_inherited_endpoint_is_refused_and_the_parents_is_unharmed(void **state)
{
    (void)state;
    struct urds_endpoint *a = open_default(), *b = open_default();
    exchange(a, b);
    struct urds_addr peer = *urds_local(b);
    send_message(b, urds_local(a), 5, 8);
    pid_t child = fork();
    if (child == 0)
        _exit(!every_call_is_refused(a, &peer));
    assert_child_succeeds(child);
    expect_message(a, 5, 8);
    exchange(a, b);
    assert_int_equal(counter(a, URDS_CONN_RESET), 0);
}

static void a_forked_child_does_not_keep_the_port(void **state)
{
    (void)state;
    struct urds_endpoint *a = open_default();
    struct urds_addr address = *urds_local(a);
    pid_t child = fork();
    if (child == 0)
        _exit(raise(SIGSTOP));
    assert_int_equal(waitpid(child, NULL, WUNTRACED), child);
    close_endpoint(a);
    struct urds_attr attr = attr_at((struct urds_attr){0}, &address);
    int result = urds_open(&a, &attr);
    kill(child, SIGCONT);
    assert_child_succeeds(child);
    assert_ok(result);
    assert_ok(urds_close(a));
}

static void a_forked_child_can_open_its_own_endpoint(void **state)
{
    (void)state;
#ifdef __SANITIZE_THREAD__
    print_message("ThreadSanitizer cannot start a thread in the child of a threaded process\n");
    skip();
#endif
    struct urds_attr attr =
        attr_for((struct urds_attr){.linger_ms = PATIENCE / MS}, vacant_address().port);
    struct urds_endpoint *a = open_default(), *own;
    struct urds_addr parent = *urds_local(a);
    pid_t child = fork();
    if (child == 0)
        _exit(urds_open(&own, &attr) < 0 || try_send(own, &parent, 9, 20000, 0) < 0 ||
              urds_close(own) < 0);
    assert_child_succeeds(child);
    expect_message(a, 9, 20000);
}

CASE_GROUP(process, CASE(a_restarted_peer_gets_no_old_message_and_the_sender_is_told),
           CASE(a_killed_peer_is_given_up_with_the_doubtful_told_from_the_unsent),
           CASE(a_stopped_peer_is_found_by_probes_and_loses_nothing),
           CASE(an_inherited_endpoint_is_refused_and_the_parents_is_unharmed),
           CASE(a_forked_child_does_not_keep_the_port),
           CASE(a_forked_child_can_open_its_own_endpoint));
