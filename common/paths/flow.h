/* A flow is the datagram probes from one host to another that have one UDP source port. Routers
 * choose among paths of equal cost by a hash of the ports, so a flow stays on one path. */
#pragma once

#include <urds.h>

#include "common/output/json_read.h"

#define FLOWS_MAX_A_PAIR 256U
#define FLOW_MAX_HOPS 8U
#define FLOW_PERIODS 16U
/* A flow whose last probes, this many or more, are unanswered has stopped, and is not just lossy.
 */
#define FLOW_SILENT_PROBES 8U

/* What further probes showed of the way as far as a hop. */
enum hop_check {
    HOP_UNCHECKED,
    HOP_CLEAN,
    HOP_LOSSY,
};

struct flow_hop {
    struct in6_addr address; /* of the router that answered; all zeros if none did */
    enum hop_check check;
};

/* The losses in one direction. The run is cut into FLOW_PERIODS equal parts, and each part in which
 * something was lost has a bit. */
struct flow_loss {
    uint64_t count, periods;
};

struct flow {
    uint64_t subnet, from, to; /* as in an observation */
    uint64_t source_port;      /* 0 if the adapter does not tell */
    uint64_t sent, received;   /* without the probes that a busy responder declined */
    struct flow_loss outbound, inbound;
    uint64_t p50_ns, p99_ns; /* of the round trip; 0 if there was none */
    bool is_traced;          /* the number of routers on the way out is known */
    unsigned hop_count;
    struct flow_hop hops[FLOW_MAX_HOPS];
};

/* All zeros is an empty list. */
struct flows {
    struct flow *of;
    size_t count;
};

/* Replaces the flow at this index, or adds one if the index is the count. Returns false if it could
 * not be stored. */
bool flows_put(struct flows *flows, size_t index, const struct flow *flow);
bool flows_add_all(struct flows *into, const struct flows *from);
void flows_free(struct flows *flows);

static inline bool hop_is_known(const struct flow_hop *hop)
{
    return !IN6_IS_ADDR_UNSPECIFIED(&hop->address);
}

static inline bool hop_is(const struct flow_hop *hop, const struct in6_addr *address)
{
    return IN6_ARE_ADDR_EQUAL(&hop->address, address);
}

/* The losses whose direction is not known, because no later reply came to tell it. */
static inline uint64_t flow_lost_either_way(const struct flow *flow)
{
    uint64_t known = flow->received + flow->outbound.count + flow->inbound.count;
    return flow->sent > known ? flow->sent - known : 0;
}

/* Whether its answers stopped for good, or never began. On a lossy path, a flow that has only lost
 * its few probes is not silent. */
static inline bool flow_is_silent(const struct flow *flow, bool is_path_lossy)
{
    return (!flow->received && !(is_path_lossy && flow->outbound.count)) ||
           flow_lost_either_way(flow) >= FLOW_SILENT_PROBES;
}

bool flow_is_traced_in_full(const struct flow *flow);

#define FLOW_HOPS_TEXT (FLOW_MAX_HOPS * (INET6_ADDRSTRLEN + 1))

/* "192.0.2.1", or "*" for a hop that is not known. */
const char *hop_text(const struct in6_addr *address, char text[URDS_ADDR_TEXT]);
/* The hops with spaces between them, "no router" or "not traced". Returns text. */
const char *flow_hops_text(const struct flow *flow, char text[FLOW_HOPS_TEXT]);

/* For control messages: a flat object, without from, which is the sender. */
void flow_write(struct json_object *object, const struct flow *flow);
/* From an untrusted object. The caller sets from, and checks subnet and to. */
bool flow_read(struct json_object *object, struct flow *flow, struct verdict *why);
