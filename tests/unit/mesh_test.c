/* The mesh's schedule at full size, its count of drops, and its notes. */
#include <errno.h>
#include <setjmp.h>
#include <stdarg.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include <cmocka.h>

#include "common/measure/mesh_note.h"
#include "common/output/json_read.h"
#include "rdsd/mesh/roster.h"

#define HOSTS 4096
#define RACK 32

static struct roster roster_of(const char *text)
{
    struct roster roster = {.own_count = 1};
    char error[HOSTS_ERROR_TEXT];
    assert_int_equal(hosts_parse(text, &roster.ring, error, sizeof(error)), 0);
    ring_sort(&roster.ring);
    return roster;
}

/* The peer of a node that has found itself at that place. */
static size_t peer_of(struct roster *roster, size_t node, uint64_t step)
{
    size_t peer = 0;
    roster->own[0] = node;
    if (!roster_peer(roster, node, step, &peer) || peer == node)
        fail_msg("node %zu has no peer at step %d", node, (int)step);
    return peer;
}

static long rack_of(const struct roster *roster, size_t node)
{
    return strtol(roster->ring.names[node] + strlen("node"), NULL, 10) / RACK;
}

static void every_host_has_eight_watchers_and_most_are_in_other_racks(void **state)
{
    static unsigned watchers[HOSTS], outside[HOSTS];
    struct roster roster = roster_of("node[0-4095]");
    (void)state;
    for (size_t node = 0; node < HOSTS; node++) {
        for (unsigned step = 0; step < RING_WATCHED; step++) {
            size_t peer = peer_of(&roster, node, step);
            watchers[peer]++;
            outside[peer] += rack_of(&roster, node) != rack_of(&roster, peer);
        }
    }
    for (size_t node = 0; node < HOSTS; node++) {
        assert_int_equal(watchers[node], RING_WATCHED);
        assert_in_range(outside[node], 5, RING_WATCHED);
    }
    hosts_free(&roster.ring);
}

static void every_pair_comes_round_in_a_lap_and_a_host_has_one_visitor_at_a_time(void **state)
{
    static uint64_t visited[HOSTS][HOSTS / 64], last_visit[HOSTS];
    struct roster roster = roster_of("node[0-4095]");
    size_t pairs = 0, crowded = 0;
    (void)state;
    for (uint64_t step = 1798000000; step < 1798000000 + HOSTS - 1; step++) {
        for (size_t node = 0; node < HOSTS; node++) {
            size_t peer = peer_of(&roster, node, step);
            pairs += !(visited[node][peer / 64] >> peer % 64 & 1);
            visited[node][peer / 64] |= UINT64_C(1) << peer % 64;
            crowded += last_visit[peer] == step;
            last_visit[peer] = step;
        }
    }
    assert_int_equal(pairs, HOSTS * (HOSTS - 1));
    assert_int_equal(crowded, 0);
    hosts_free(&roster.ring);
}

static void the_order_and_the_case_of_the_list_do_not_matter(void **state)
{
    struct roster first = roster_of("node[0-99]"), second = roster_of("NODE[50-99],NODE[0-49]");
    (void)state;
    for (size_t i = 0; i < first.ring.count; i++) {
        assert_int_equal(strcasecmp(first.ring.names[i], second.ring.names[i]), 0);
        assert_int_equal(ring_place(&first.ring, second.ring.names[i]), i);
    }
    hosts_free(&first.ring);
    hosts_free(&second.ring);
}

static void the_ring_has_the_order_that_other_versions_expect(void **state)
{
    static const char *const order[] = {"node6", "node8", "node5", "node4",
                                        "node7", "node2", "node3", "node1"};
    struct roster roster = roster_of("node[1-8]");
    (void)state;
    assert_int_equal(roster.ring.count, 8);
    for (size_t i = 0; i < roster.ring.count; i++)
        assert_string_equal(roster.ring.names[i], order[i]);
    hosts_free(&roster.ring);
}

static void a_host_never_probes_its_own_entries(void **state)
{
    struct roster roster = roster_of("a1,a2,b1");
    size_t peer;
    (void)state;
    roster.own[1] = 1;
    roster.own_count = 2;
    for (unsigned step = 0; step < RING_WATCHED; step++) {
        assert_true(roster_peer(&roster, step % 2, step, &peer));
        assert_int_equal(peer, 2);
    }
    roster.own[roster.own_count++] = 2;
    assert_false(roster_peer(&roster, 0, 0, &peer));
    hosts_free(&roster.ring);
}

/* Each character is a period: a digit is the responder's count so far, and '!' disturbs the next.
 */
static uint64_t dropped_after(const char *periods)
{
    struct drops drops = {0};
    for (; *periods; periods++) {
        if (*periods == '!')
            drops_disturb(&drops);
        else
            drops_end_period(&drops, &(struct datagram_loss){.outbound = (uint64_t)(*periods - '0'),
                                                             .declined = 9});
    }
    assert_int_equal(drops.total[DROP_INBOUND], 0);
    return drops.total[DROP_OUTBOUND];
}

static void only_losses_away_from_a_stall_are_drops(void **state)
{
    (void)state;
    assert_int_equal(dropped_after("01355"), 5);
    assert_int_equal(dropped_after("03111"), 1); /* two replies were only overtaken */
    assert_int_equal(dropped_after("03!3333"), 0);
    assert_int_equal(dropped_after("0!3333"), 0);
    assert_int_equal(dropped_after("0!0333"), 0);
    assert_int_equal(dropped_after("0!33555"), 2);
}

static void an_episode_of_loss_ends_after_thirty_quiet_periods(void **state)
{
    const struct datagram_loss loss = {.inbound = 4};
    struct drops drops = {0};
    (void)state;
    for (unsigned period = 0; period <= DROPS_QUIET_PERIODS; period++)
        assert_int_equal(drops_end_period(&drops, &loss).periods, 0);
    assert_true(episode_is_lossy(&drops.episode));
    assert_int_equal(drops_end_period(&drops, &loss).dropped[DROP_INBOUND], 4);
    assert_false(episode_is_lossy(&drops.episode));
}

static void keep_note(const void *data, size_t length, uint32_t uid, void *lines)
{
    assert_int_equal(uid, geteuid());
    *(struct json_object **)lines = mesh_note_parse(data, length);
}

static void a_note_comes_back_safe_to_print_until_it_is_removed(void **state)
{
    static const char text[] =
        "[{\"type\":\"other\"},{\"type\":\"mesh_path\",\"peer\":\"a\\u001b\",\"sent\":\"x\"}]";
    struct json_object *lines = NULL;
    (void)state;
    assert_int_equal(urds_note_write("test", text, strlen(text)), 0);
    assert_int_equal(urds_note_visit("test", keep_note, (void *)&lines), 0);
    assert_int_equal(value_length(lines), 1);
    assert_string_equal(string_at(value_item(lines, 0), "peer"), "a?");
    json_object_put(lines);
    lines = NULL;
    assert_int_equal(urds_note_write("test", NULL, 0), 0);
    assert_int_equal(urds_note_visit("test", keep_note, (void *)&lines), 0);
    assert_null(lines);
    assert_int_equal(urds_note_write("../test", text, 1), -EINVAL);
    assert_int_equal(urds_note_write("test", text, URDS_NOTE_MAX + 1), -EMSGSIZE);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(every_host_has_eight_watchers_and_most_are_in_other_racks),
        cmocka_unit_test(every_pair_comes_round_in_a_lap_and_a_host_has_one_visitor_at_a_time),
        cmocka_unit_test(the_order_and_the_case_of_the_list_do_not_matter),
        cmocka_unit_test(the_ring_has_the_order_that_other_versions_expect),
        cmocka_unit_test(a_host_never_probes_its_own_entries),
        cmocka_unit_test(only_losses_away_from_a_stall_are_drops),
        cmocka_unit_test(an_episode_of_loss_ends_after_thirty_quiet_periods),
        cmocka_unit_test(a_note_comes_back_safe_to_print_until_it_is_removed),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
