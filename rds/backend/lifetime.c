/* Creating and freeing an endpoint of any back end, and what a fork does to it. */
#include <assert.h>
#include <errno.h>
#include <pthread.h>
#include <stdlib.h>

#include "rds/backend/backend.h"
#include "rds/base/control_thread.h"
#include "rds/base/error.h"
#include "rds/base/fork.h"
#include "rds/state/publisher.h"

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

/* The child closes its copies of the descriptors, or it would keep its parent's ports and links
 * alive. It frees nothing: the verbs objects belong to the parent, and another of the parent's
 * threads may have been half-way through a change. */
static void disown_endpoints(void)
{
    struct urds_endpoint *endpoint;

    cds_list_for_each_entry(endpoint, &endpoints, node) {
        endpoint->inherited = true;
        endpoint->fast_path = FAST_PATH_OFF;
        loop_disown(&endpoint->loop);
        publisher_disown(endpoint->publisher);
    }
    CDS_INIT_LIST_HEAD(&endpoints);
    unlock_endpoints();
}

FORK_HANDLERS(FORK_ORDER_ENDPOINTS, lock_endpoints, unlock_endpoints, disown_endpoints)

static void add_to_process(struct urds_endpoint *endpoint)
{
    fork_handlers_install();
    lock_endpoints();
    cds_list_add(&endpoint->node, &endpoints);
    unlock_endpoints();
}

static void remove_from_process(struct urds_endpoint *endpoint)
{
    lock_endpoints();
    cds_list_del(&endpoint->node);
    unlock_endpoints();
}

/* The endpoint is listed before it binds, so that a fork on another thread cannot keep its port. */
static int start(struct urds_endpoint *endpoint)
{
    int result = loop_open(&endpoint->loop);

    if (result)
        return result;
    add_to_process(endpoint);
    result = endpoint->ops->open(endpoint);
    endpoint->attr.device = NULL;
    endpoint->local = endpoint->attr.local;
    if (result) {
        remove_from_process(endpoint);
        loop_close(&endpoint->loop);
    }
    return result;
}

static void free_endpoint(struct urds_endpoint *endpoint, const struct backend_ops *ops)
{
    free(endpoint);
    if (ops->uses_control_thread)
        control_thread_release();
}

int backend_open(struct urds_endpoint **opened, const struct backend_ops *ops,
                 const struct urds_attr *attr)
{
    int result = ops->uses_control_thread ? control_thread_hold() : 0;

    if (result)
        return result;

    struct urds_endpoint *endpoint = calloc(1, ops->endpoint_size);

    if (!endpoint) {
        free_endpoint(NULL, ops);
        return explain(-ENOMEM, "no memory for an endpoint");
    }
    endpoint->ops = ops;
    endpoint->attr = *attr;
    endpoint->fast_path = FAST_PATH_OFF;
    result = start(endpoint);
    if (result) {
        free_endpoint(endpoint, ops);
        return result;
    }
    *opened = endpoint;
    return 0;
}

void backend_destroy(struct urds_endpoint *endpoint)
{
    assert(!endpoint->inherited);
    remove_from_process(endpoint);
    endpoint->ops->destroy(endpoint);
    publisher_close(endpoint->publisher);
    loop_close(&endpoint->loop);
    free_endpoint(endpoint, endpoint->ops);
}

void backend_publish(struct urds_endpoint *endpoint, uint32_t tos, uint32_t max_links)
{
    const struct urds_attr *attr = &endpoint->attr;

    assert(attr->local.port && !endpoint->publisher);
    endpoint->publisher = publisher_open(&(struct published_endpoint){
        .local = attr->local,
        .transport = attr->transport,
        .tos = tos,
        .send_buffer = attr->send_buffer,
        .receive_buffer = attr->receive_buffer,
        .max_peers = max_links,
    });
}
