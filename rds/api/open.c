/* Opening and closing an endpoint. */
#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/random.h>

#include "rds/backend/native/gate.h"
#include "rds/backend/native/supervise.h"
#include "rds/base/error.h"
#include "rds/base/fork.h"
#include "rds/base/interfaces.h"
#include "rds/base/sized.h"
#include "rds/state/publisher.h"

#define MIB (1U << 20)
#define SEND_ARENA_SIZE MIB
#define RECEIVE_QUEUE_SIZE (3 * MIB)

static pthread_mutex_t endpoints_lock = PTHREAD_MUTEX_INITIALIZER;
static CDS_LIST_HEAD(endpoints);

static void lock_endpoints(void)
{
    pthread_mutex_lock(&endpoints_lock);
}

static void unlock_endpoints(void)
{
    pthread_mutex_unlock(&endpoints_lock);
}

static void disown_endpoints(void)
{
    struct urds_endpoint *endpoint;

    cds_list_for_each_entry(endpoint, &endpoints, in_process) {
        atomic_fetch_or(&endpoint->gate, GATE_FORKED);
        loop_disown(&endpoint->loop);
        publisher_disown(endpoint->engine.publisher);
    }
    CDS_INIT_LIST_HEAD(&endpoints);
    unlock_endpoints();
}

FORK_HANDLERS(FORK_ORDER_ENDPOINTS, lock_endpoints, unlock_endpoints, disown_endpoints)

static void apply_defaults(struct urds_attr *attr)
{
    const struct {
        uint32_t *field, value;
    } defaults[] = {
        {&attr->send_buffer, 4 * MIB},
        {&attr->receive_buffer, 4 * MIB},
        {&attr->frame_size, URDS_MIN_FRAME_SIZE},
        {&attr->max_message, URDS_MAX_MESSAGE},
        {&attr->max_peers, 4096},
        {&attr->keepalive_ms, 1000},
        {&attr->give_up_ms, 60000},
        {&attr->linger_ms, 2000},
    };

    for (size_t i = 0; i < COUNT_OF(defaults); i++)
        if (!*defaults[i].field)
            *defaults[i].field = defaults[i].value;
    if (!attr->receive_frames)
        attr->receive_frames = RECEIVE_QUEUE_SIZE / attr->frame_size;
    if (!attr->first_id)
        attr->first_id = 1;
    attr->local.via = 0;
    if (!IN6_IS_ADDR_LINKLOCAL(&attr->local.ip))
        attr->local.scope_id = 0;
}

static int check_ranges(const struct urds_attr *attr)
{
    const struct {
        const char *name;
        uint64_t value, min, max;
    } ranges[] = {
        {"flags", attr->flags, 0, URDS_OPEN_PACK | URDS_OPEN_KERNEL_PEERS},
        {"transport", attr->transport, 0, URDS_TRANSPORT_KERNEL},
        {"wait_mode", attr->wait_mode, 0, URDS_WAIT_SLEEP},
        {"tos", attr->tos, 0, UINT8_MAX},
        {"frame_size", attr->frame_size, URDS_MIN_FRAME_SIZE, URDS_MAX_FRAME_SIZE},
        {"receive_frames", attr->receive_frames, 16, 16384},
        {"max_message", attr->max_message, 1, URDS_MAX_MESSAGE},
        {"max_peers", attr->max_peers, 1, MIB},
        {"first_id", attr->first_id, 1, INT64_MAX},
    };

    for (size_t i = 0; i < COUNT_OF(ranges); i++)
        if (ranges[i].value < ranges[i].min || ranges[i].value > ranges[i].max)
            return explain(-EINVAL, "%s is %llu; it must be from %llu to %llu", ranges[i].name,
                           (unsigned long long)ranges[i].value, (unsigned long long)ranges[i].min,
                           (unsigned long long)ranges[i].max);
    return 0;
}

static int read_attr(struct urds_attr *attr, const struct urds_attr *given)
{
    char host[URDS_ADDR_TEXT];
    int result = sized_read(attr, sizeof(*attr), given, "urds_attr");

    if (result)
        return result;
    if (attr->reserved)
        return explain(-E2BIG, "struct urds_attr sets a field that this liburds lacks; upgrade it");
    apply_defaults(attr);
    if (attr->device && attr->transport != URDS_TRANSPORT_AUTO &&
        attr->transport != URDS_TRANSPORT_VERBS && attr->transport != URDS_TRANSPORT_KERNEL)
        return explain(-EINVAL, "device %s is given, but transport %s uses no device; drop one",
                       attr->device, urds_transport_name(attr->transport));
    result = IN6_IS_ADDR_UNSPECIFIED(&attr->local.ip) ? 1 : addr_check_local(&attr->local);
    if (result < 0)
        return result;
    if (!result)
        return explain(-EADDRNOTAVAIL, "%s is not an address of this host; see `ip address`",
                       urds_addr_host(&attr->local, host));
    return check_ranges(attr);
}

static void ask_for_attention(struct engine *engine)
{
    atomic_fetch_or(&container_of(engine, struct urds_endpoint, engine)->gate, GATE_NUDGE);
}

static void read_clock(struct engine *engine)
{
    engine->now = monotonic_now();
}

static const struct engine_driver driver = {
    .route = transports_route,
    .attention = ask_for_attention,
    .read_clock = read_clock,
};

static int start_engine(struct engine *engine, const struct urds_attr *attr)
{
    struct engine_config config = {
        .driver = &driver,
        .local = attr->local,
        .answer_only = IN6_IS_ADDR_UNSPECIFIED(&attr->local.ip),
        .pack = attr->flags & URDS_OPEN_PACK,
        .tos = (uint8_t)attr->tos,
        .send_buffer = attr->send_buffer,
        .receive_buffer = attr->receive_buffer,
        .max_message = attr->max_message,
        .max_peers = attr->max_peers,
        .assembly_budget = 4 * (size_t)attr->max_message,
        .assembly_limit = ASSEMBLY_LIMIT,
        .keepalive = attr->keepalive_ms * MILLISECOND,
        .give_up = attr->give_up_ms * MILLISECOND,
        .idle_close = attr->idle_close_ms * MILLISECOND,
        .first_id = attr->first_id,
        .arena_size = SEND_ARENA_SIZE,
    };

    if (getrandom(&config.seed, sizeof(config.seed), 0) < 0)
        return explain(-errno, "cannot get random numbers from the kernel: %m");
    config.arena =
        mmap(NULL, config.arena_size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    if (config.arena == MAP_FAILED) // NOLINT(performance-no-int-to-ptr): glibc's marker
        return explain(-errno, "cannot map a send buffer of %u bytes: %m", SEND_ARENA_SIZE);

    int result = engine_init(engine, &config, monotonic_now());

    if (result)
        munmap(config.arena, config.arena_size);
    engine->wall_offset = clock_read(CLOCK_REALTIME) - engine->now;
    return result;
}

static void stop_engine(struct urds_endpoint *endpoint)
{
    struct engine *engine = &endpoint->engine;

    engine_destroy(engine);
    transports_close(endpoint);
    publisher_close(engine->publisher);
    munmap(engine->config.arena, engine->config.arena_size);
}

static int go_live(struct urds_endpoint *endpoint, const struct urds_attr *attr)
{
    int result = start_engine(&endpoint->engine, attr);

    if (result)
        return result;
    result = transports_open(endpoint, attr);
    if (!result) {
        endpoint->engine.publisher = publisher_open(&(struct published_endpoint){
            .local = endpoint->engine.config.local,
            .transport = attr->transport,
            .tos = attr->tos,
            .send_buffer = attr->send_buffer,
            .receive_buffer = attr->receive_buffer,
            .max_peers = attr->max_peers,
        });
        endpoint->supervision.task.run = supervise;
        control_thread_add(&endpoint->supervision.task);
        lock_endpoints();
        cds_list_add(&endpoint->in_process, &endpoints);
        unlock_endpoints();
    }
    if (result)
        stop_engine(endpoint);
    return result;
}

static int set_up(struct urds_endpoint *endpoint, const struct urds_attr *attr)
{
    endpoint->wait_mode = attr->wait_mode;
    endpoint->transport = attr->transport;
    endpoint->linger = attr->linger_ms * MILLISECOND;
    gate_init(endpoint);

    int result = loop_open(&endpoint->loop);

    if (result)
        return result;
    result = go_live(endpoint, attr);
    if (result)
        loop_close(&endpoint->loop);
    return result;
}

int urds_open(struct urds_endpoint **endpoint, const struct urds_attr *attr)
{
    struct urds_attr settings;
    int result = read_attr(&settings, attr);
    const struct backend_ops *backend = result ? NULL : backend_choose(&settings);

    if (backend)
        return backend_open(endpoint, backend, &settings);
    if (result || (result = control_thread_hold()))
        return result;

    struct urds_endpoint *opened = calloc(1, sizeof(*opened));

    result = opened ? set_up(opened, &settings) : explain(-ENOMEM, "no memory for an endpoint");
    if (result) {
        free(opened);
        control_thread_release();
        return result;
    }
    *endpoint = opened;
    return 0;
}

/* A forked child frees nothing: the verbs objects are the parent's, and another of the parent's
 * threads may have been half-way through a change. */
int urds_close(struct urds_endpoint *endpoint)
{
    if (!endpoint)
        return 0;

    int result = gate_enter(endpoint);

    if (result)
        return result < 0 ? result : backend_close(endpoint);
    result = endpoint_wind_down(endpoint);
    lock_endpoints();
    cds_list_del(&endpoint->in_process);
    unlock_endpoints();
    control_thread_remove(&endpoint->supervision.task);
    stop_engine(endpoint);
    loop_close(&endpoint->loop);
    pthread_mutex_destroy(&endpoint->custody);
    free(endpoint);
    control_thread_release();
    return result;
}

const struct urds_addr *urds_local(const struct urds_endpoint *endpoint)
{
    return &endpoint->engine.config.local;
}
