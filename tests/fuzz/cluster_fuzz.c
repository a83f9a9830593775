/* All that one rank of a cluster run can send another. Each line of the input is a message, and is
 * read as a leader would and as a member would. The leader then goes on, judges and reports. */
#include <json-c/json_tokener.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "stress/cluster/result.h"
#include "stress/cluster/scheduler.h"
#include "stress/cluster/wire.h"
#include "stress/cluster/wire_follow_ups.h"
#include "stress/control/channel.h"
#include "tests/fuzz/fuzz.h"
#include "tests/support/cluster_rig.h"

#define NODES 4

static struct cluster_rig leader, member;
static char seed[1 << 15];

static void append(struct json_object *message)
{
    size_t length = strlen(seed);
    snprintf(seed + length, sizeof(seed) - length, "%s\n",
             json_object_to_json_string_ext(message, 0));
    json_object_put(message);
}

static void append_follow_ups(struct cluster_state *cluster)
{
    static const char *const hosts[] = {"n0", "n1", "n2"};
    struct follow_up_command *follow_up = &cluster->command.follow_up;
    struct pair_test test = {.to = 2, .rtt_us = 9, .bytes_per_s = 1e6F, .packets = 99, .lost = 9};
    size_t next = 0;
    for (uint64_t step = 1; step < 4; step++) {
        test.failure = step == 3 ? FAILURE_STALL : FAILURE_NONE;
        results_add_own(cluster, step, &test);
        results_set_own_retry(cluster, 1025, &test);
        struct json_object *results = wire_results(cluster);
        for (unsigned phase = 0; phase < ROUND_FINISH; phase++)
            append(json_object_get(results));
        json_object_put(results);
    }
    observations_add(&cluster->evidence,
                     &(struct observation){.to = 1, .outcome = OBSERVED_BAD, .cause = "a"});
    append(wire_evidence(cluster, 0, &next));
    findings_add(&cluster->findings,
                 &(struct finding){FINDING_GROUP, FAULT_LOSSY, true, hosts, 3,
                                   .groups = (unsigned[]){0, 0, 1}},
                 "b");
    append(wire_finding(cluster, 0));
    follow_up->kind = ROUND_OF_CHECK;
    follow_up->pair_count = follow_up->failed_count = follow_up->retry_count = 1;
    follow_up->pairs[0] = follow_up->failed[0] = (struct host_pair){1, 2};
    follow_up->retries[0] = (struct retry){3, 1, 7, 1};
}

void fuzz_seeds(void (*emit)(const void *, size_t))
{
    struct cluster_state *cluster = &member.cluster;
    size_t next = 0;
    cluster_rig_open(&member, NODES, "");
    cluster->rank = 1;
    cluster->nodes[1].ports[cluster->nodes[1].port_count++] =
        (struct node_port){.name = "rxe0:1", .address = cluster->nodes[1].address, .prefix = 120};
    cluster->nodes[1].instance = 1;
    append(wire_join(cluster));
    cluster_rig_run(&member);
    cluster_pair(cluster, 0, 1, 2)->unsent = cluster_pair(cluster, 0, 1, 3)->unsent = true;
    cluster_fail_pair(cluster, 1, cluster_pair(cluster, 0, 1, 3), "no link");
    cluster->command.run_id = 1;
    cluster->command.phase = ROUND_DRAIN;
    append(wire_join(cluster));
    append(wire_pairs(cluster, 0, &next));
    verdict_fail(&cluster->nodes[1].reasons, "a reason");
    append(wire_reason(&cluster->nodes[1].reasons, 0));
    cluster->nodes[1].progress.interrupted = true;
    findings_add(&cluster->nodes[1].port_faults,
                 &(struct finding){.kind = FINDING_PORT, .fault = FAULT_ERRORS, .port = "rxe0:1"},
                 "errors");
    append(wire_totals(&cluster->nodes[1]));
    append(wire_progress(&cluster->nodes[1].progress));
    append(wire_subnet(cluster, 0, 0));
    append_follow_ups(cluster);
    append(wire_command(&cluster->command));
    append(wire_short_command(&cluster->command));
    append(wire_heartbeat(cluster, 5));
    cluster_lose(cluster, 2, RANK_DIED, "no answer");
    append(wire_losses(cluster));
    append(wire_verdict(cluster));
    append(wire_refusal(REASON_OPTIONS_DIFFER, "a refusal", 2));
    emit(seed, strlen(seed));
    cluster_free(cluster);
}

static void check(const struct cluster_state *cluster)
{
    if (strlen(cluster->command.rank_states) != NODES ||
        !cluster_is_alive(cluster, cluster->rank) ||
        (cluster->command.step && cluster->command.phase != ROUND_FINISH &&
         cluster->command.subnet >= cluster->subnet_count))
        abort();
    for (uint32_t i = 0; i < cluster->verdict.count; i++)
        for (const char *at = cluster->verdict.reasons[i]; *at; at++)
            if ((unsigned char)*at < ' ')
                abort();
}

static void begin(struct scheduler *scheduler)
{
    if (leader.cluster.command.step)
        return;
    for (size_t rank = 0; rank < NODES; rank++)
        leader.cluster.nodes[rank].instance |= rank != 1; /* that one says so in its join */
    scheduler_begin(scheduler, &leader.cluster, 1);
    leader.cluster.command.run_id = 1;
}

static void deliver(struct json_object *message, struct scheduler *scheduler)
{
    static struct round_peer peers[CLUSTER_MAX_NODES];
    static struct verdict why;
    struct leader_reply reply = {0};
    size_t rank = NO_INDEX;
    why.count = 0;
    if (!message_is(message, "join"))
        wire_read_member(&leader.cluster, 1, message, 2, &why);
    else if (wire_read_join(&leader.cluster, message, &rank, &why) && rank)
        wire_admit(&leader.cluster, rank, message, &why);
    begin(scheduler);
    for (rank = 0; rank < NODES; rank++)
        leader.cluster.nodes[rank].progress.done = command_serial(&leader.cluster.command);
    scheduler_advance(scheduler, &leader.cluster, 2);

    why.count = 0;
    if (wire_read_leader(&member.cluster, message, 2, &reply, &why) != verdict_passed(&why))
        abort();
    if (reply.ending == ENDING_VERDICT && verdict_passed(&member.cluster.verdict))
        abort(); /* a rank that has not finished must never be told that it passed */
    if (member.cluster.command.step && member.cluster.command.phase != ROUND_FINISH)
        round_find_peers(&member.cluster, member.cluster.command.subnet, peers);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    static struct run_report report;
    static struct rank_worker worker = {.report = &report};
    struct scheduler scheduler = {0};
    cluster_rig_open(&leader, NODES, "");
    cluster_rig_open(&member, NODES, "");
    member.cluster.rank = 1;
    for (size_t at = 0, length; at < size; at += length + 1) {
        const uint8_t *end = memchr(data + at, '\n', size - at);
        length = end ? (size_t)(end - data) - at : size - at;
        struct json_tokener *parser = json_tokener_new_ex(CHANNEL_MAX_NESTING);
        struct json_object *message =
            json_tokener_parse_ex(parser, (const char *)data + at, (int)length);
        if (json_object_is_type(message, json_type_object))
            deliver(message, &scheduler);
        json_object_put(message);
        json_tokener_free(parser);
    }
    scheduler_free(&scheduler);
    struct cluster_totals sum = cluster_judge(&leader.cluster);
    if (!jsonl_enabled(&report.json))
        jsonl_open(&report.json, false, "/dev/null");
    result_write(&report.json, &leader.cluster, &worker, &sum);
    check(&leader.cluster);
    check(&member.cluster);
    cluster_free(&leader.cluster);
    cluster_free(&member.cluster);
    return 0;
}
