/* Opening and destroying a native endpoint, and its table of operations. */
#include "rds/backend/native/backend.h"

#include <errno.h>
#include <sys/mman.h>
#include <sys/random.h>

#include "rds/backend/native/endpoint.h"
#include "rds/base/addr.h"
#include "rds/base/error.h"

#define DEFAULT_PACK_LIMIT 1024U
#define SEND_ARENA_SIZE (1U << 20)
#define SMALL_ARENA_SIZE (132U << 10) /* eight blocks */

static void request_timers(struct engine *engine)
{
    atomic_fetch_or(&container_of(engine, struct native_endpoint, engine)->lock.flags,
                    LOCK_RUN_TIMERS);
}

static void read_clock(struct engine *engine)
{
    engine->now = monotonic_now();
}

static const struct engine_driver driver = {
    .route = transports_route,
    .attention = request_timers,
    .read_clock = read_clock,
};

/* The receiver copies a packed message once more, which for a long one costs more than a frame. */
static uint32_t pack_limit(uint32_t flags)
{
    if (flags & URDS_OPEN_NO_PACK)
        return 0;
    return flags & URDS_OPEN_PACK ? FRAME_PAYLOAD : DEFAULT_PACK_LIMIT;
}

static int start_engine(struct engine *engine, const struct urds_attr *attr)
{
    struct engine_config config = {
        .driver = &driver,
        .local = attr->local,
        .answer_only = addr_is_wildcard(&attr->local),
        .pack_limit = pack_limit(attr->flags),
        .packs_cheap_frames = attr->flags & URDS_OPEN_PACK,
        .tos = (uint8_t)attr->tos,
        .send_buffer = attr->send_buffer,
        .receive_buffer = attr->receive_buffer,
        .max_message = attr->max_message,
        .max_peers = attr->max_peers,
        .assembly_budget = 4 * (size_t)attr->max_message,
        .assembly_limit = ASSEMBLY_LIMIT,
        .fetch_budget = FETCH_BUDGET,
        .announce_limit = ANNOUNCE_LIMIT,
        .keepalive = attr->keepalive_ms * MILLISECOND,
        .give_up = attr->give_up_ms * MILLISECOND,
        .idle_close = attr->idle_close_ms * MILLISECOND,
        .first_id = attr->first_id,
        .arena_size = attr->flags & URDS_OPEN_SMALL ? SMALL_ARENA_SIZE : SEND_ARENA_SIZE,
    };

    if (getrandom(&config.seed, sizeof(config.seed), 0) < 0)
        return explain(-errno, "cannot get random numbers from the kernel: %m");
    config.arena =
        mmap(NULL, config.arena_size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    if (config.arena == MAP_FAILED) // NOLINT(performance-no-int-to-ptr): glibc's marker
        return explain(-errno, "cannot map a send buffer of %zu bytes: %m", config.arena_size);

    int result = engine_init(engine, &config, monotonic_now());

    if (result)
        munmap(config.arena, config.arena_size);
    engine->wall_offset = clock_read(CLOCK_REALTIME) - engine->now;
    return result;
}

static void stop_engine(struct native_endpoint *native)
{
    struct engine *engine = &native->engine;

    engine_destroy(engine);
    transports_close(native);
    munmap(engine->config.arena, engine->config.arena_size);
    lock_destroy(&native->lock);
}

static int native_open(struct urds_endpoint *endpoint)
{
    struct native_endpoint *native = native_of(endpoint);
    int result = start_engine(&native->engine, &endpoint->attr);

    if (result)
        return result;
    lock_init(&native->lock);
    result = transports_open(native);
    if (result) {
        stop_engine(native);
        return result;
    }
    backend_publish(endpoint, endpoint->attr.tos, endpoint->attr.max_peers);
    native->engine.publisher = endpoint->publisher;
    endpoint->poll_fd = endpoint->loop.program_epoll;
    endpoint->fast_path = FAST_PATH_ON;
    native->task.run = native_background_task;
    control_thread_add(&native->task);
    return 0;
}

/* native_linger has kept the lock, so the control thread cannot be running the endpoint. */
static void native_destroy(struct urds_endpoint *endpoint)
{
    control_thread_remove(&native_of(endpoint)->task);
    stop_engine(native_of(endpoint));
}

const struct backend_ops native_backend = {
    .endpoint_size = sizeof(struct native_endpoint),
    .max_message = URDS_MAX_MESSAGE,
    .uses_control_thread = true,
    .open = native_open,
    .linger = native_linger,
    .destroy = native_destroy,
    .serves = native_serves,
    .link_capacity = native_link_capacity,
    .set = native_set,
    .retire = native_retire,
    .send = native_send,
    .send_held = native_send_held,
    .reserve = native_reserve,
    .commit = native_commit,
    .last_id = native_last_id,
    .flush = native_flush,
    .cancel = native_cancel,
    .reset = native_reset,
    .recv = native_recv,
    .borrow = native_borrow,
    .release = native_release,
    .recv_cookie = native_recv_cookie,
    .wait = native_wait,
    .arm = native_arm,
    .next_event = native_next_event,
    .counters = native_counters,
    .link = native_link,
    .region_register = native_region_register,
    .region_release = native_region_release,
    .region_cookie = native_region_cookie,
    .send_request = native_send_request,
    .next_notices = native_next_notices,
};
