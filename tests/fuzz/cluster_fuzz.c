/* All that one rank of a cluster run can send another. Each line of the input is a message, and is
 * read as a leader would and as a member would. The leader then goes on, judges and reports. */
#include <json-c/json_tokener.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "stress/cluster/result.h"
#include "stress/cluster/scheduler.h"
#include "stress/cluster/wire.h"
#include "stress/control/channel.h"
#include "tests/fuzz/fuzz.h"
#include "tests/support/cluster_rig.h"

#define NODES 4

static struct cluster_rig leader, member;
static char seed[1 << 14];

static void append(struct json_object *message)
{
    size_t length = strlen(seed);
    snprintf(seed + length, sizeof(seed) - length, "%s\n",
             json_object_to_json_string_ext(message, 0));
    json_object_put(message);
}

void fuzz_seeds(void (*emit)(const void *, size_t))
{
    struct roll *roll = &member.roll;
    size_t next = 0;
    cluster_rig_open(&member, NODES, "");
    roll->rank = 1;
    roll->nodes[1].ports[roll->nodes[1].port_count++] =
        (struct node_port){"rxe0:1", roll->nodes[1].address, 120};
    append(wire_join(roll));
    cluster_rig_run(&member);
    roll_pair(roll, 0, 1, 2)->unsent = roll_pair(roll, 0, 1, 3)->unsent = true;
    roll_fail_pair(roll, 1, roll_pair(roll, 0, 1, 3), "no link");
    roll->order.run_id = 1;
    roll->order.act = ACT_DRAIN;
    append(wire_join(roll));
    append(wire_pairs(roll, 0, &next));
    append(wire_reason("a reason"));
    append(wire_totals(&roll->nodes[1].totals));
    append(wire_progress(&roll->nodes[1].progress));
    append(wire_lane(roll, 0, 0));
    append(wire_order(&roll->order));
    append(wire_verdict(roll));
    append(wire_refusal("a refusal"));
    emit(seed, strlen(seed));
    roll_free(roll);
}

static void check(const struct roll *roll)
{
    if (strlen(roll->order.roster) != NODES || !roll_is_alive(roll, roll->rank) ||
        (roll->order.step && roll->order.act != ACT_FINISH && roll->order.lane >= roll->lane_count))
        abort();
    for (uint32_t i = 0; i < roll->verdict.count; i++)
        for (const char *at = roll->verdict.reasons[i]; *at; at++)
            if ((unsigned char)*at < ' ')
                abort();
}

static void begin(struct conductor *conductor)
{
    if (leader.roll.order.step)
        return;
    conductor_begin(conductor, &leader.roll, 1);
    leader.roll.order.run_id = 1;
}

static void deliver(struct json_object *message, struct conductor *conductor)
{
    static struct peer peers[CLUSTER_MAX_NODES];
    static struct verdict why;
    enum ending ending = ENDING_NONE;
    size_t rank = NO_PLACE;
    why.count = 0;
    if (!message_is(message, "join"))
        wire_read_member(&leader.roll, 1, message, &why);
    else if (wire_read_join(&leader.roll, message, &rank, &why) && rank)
        wire_admit(&leader.roll, rank, message, &why);
    begin(conductor);
    for (rank = 0; rank < NODES; rank++)
        leader.roll.nodes[rank].progress.done = order_serial(&leader.roll.order);
    conductor_advance(conductor, &leader.roll, 2);

    why.count = 0;
    if (wire_read_leader(&member.roll, message, &ending, &why) != verdict_passed(&why))
        abort();
    if (ending == ENDING_VERDICT && verdict_passed(&member.roll.verdict))
        abort(); /* a rank that has not finished must never be told that it passed */
    if (member.roll.order.step && member.roll.order.act != ACT_FINISH)
        crew_find_peers(&member.roll, peers);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    static struct report report;
    static struct worker worker = {.report = &report};
    struct conductor conductor = {0};
    cluster_rig_open(&leader, NODES, "");
    cluster_rig_open(&member, NODES, "");
    member.roll.rank = 1;
    for (size_t at = 0, length; at < size; at += length + 1) {
        const uint8_t *end = memchr(data + at, '\n', size - at);
        length = end ? (size_t)(end - data) - at : size - at;
        struct json_tokener *parser = json_tokener_new_ex(CHANNEL_MAX_NESTING);
        struct json_object *message =
            json_tokener_parse_ex(parser, (const char *)data + at, (int)length);
        if (json_object_is_type(message, json_type_object))
            deliver(message, &conductor);
        json_object_put(message);
        json_tokener_free(parser);
    }
    struct grand_totals grand = ruling_make(&leader.roll);
    if (!jsonl_enabled(&report.json))
        jsonl_open(&report.json, false, "/dev/null");
    result_write(&report.json, &leader.roll, &worker, &grand);
    check(&leader.roll);
    check(&member.roll);
    roll_free(&leader.roll);
    roll_free(&member.roll);
    return 0;
}
