/* What an endpoint gives its transports: settings, descriptor watching and a mailbox. */
#pragma once

#include <stdbool.h>
#include <urcu/list.h>
#include <urcu/wfcqueue.h>

#include "rds/core/transport.h"

struct host;

struct transport_config {
    struct host *host;
    struct urds_addr local; /* the port is never 0; the address is :: for a wildcard endpoint */
    bool wildcard;
    const char *device; /* "DEV", "DEV:PORT" or NULL; valid only while opening */
    uint32_t receive_frames, frame_size;
    uint32_t keepalive_ms;
    uint32_t max_peers; /* also the limit on dials that have come in and not yet said hello */
    /* Page-aligned memory where most outgoing frames lie, for a transport that sends in place. */
    void *send_arena;
    size_t send_arena_size;
};

/* Opens a transport and listens. Fails through explain(), with -EADDRINUSE if the port is taken,
 * and with -ENODEV only if the address does not have this transport at all. */
typedef int transport_open_fn(const struct transport_config *config, struct transport **transport);

enum watch_kind {
    /* Only wakes a sleeping owner: the handler does not run while the owner is busy. It may call
     * link_failed and remove its own watch, and nothing else of the engine or the host. */
    WATCH_DATA,
    /* The handler runs within milliseconds whatever the owner does, while the engine holds no
     * frame. It may do anything. */
    WATCH_CONTROL,
    /* Never runs, and costs an arrival nothing. It is there for the child of a fork to close. */
    WATCH_FORK_ONLY,
};

/* Level-triggered unless the events say otherwise. One descriptor may have a watch of each kind.
 * The child of a fork closes every watched descriptor, so that it keeps no port or link alive. */
struct watch {
    void (*ready)(struct watch *watch, uint32_t epoll_events);
    /* The host's; they start zeroed. */
    struct cds_list_head node;
    int fd;
    enum watch_kind kind;
    bool active;
};

int host_watch(struct host *host, struct watch *watch, enum watch_kind kind, int fd,
               uint32_t epoll_events);
void host_rewatch(struct host *host, struct watch *watch, uint32_t epoll_events);
/* Call it before closing the descriptor. It does nothing to a watch that is not active. */
void host_unwatch(struct host *host, struct watch *watch);

/* Work for an endpoint's owner, from another thread. */
struct mail {
    struct cds_wfcq_node node;
    /* Runs like a WATCH_CONTROL handler, and frees the mail. discard is set when the endpoint is
     * closing: its transports are gone, so only free it. */
    void (*open)(struct mail *mail, bool discard);
};

/* Wait-free, from any thread, until the transport's destroy returns. */
void host_post(struct host *host, struct mail *mail);

/* A descriptor that the whole process shares, such as a device's asynchronous events. Its handler
 * runs on the control thread, with no endpoint, and hands what it reads over by host_post. */
struct shared_watch {
    void (*ready)(struct shared_watch *watch);
    int fd;
};

/* Callable by any endpoint's owner, but not from a shared handler or under a lock that one takes.
 * Once unwatch returns, the handler is not running and will not run. A handler whose descriptor
 * has died returns after calling shared_watch_mute. */
int shared_watch_start(struct shared_watch *watch);
void shared_watch_stop(struct shared_watch *watch);
void shared_watch_mute(struct shared_watch *watch);
