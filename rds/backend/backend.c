#include "rds/backend/backend.h"

#include <errno.h>
#include <limits.h>
#include <stdlib.h>

#include "rds/backend/af_rds/backend.h"
#include "rds/backend/native/gate.h"
#include "rds/backend/relayed/backend.h"
#include "rds/base/error.h"

static unsigned generation; /* changes only while a new child still has one thread */

static void count_fork(void)
{
    generation++;
}

static void watch_forks(void)
{
    pthread_atfork(NULL, NULL, count_fork);
}

int backend_is_inherited(const struct backend *backend)
{
    return backend->generation != generation;
}

const struct backend_ops *backend_choose(const struct urds_attr *attr)
{
    if (attr->transport == URDS_TRANSPORT_KERNEL)
        return &kernel_backend;
    if (attr->flags & URDS_OPEN_KERNEL_PEERS)
        return &gateway_backend;

    /* The kernel answers its own pings, so a responder is there for the other transports. */
    bool is_open_to_kernel =
        attr->transport == URDS_TRANSPORT_AUTO && attr->local.port != URDS_PING_PORT;

    return is_open_to_kernel && kernel_suits(&attr->local) ? &kernel_backend : NULL;
}

int backend_open(struct urds_endpoint **endpoint, const struct backend_ops *ops,
                 struct urds_attr *attr)
{
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    struct urds_endpoint *opened = calloc(1, sizeof(*opened));

    if (!opened)
        return explain(-ENOMEM, "no memory for an endpoint");
    pthread_once(&once, watch_forks);
    atomic_init(&opened->gate, GATE_BACKEND);
    opened->backend = (struct backend){.ops = ops, .generation = generation};

    int result = ops->open(&opened->backend.state, attr);

    if (result) {
        free(opened);
        return result;
    }
    opened->engine.config.local = attr->local;
    *endpoint = opened;
    return 0;
}

int backend_close(struct urds_endpoint *endpoint)
{
    int result = DIVERT(endpoint, close);

    free(endpoint);
    return result;
}

int backend_send_batch(struct urds_endpoint *endpoint, const struct urds_message *messages,
                       unsigned count)
{
    int sent = 0, result = 0;

    for (const struct urds_message *message = messages;
         sent < (int)min_u32(count, INT_MAX) && !result; message++) {
        result = DIVERT(endpoint, send, &message->peer, message->data, message->length);
        sent += !result;
    }
    return sent ? sent : result;
}

int backend_recv_batch(struct urds_endpoint *endpoint, struct urds_message *messages,
                       unsigned count)
{
    int received = 0;

    while (received < (int)min_u32(count, INT_MAX)) {
        struct urds_message *message = &messages[received];
        ssize_t length = DIVERT(endpoint, recv, &message->peer, message->data, message->length);

        if (length < 0)
            return received ? received : (int)length;
        message->length = (size_t)length;
        received++;
        if (DIVERT(endpoint, cookie))
            break;
    }
    return received;
}
