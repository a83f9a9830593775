/* The public calls that act on links and report on them. */
#include <limits.h>

#include "rds/backend/native/gate.h"
#include "rds/base/error.h"
#include "rds/base/sized.h"
#include "rds/engine/events.h"
#include "rds/engine/peers.h"
#include "rds/engine/receive.h"
#include "rds/engine/report.h"
#include "rds/engine/send.h"
#include "rds/engine/session.h"
#include "rds/engine/transmit.h"

static int refuse_no_peer(const char *call)
{
    return explain(-EINVAL, "%s needs the address of one peer, not NULL", call);
}

static int cancel(struct engine *engine, struct peer *peer)
{
    if (!peer)
        return 0;
    if (engine->reserved_peer == peer)
        engine->reserved_peer = NULL;
    return (int)min_u64(send_cancel(peer), INT_MAX);
}

int urds_cancel(struct urds_endpoint *endpoint, const struct urds_addr *peer)
{
    if (!peer)
        return refuse_no_peer("urds_cancel");

    int result = gate_enter(endpoint);

    if (!result)
        result = cancel(&endpoint->engine, peer_lookup(&endpoint->engine, peer));
    else if (result == GATE_DIVERT)
        result = DIVERT(endpoint, cancel, peer);
    gate_leave(endpoint);
    return result;
}

int urds_reset(struct urds_endpoint *endpoint, const struct urds_addr *peer)
{
    struct engine *engine = &endpoint->engine;
    struct peer *each;
    int result = gate_enter(endpoint);

    if (result)
        return result < 0 ? result : DIVERT(endpoint, reset, peer);

    const struct peer *only = peer ? peer_lookup(engine, peer) : NULL;

    engine->now = monotonic_now();
    cds_list_for_each_entry(each, &engine->peers, all) {
        if (each->state == PEER_UP && !each->failed && (!peer || each == only)) {
            session_close_link(each, WIRE_RESET);
            result++;
        }
    }
    transmit_due(engine);
    gate_leave(endpoint);
    return result;
}

int urds_next_event(struct urds_endpoint *endpoint, struct urds_event *event)
{
    struct urds_event next;
    int result = sized_check(event, "urds_event");

    if (result || (result = gate_enter(endpoint)) < 0)
        return result;
    if (result == GATE_DIVERT)
        result = DIVERT(endpoint, next_event, &next);
    else if (!events_next(&endpoint->engine, &next))
        result = -EAGAIN;
    if (!result)
        sized_write(event, &next, sizeof(next));
    gate_leave(endpoint);
    return result;
}

int urds_counters(struct urds_endpoint *endpoint, uint64_t *values, unsigned count)
{
    uint64_t all[URDS_COUNTERS];
    int result = gate_enter(endpoint);

    if (result < 0)
        return result;
    if (result == GATE_DIVERT)
        DIVERT(endpoint, counters, all);
    else
        report_counters(&endpoint->engine, all);
    gate_leave(endpoint);
    count = min_u32(count, URDS_COUNTERS);
    for (unsigned i = 0; i < count; i++)
        values[i] = all[i];
    return (int)count;
}

int urds_serves(struct urds_endpoint *endpoint, enum urds_transport transport)
{
    const struct engine *engine = &endpoint->engine;
    int result = gate_enter(endpoint), served = 0;

    for (unsigned i = 0; !result && i < engine->transport_count; i++)
        served |= engine->transports[i]->ops->id == transport;
    gate_leave(endpoint);
    return result < 0 ? result : served;
}

static int describe_missing_link(struct engine *engine, const struct urds_addr *peer,
                                 struct urds_link_info *info)
{
    struct transport *transport;

    *info = (struct urds_link_info){
        .state = URDS_LINK_CLOSED, .local = engine->config.local, .peer = peer_key(engine, peer)};

    int result = session_route(engine, &info->peer, &transport);

    if (!result)
        info->path = session_path(transport, NULL, engine->config.tos);
    return result;
}

int urds_link(struct urds_endpoint *endpoint, const struct urds_addr *peer,
              struct urds_link_info *info)
{
    struct urds_link_info found;
    int result = peer ? sized_check(info, "urds_link_info") : refuse_no_peer("urds_link");

    if (result || (result = gate_enter(endpoint)) < 0)
        return result;

    struct peer *known = result ? NULL : peer_lookup(&endpoint->engine, peer);

    if (result == GATE_DIVERT)
        result = DIVERT(endpoint, link, peer, &found);
    else if (known)
        report_link(known, &found);
    else
        result = describe_missing_link(&endpoint->engine, peer, &found);
    gate_leave(endpoint);
    if (!result)
        sized_write(info, &found, sizeof(found));
    return result;
}
