/* The link from one of the gateway's addresses to itself, on which its clients reach each other.
 *
 * Each frame goes straight to the reader of the connection that sent it. So ordering, congestion
 * and unbound ports follow the same rules as with a kernel. */
#include "rds/gateway/gateway.h"

#define FRAMES_PER_TURN 256

static void loopback_dial(struct gw_connection *connection)
{
    struct gw_link *link = calloc(1, sizeof(*link));

    if (!link)
        return;
    gw_link_attach(connection, link);
    gw_link_opened(link);
}

/* Returns false if there is no frame to send. */
static bool pass_frame(struct gw_connection *connection)
{
    uint8_t header[HEADER_SIZE];
    struct gw_fragment fragment;

    if (!gw_next_frame(connection, header, &fragment))
        return false;
    if (!fragment.offset)
        gw_receive_stream(connection, header, HEADER_SIZE);
    if (fragment.length && connection->link->open)
        gw_receive_stream(connection, fragment.data, fragment.length);
    return true;
}

static uint64_t loopback_progress(struct gw_link *link)
{
    struct gw_connection *connection = link->connection;

    for (int i = 0; i < FRAMES_PER_TURN; i++) {
        if (!gw_can_receive(connection))
            return connection->gateway->now + GW_STALL_RETRY;
        gw_stream_acknowledged(connection, connection->stream_position);
        if (pass_frame(connection))
            continue;
        if (link->shutdown_deadline)
            gw_link_finish_shutdown(link);
        return NEVER;
    }
    return 0;
}

/* The path names no device, since the messages cross none. */
static void loopback_describe(const struct gw_link *link, struct urds_path *path)
{
    *path = (struct urds_path){.transport = gw_loopback.id, .tos = link->connection->route.tos};
}

static void loopback_close(struct gw_link *link)
{
    free(link);
}

const struct gw_transport gw_loopback = {
    .id = URDS_TRANSPORT_SHM,
    .is_stream = true,
    .dial = loopback_dial,
    .progress = loopback_progress,
    .describe = loopback_describe,
    .close = loopback_close,
};
