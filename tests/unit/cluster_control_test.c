/* The control plane of a large cluster. The leader is the real one, on a made-up clock. Its members
 * are real connections over loopback, which all read through one shared follower's state. */
#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>

#include <cmocka.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/resource.h>

#include "common/cli/limits.h"
#include "common/output/jsonl.h"
#include "stress/cluster/contact.h"
#include "stress/cluster/leader.h"
#include "stress/cluster/scheduler.h"
#include "stress/cluster/wire.h"
#include "tests/support/cluster_rig.h"

#define RANKS 1024U
#define LAST (RANKS - 1)
#define DEADLINE_NS (120 * NS_PER_S)

struct model_member {
    struct channel channel;
    struct leader_reply reply;
    uint64_t serial; /* of the last command that it read */
    size_t bytes, messages;
    bool deaf; /* it reads nothing */
};

static struct cluster_rig leader_rig, member_rig;
static struct cluster_state *const leader = &leader_rig.cluster, *const shared =
                                                                     &member_rig.cluster;
static struct members members;
static struct scheduler scheduler;
static struct model_member *models;
static struct urds_addr leader_address;
static int64_t now_ns;

static void read_as_member(size_t rank)
{
    static struct verdict why;
    struct model_member *model = &models[rank];
    size_t length = model->channel.length;
    channel_fill(&model->channel);
    model->bytes += model->channel.length - length;
    for (struct json_object *message; (message = channel_take(&model->channel));) {
        model->messages++;
        if (message_is(message, "order"))
            model->serial =
                (uint64_t)(number_at(message, "step") * ROUND_PHASES + number_at(message, "act"));
        if (rank == 1 || message_is(message, "alive"))
            assert_true(wire_read_leader(shared, message, now_ns, &model->reply, &why));
        json_object_put(message);
    }
}

static void take_turn(void)
{
    static struct pollfd fds[RANKS + 1 + MEMBERS_MAX_CALLERS];
    members_poll_fds(&members, leader, fds);
    poll(fds, members_fd_count(leader), 1);
    members_receive(&members, leader, fds, false, now_ns);
    members_send(&members, leader, leader->command.step, now_ns);
    for (size_t rank = 1; rank < RANKS; rank++)
        if (!models[rank].deaf)
            read_as_member(rank);
}

static bool have_all_caught_up(void)
{
    for (size_t rank = 1; rank < RANKS; rank++)
        if (!models[rank].deaf && (!models[rank].reply.takes_redials ||
                                   models[rank].serial != command_serial(&leader->command)))
            return false;
    return true;
}

static void let_all_catch_up(void)
{
    int64_t deadline_ns = clock_now_ns() + DEADLINE_NS;
    do {
        assert_true(clock_now_ns() < deadline_ns);
        take_turn();
    } while (!have_all_caught_up());
}

/* The old connection, if there is one, is closed first. */
static void join(size_t rank, uint64_t instance)
{
    struct model_member *model = &models[rank];
    channel_close(&model->channel, 0);
    *model = (struct model_member){.channel.fd = -1};
    channel_dial(&model->channel, &(struct urds_addr){0}, &leader_address);
    assert_true(channel_connected(&model->channel, 60000));
    shared->rank = rank;
    shared->nodes[rank].instance = instance;
    channel_send(&model->channel, wire_join(shared));
    shared->rank = 1;
}

/* Older kernels keep no more than 128 connections waiting to be accepted. */
static void join_all(size_t end)
{
    for (size_t rank = 1; rank < end; rank++) {
        join(rank, rank);
        for (size_t turn = 0; rank % 64 == 0 && turn < 4; turn++)
            take_turn();
    }
}

static void send_heartbeats(void)
{
    for (size_t rank = 1; rank < RANKS; rank++)
        if (!models[rank].deaf)
            channel_send(&models[rank].channel, wire_progress(&(struct rank_progress){0}));
}

static void begin_run(void)
{
    leader->began_ns = now_ns;
    scheduler_begin(&scheduler, leader, now_ns);
}

static int gather(void **state)
{
    static struct verdict why;
    struct sockaddr_storage name;
    socklen_t length = sizeof(name);
    struct rlimit limit;
    (void)state;
    limits_raise();
    if (getrlimit(RLIMIT_NOFILE, &limit) < 0 || limit.rlim_cur < 3 * RANKS + 256)
        fail_msg("this test needs %u open files: raise ulimit -Hn", 3 * RANKS + 256);
    cluster_rig_open(&leader_rig, RANKS, "");
    cluster_rig_open(&member_rig, RANKS, "");
    memset(&scheduler, 0, sizeof(scheduler));
    leader_rig.options.plan.port = 0;
    urds_addr_resolve(&leader->nodes[0].address, "127.0.0.1", 0);
    assert_true(members_open(&members, leader, &why));
    getsockname(members.listener.fd, (struct sockaddr *)&name, &length);
    urds_addr_from_sockaddr(&leader_address, (struct sockaddr *)&name);
    /* So a dial to a member's port reaches the leader's own, and finds the member alive. */
    leader_rig.options.plan.port = leader_address.port;
    now_ns = NS_PER_S;
    models = calloc(RANKS, sizeof(*models));
    for (size_t rank = 0; rank < RANKS; rank++)
        models[rank].channel.fd = -1;
    join_all(RANKS);
    let_all_catch_up();
    assert_true(members_are_complete(&members, leader));
    return 0;
}

static int disperse(void **state)
{
    (void)state;
    for (size_t rank = 0; rank < RANKS; rank++)
        channel_close(&models[rank].channel, 0);
    free(models);
    members_close(&members, leader);
    cluster_free(leader);
    cluster_free(shared);
    return 0;
}

static void assert_none_lost_before(size_t end)
{
    assert_int_equal(strspn(leader->command.rank_states, (char[]){RANK_OK, 0}), end);
}

static void a_phase_costs_each_member_one_short_message_even_after_a_loss(void **state)
{
    (void)state;
    begin_run();
    models[LAST].deaf = true;
    cluster_lose(leader, LAST, RANK_DIED, "it was unplugged");
    let_all_catch_up();
    /* Any member could now lead, and say how the rank was lost. */
    assert_string_equal(shared->nodes[LAST].failure, "it was unplugged");
    for (unsigned phase = 0; phase < 3; phase++) {
        models[1].bytes = models[1].messages = 0;
        leader->command.phase++;
        let_all_catch_up();
        assert_int_equal(models[1].messages, 1);
        assert_in_range(models[1].bytes, 1, 400);
        assert_int_equal(shared->command.rank_states[LAST], RANK_DIED);
    }
}

static void members_that_read_nothing_cost_the_leader_little_memory(void **state)
{
    static char text[OBSERVATION_CAUSE_TEXT];
    size_t queued = 0;
    (void)state;
    for (size_t rank = 1; rank < RANKS; rank++) {
        models[rank].deaf = true;
        setsockopt(members.by_rank[rank]->channel.fd, SOL_SOCKET, SO_SNDBUF, &(int){4096},
                   sizeof(int));
        setsockopt(models[rank].channel.fd, SOL_SOCKET, SO_RCVBUF, &(int){4096}, sizeof(int));
    }
    begin_run();
    memset(text, 'x', sizeof(text) - 1);
    for (unsigned i = 0; i < 4500; i++)
        observations_add(&leader->evidence, &(struct observation){.to = 1, .cause = text});
    for (unsigned turn = 0; turn < 20; turn++, leader->command.step++)
        take_turn();
    for (size_t rank = 1; rank < RANKS; rank++)
        queued += members.by_rank[rank]->channel.queue.room;
    /* Each of the first few members is owed 2 MiB. */
    assert_true(members.broadcast.evidence.length > 2U << 20);
    assert_in_range(members.by_rank[1]->channel.queue.room, 1, 64U << 10);
    assert_in_range(queued, 1, RANKS * (64U << 10));
    assert_none_lost_before(RANKS);
}

static void all_members_can_redial_at_once_and_get_the_command_that_they_missed(void **state)
{
    (void)state;
    begin_run();
    let_all_catch_up();
    for (size_t rank = 1; rank < RANKS; rank++)
        models[rank].deaf = true;
    leader->command.phase++;
    now_ns += limits_outage_ns(&leader->options->plan.limits) + CONTACT_HEARTBEAT_NS;
    take_turn();
    join_all(LAST);
    let_all_catch_up();
    assert_none_lost_before(RANKS);
    assert_in_range(models[1].bytes, 1, 2000); /* so the subnets were not sent again */

    /* The last rank has not come back. */
    now_ns += 3 * NS_PER_S;
    send_heartbeats();
    take_turn();
    assert_none_lost_before(LAST);
}

static void a_member_that_missed_the_start_may_redial_but_a_restarted_one_may_not(void **state)
{
    (void)state;
    models[1].deaf = models[2].deaf = true;
    begin_run();
    let_all_catch_up();
    join(2, 12345);
    join(1, 1);
    models[2].deaf = true;
    let_all_catch_up();
    assert_int_equal(shared->subnet_count, 1);
    channel_fill(&models[2].channel);
    struct json_object *answer = channel_take(&models[2].channel);
    assert_string_equal(string_at(answer, "text"), "the run began without it");
    json_object_put(answer);
}

static void a_member_takes_the_run_clock_from_the_promptest_heartbeats(void **state)
{
    static struct verdict why;
    const int64_t delays_ns[] = {5 * NS_PER_S, 0, 3 * NS_PER_S}, offset_ns = 3600 * NS_PER_S;
    struct leader_reply reply = {0};
    (void)state;
    cluster_rig_open(&leader_rig, 2, "");
    cluster_rig_open(&member_rig, 2, "");
    leader->began_ns = now_ns = NS_PER_S;
    for (size_t i = 0; i < 3; i++) {
        now_ns += 10 * NS_PER_S;
        struct json_object *heartbeat = wire_heartbeat(leader, now_ns);
        assert_true(
            wire_read_leader(shared, heartbeat, now_ns + offset_ns + delays_ns[i], &reply, &why));
        json_object_put(heartbeat);
    }
    assert_in_range(cluster_run_ns(shared, now_ns + offset_ns), 30 * NS_PER_S - NS_PER_MS,
                    30 * NS_PER_S);
    cluster_free(leader);
    cluster_free(shared);
}

#define GATHERED(test) cmocka_unit_test_setup_teardown(test, gather, disperse)

int main(void)
{
    const struct CMUnitTest tests[] = {
        GATHERED(a_phase_costs_each_member_one_short_message_even_after_a_loss),
        GATHERED(members_that_read_nothing_cost_the_leader_little_memory),
        GATHERED(all_members_can_redial_at_once_and_get_the_command_that_they_missed),
        GATHERED(a_member_that_missed_the_start_may_redial_but_a_restarted_one_may_not),
        cmocka_unit_test(a_member_takes_the_run_clock_from_the_promptest_heartbeats),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
