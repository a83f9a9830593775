/* An endpoint whose reliability is somebody else's work has no engine and no transports. The public
 * calls divert to a table of operations instead, each of which means what the call does.
 *
 * Such an endpoint's gate is always shut, so the test that an ordinary endpoint makes anyway sends
 * it here. The control thread never sees it. Sized structs arrive whole, flags and sizes have been
 * checked as far as they are the same for all, and a forked child is refused before any of these.
 */
#pragma once

#include <urds_remote.h>

struct backend_ops {
    /* Sets the port, if it was 0. The attributes have their defaults. */
    int (*open)(void **state, struct urds_attr *attr);
    int (*close)(void *state);

    int (*send)(void *state, const struct urds_addr *to, const void *data, size_t length);
    int (*reserve)(void *state, const struct urds_addr *to, size_t length, void **data);
    int (*commit)(void *state, size_t length);
    uint64_t (*last_id)(const void *state);
    int (*flush)(void *state, const struct urds_addr *peer, int64_t timeout_ns);
    int (*cancel)(void *state, const struct urds_addr *peer);
    int (*reset)(void *state, const struct urds_addr *peer);

    ssize_t (*recv)(void *state, struct urds_addr *from, void *data, size_t room);
    ssize_t (*borrow)(void *state, struct urds_addr *from, const void **data);
    void (*release)(void *state);
    uint64_t (*cookie)(const void *state);

    int (*wait)(void *state, unsigned wanted, int64_t timeout_ns);
    void (*interrupt)(void *state);
    int (*fd)(const void *state);
    int (*arm)(void *state, unsigned wanted);

    int (*next_event)(void *state, struct urds_event *event);
    void (*counters)(void *state, uint64_t values[URDS_COUNTERS]);
    int (*link)(void *state, const struct urds_addr *peer, struct urds_link_info *info);

    /* A region is a struct of the backend's own. */
    int (*region_register)(void *state, void *memory, size_t length, unsigned flags,
                           struct urds_region **region);
    int (*region_release)(void *state, struct urds_region *region);
    uint64_t (*region_cookie)(void *state, const struct urds_region *region);
    int (*request)(void *state, const struct urds_request *request);
    int (*next_notices)(void *state, struct urds_notice *notices, unsigned count);
};

struct backend {
    const struct backend_ops *ops; /* NULL for an ordinary endpoint */
    void *state;
    unsigned generation; /* how many forks lay behind the process that opened it */
};

/* Calls an operation of an endpoint's backend. */
#define DIVERT(endpoint, operation, ...)                                                           \
    ((endpoint)->backend.ops->operation((endpoint)->backend.state, ##__VA_ARGS__))

/* The backend that the attributes ask for, or NULL. */
const struct backend_ops *backend_choose(const struct urds_attr *attr);
int backend_open(struct urds_endpoint **endpoint, const struct backend_ops *ops,
                 struct urds_attr *attr);
int backend_close(struct urds_endpoint *endpoint);
/* In the child of a fork. */
int backend_is_inherited(const struct backend *backend);
int backend_send_batch(struct urds_endpoint *endpoint, const struct urds_message *messages,
                       unsigned count);
int backend_recv_batch(struct urds_endpoint *endpoint, struct urds_message *messages,
                       unsigned count);
