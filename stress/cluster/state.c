#include "stress/cluster/state.h"

#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>

#include "common/base/text.h"
#include "stress/plan/address.h"
#include "stress/plan/when.h"
#include "stress/task/task.h"

bool roll_init(struct roll *roll, const struct options *options, struct hosts hosts)
{
    *roll = (struct roll){
        .options = options, .hosts = hosts, .nodes = calloc(hosts.count, sizeof(struct node))};
    memset(roll->order.roster, STANDING_OK, hosts.count);
    return roll->nodes != NULL;
}

void roll_free(struct roll *roll)
{
    for (size_t rank = 0; roll->nodes && rank < roll->hosts.count; rank++) {
        for (size_t lane = 0; lane < MAX_LANES; lane++)
            free(roll->nodes[rank].pairs[lane]);
        for (size_t i = 0; i < VERDICT_MAX_REASONS; i++)
            free(roll->nodes[rank].errors[i]);
    }
    for (size_t lane = 0; lane < MAX_LANES; lane++)
        free(roll->lanes[lane].addresses);
    free(roll->nodes);
    hosts_free(&roll->hosts);
}

static void *allocate_by_rank(struct roll *roll, size_t size)
{
    void *memory = calloc(roll->hosts.count, size);
    if (!memory)
        verdict_fail(&roll->nodes[roll->rank].reasons, "out of memory for the results");
    return memory;
}

struct lane *roll_make_lane(struct roll *roll, size_t lane)
{
    for (; roll->lane_count <= lane; roll->lane_count++) {
        struct lane *next = &roll->lanes[roll->lane_count];
        free(next->addresses);
        *next = (struct lane){.addresses = allocate_by_rank(roll, sizeof(struct urds_addr))};
        if (!next->addresses)
            return NULL;
    }
    return &roll->lanes[lane];
}

size_t roll_places(const struct roll *roll, size_t lane, size_t places[CLUSTER_MAX_NODES])
{
    size_t count = 0;
    for (size_t rank = 0; rank < roll->hosts.count; rank++)
        places[rank] = address_is_any(&roll->lanes[lane].addresses[rank]) ? NO_PLACE : count++;
    return count;
}

void roll_lose(struct roll *roll, size_t rank, enum standing standing, const char *format, ...)
{
    if (!roll_is_alive(roll, rank))
        return;
    roll->order.roster[rank] = (char)standing;
    va_list arguments;
    va_start(arguments, format);
    if (!roll->nodes[rank].fate[0])
        vsnprintf(roll->nodes[rank].fate, FATE_TEXT, format, arguments);
    va_end(arguments);
}

void roll_lose_touch(struct roll *roll, size_t rank, int64_t heard_ns, const char *how)
{
    char when[WHEN_TEXT];
    roll_lose(roll, rank, STANDING_DIED, "it was last heard at %s (control connection: %s)",
              when_text(heard_ns, when), how);
}

struct pair *roll_make_pair(struct roll *roll, size_t lane, size_t from, size_t to)
{
    struct pair **row = &roll->nodes[from].pairs[lane];
    if (!*row)
        *row = allocate_by_rank(roll, sizeof(struct pair));
    return *row ? *row + to : NULL;
}

void roll_fail_pair(struct roll *roll, size_t from, struct pair *pair, const char *error)
{
    char safe[PEER_FAILURE_TEXT];
    char **errors = roll->nodes[from].errors;
    for (size_t i = 0; i < VERDICT_MAX_REASONS && !pair->error; i++)
        if (!errors[i])
            pair->error = errors[i] = strdup(text_safe(safe, sizeof(safe), error, sizeof(safe)));
    if (!pair->error)
        pair->error = "it failed, as did other pairs of this node";
}
