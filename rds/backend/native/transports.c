/* Which transports an endpoint listens on, and which one a dial takes. */
#include <errno.h>

#include "rds/backend/native/endpoint.h"
#include "rds/base/addr.h"
#include "rds/base/error.h"
#include "rds/base/interfaces.h"
#include "rds/rdma/lookup.h"
#include "rds/transport/shm/shm.h"
#include "rds/transport/tcp/tcp.h"
#include "rds/transport/verbs/verbs.h"

#define EPHEMERAL_TRIES 64

/* verbs is last, so that a port that is taken is found before any memory is registered. */
static const struct {
    enum urds_transport id;
    transport_open_fn *open;
} kinds[MAX_TRANSPORTS] = {
    {URDS_TRANSPORT_SHM, shm_transport_open},
    {URDS_TRANSPORT_TCP, tcp_open},
    {URDS_TRANSPORT_VERBS, verbs_open},
};

void transports_close(struct native_endpoint *native)
{
    struct engine *engine = &native->engine;

    while (engine->transport_count) {
        struct transport *transport = engine->transports[--engine->transport_count];

        transport->ops->destroy(transport);
    }
}

static int open_on_port(struct native_endpoint *native, const struct transport_config *config)
{
    bool automatic = native->base.attr.transport == URDS_TRANSPORT_AUTO;

    for (size_t i = 0; i < COUNT_OF(kinds); i++) {
        struct transport *transport;

        if (!automatic && kinds[i].id != native->base.attr.transport)
            continue;

        int result = kinds[i].open(config, &transport);

        if (!result) {
            engine_add_transport(&native->engine, transport);
        } else if (result != -ENODEV || !automatic || config->device) {
            transports_close(native);
            return result;
        }
    }
    return 0;
}

int transports_open(struct native_endpoint *native)
{
    struct urds_attr *attr = &native->base.attr;
    struct engine *engine = &native->engine;
    struct transport_config config = {
        .loop = &native->base.loop,
        .local = engine->config.local,
        .wildcard = engine->config.answer_only,
        .device = attr->device,
        .small = attr->flags & URDS_OPEN_SMALL,
        .receive_frames = attr->receive_frames,
        .frame_size = attr->frame_size,
        .keepalive_ms = attr->keepalive_ms,
        .max_peers = attr->max_peers,
        .send_arena = engine->config.arena,
        .send_arena_size = engine->config.arena_size,
    };
    int result = -EADDRINUSE;

    /* To a transport the wildcard is always ::. For 0.0.0.0 the engine refuses IPv6 peers. */
    if (config.wildcard)
        config.local.ip = in6addr_any;
    if (config.local.port)
        return open_on_port(native, &config);
    for (int i = 0; i < EPHEMERAL_TRIES && result == -EADDRINUSE; i++) {
        config.local.port = (uint16_t)(EPHEMERAL_FIRST + engine_random(engine) % EPHEMERAL_COUNT);
        result = open_on_port(native, &config);
    }
    attr->local.port = engine->config.local.port = config.local.port;
    return result;
}

static struct transport *find_transport(const struct engine *engine, enum urds_transport id)
{
    for (unsigned i = 0; i < engine->transport_count; i++)
        if (engine->transports[i]->ops->id == id)
            return engine->transports[i];
    return NULL;
}

/* auto never picks tcp, and never picks shm from an RDMA address, so that a test of the fabric
 * cannot pass on some other path. */
int transports_route(struct engine *engine, const struct urds_addr *to,
                     struct transport **transport)
{
    const struct native_endpoint *native = container_of(engine, struct native_endpoint, engine);
    char source[URDS_ADDR_TEXT], destination[URDS_ADDR_TEXT];
    bool automatic = native->base.attr.transport == URDS_TRANSPORT_AUTO;

    *transport =
        find_transport(engine, automatic ? URDS_TRANSPORT_VERBS : native->base.attr.transport);

    int local = *transport ? 0 : addr_check_local(to);

    if (local < 0)
        return local;
    if (local)
        *transport = find_transport(engine, URDS_TRANSPORT_SHM);
    if (*transport)
        return 0;

    bool is_iwarp = address_find_port(&engine->config.local, NULL) == ADDRESS_IWARP;

    return explain(-ENETUNREACH,
                   "cannot use verbs, as source address %s belongs to %s, nor shm, as "
                   "%s is not on this host; use an RDMA address, or choose transport tcp, for "
                   "example with RDS_TRANSPORT=tcp",
                   urds_addr_host(&engine->config.local, source),
                   is_iwarp ? "an iWARP device, which urds does not support" : "no RDMA device",
                   urds_addr_host(to, destination));
}
