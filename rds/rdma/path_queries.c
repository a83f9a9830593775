/* On InfiniBand, resolving a route sends a query to the subnet manager, which the whole fabric and
 * its production traffic depend on. A cluster run starts very many links at once. So a channel has
 * only a few queries outstanding, and the other dials wait their turn: the slower the subnet
 * manager answers, the less we ask. On RoCE a route is resolved locally, and nothing waits. */
#include <errno.h>

#include "rds/rdma/connection.h"

#define ROUTE_TIMEOUT_MS 2000
#define QUERIES_AT_ONCE 4U

static void report_failure(struct cm_connection *connection, int status)
{
    const struct cm_event event = {.id = connection->id,
                                   .connection = connection,
                                   .type = RDMA_CM_EVENT_ROUTE_ERROR,
                                   .status = status};

    connection->channel->handlers->cm_event(connection->channel, &event);
}

static void resolve_route(struct cm_connection *connection)
{
    if (rdma_resolve_route(connection->id, ROUTE_TIMEOUT_MS) != 0) {
        report_failure(connection, -errno);
    } else if (connection->is_infiniband) {
        connection->querying_path = true;
        connection->channel->path_queries++;
    }
}

static struct cm_connection *take_next(struct cm_channel *channel)
{
    return container_of(list_pop(&channel->awaiting_path_query), struct cm_connection,
                        awaiting_path_query);
}

void path_queries_start(struct cm_channel *channel)
{
    unsigned allowed = channel->path_query_timed_out ? 1 : QUERIES_AT_ONCE;

    while (channel->path_queries < allowed && !list_is_empty(&channel->awaiting_path_query))
        resolve_route(take_next(channel));
}

void path_query_request(struct cm_connection *connection)
{
    if (!connection->is_infiniband) {
        resolve_route(connection);
        return;
    }
    cds_list_add_tail(&connection->awaiting_path_query, &connection->channel->awaiting_path_query);
    path_queries_start(connection->channel);
}

/* After a timeout, the dials that were waiting fail with the same cause. Otherwise they would run
 * out of time in the queue, and their peers would be blamed for not answering. */
void path_query_ended(struct cm_channel *channel, int status)
{
    channel->path_queries--;
    channel->path_query_timed_out = status == -ETIMEDOUT;
    while (channel->path_query_timed_out && !list_is_empty(&channel->awaiting_path_query))
        report_failure(take_next(channel), status);
    path_queries_start(channel);
}
