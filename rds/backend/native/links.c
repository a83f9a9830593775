/* Resetting the links of a native endpoint, and reporting on them. */
#include "rds/backend/native/endpoint.h"
#include "rds/engine/events.h"
#include "rds/engine/peers.h"
#include "rds/engine/report.h"
#include "rds/engine/session.h"
#include "rds/engine/transmit.h"

bool native_serves(struct urds_endpoint *endpoint, enum urds_transport transport)
{
    struct native_endpoint *native = native_enter(endpoint);
    bool served = false;

    for (unsigned i = 0; i < native->engine.transport_count; i++)
        served |= native->engine.transports[i]->ops->id == transport;
    native_leave(native);
    return served;
}

static int link_capacity(const struct engine *engine, uint64_t locked_limit)
{
    for (unsigned i = 0; i < engine->transport_count; i++)
        if (engine->transports[i]->ops->link_capacity)
            return engine->transports[i]->ops->link_capacity(engine->transports[i], locked_limit);
    return backend_refuse_link_capacity();
}

int native_link_capacity(struct urds_endpoint *endpoint, uint64_t locked_limit)
{
    struct native_endpoint *native = native_enter(endpoint);
    int result = link_capacity(&native->engine, locked_limit);

    native_leave(native);
    return result;
}

int native_reset(struct urds_endpoint *endpoint, const struct urds_addr *peer)
{
    struct native_endpoint *native = native_enter(endpoint);
    struct engine *engine = &native->engine;
    const struct peer *only = peer ? peer_lookup(engine, peer) : NULL;
    struct peer *each;
    int count = 0;

    engine->now = monotonic_now();
    cds_list_for_each_entry(each, &engine->peers, all) {
        if (each->state == PEER_UP && !each->failed && (!peer || each == only)) {
            session_close_link(each, WIRE_RESET);
            count++;
        }
    }
    transmit_due(engine);
    native_leave(native);
    return count;
}

bool native_next_event(struct urds_endpoint *endpoint, struct urds_event *event)
{
    struct native_endpoint *native = native_enter(endpoint);
    bool found = events_next(&native->engine, event);

    native_leave(native);
    return found;
}

void native_counters(struct urds_endpoint *endpoint, uint64_t values[URDS_COUNTERS])
{
    struct native_endpoint *native = native_enter(endpoint);

    report_counters(&native->engine, values);
    native_leave(native);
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

int native_link(struct urds_endpoint *endpoint, const struct urds_addr *peer,
                struct urds_link_info *info)
{
    struct native_endpoint *native = native_enter(endpoint);
    struct peer *known = peer_lookup(&native->engine, peer);
    int result = 0;

    if (known)
        report_link(known, info);
    else
        result = describe_missing_link(&native->engine, peer, info);
    native_leave(native);
    return result;
}
