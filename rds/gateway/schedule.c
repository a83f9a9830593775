/* Calls that only record that something must be done. The gateway's next turn then does it, so any
 * file may make these calls at any time. */
#include <stdarg.h>
#include <stdio.h>

#include "rds/gateway/gateway.h"

#define SHUTDOWN_TIMEOUT SECOND
#define DIAL_REQUEST_LIFETIME (60 * SECOND)

void gw_connection_schedule(struct gw_connection *connection)
{
    connection->deadline = connection->gateway->deadline = 0;
    list_add_once(&connection->active, &connection->gateway->active);
}

void gw_connection_request_dial(struct gw_connection *connection)
{
    connection->wanted_until = connection->gateway->now + DIAL_REQUEST_LIFETIME;
    connection->dial_at = 0;
    gw_connection_schedule(connection);
}

/* The kernel keeps the last congestion map that it received, even from an earlier gateway, so every
 * link starts with a new one. */
void gw_link_opened(struct gw_link *link)
{
    link->open = !link->failure.reason;
    link->connection->map_due = true;
    gw_connection_schedule(link->connection);
}

void gw_link_fail(struct gw_link *link, enum urds_reason reason, const char *format, ...)
{
    va_list arguments;

    if (link->failure.reason)
        return;
    link->open = false;
    link->failure.reason = reason;
    va_start(arguments, format);
    vsnprintf(link->failure.detail, sizeof(link->failure.detail), format, arguments);
    va_end(arguments);
    gw_connection_schedule(link->connection);
}

void gw_link_shut_down(struct gw_link *link, enum urds_reason reason, const char *detail)
{
    if (link->shutdown_deadline)
        return;
    link->shutdown_deadline = link->connection->gateway->now + SHUTDOWN_TIMEOUT;
    link->shutdown_cause.reason = reason;
    snprintf(link->shutdown_cause.detail, sizeof(link->shutdown_cause.detail), "%s", detail);
    link->connection->ack_due = true;
    gw_connection_schedule(link->connection);
}

void gw_link_finish_shutdown(struct gw_link *link)
{
    gw_link_fail(link, link->shutdown_cause.reason, "%s", link->shutdown_cause.detail);
}

void gw_client_schedule(struct gw_client *client)
{
    list_add_once(&client->busy, &client->gateway->busy);
    client->gateway->deadline = 0;
}

void gw_client_wake_later(struct gw_client *client, enum relay_wake pending_wakes)
{
    client->pending_wakes |= pending_wakes;
    list_add_once(&client->to_wake, &client->gateway->to_wake);
}
