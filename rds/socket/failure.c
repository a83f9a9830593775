/* On shm and tcp, the reasons have these causes. The transports find some of them themselves.
 *
 *   URDS_REASON_    Comes from
 *   NO_ROUTE        an unreachable or forbidden address; on shm, another host's
 *   NO_LISTENER     a refused connection
 *   NO_ANSWER       a dial that timed out, or a full backlog
 *   REJECTED        a port that belongs to another kind of program
 *   DISCONNECTED    the end of the stream, or a reset
 *   SILENT          TCP giving up its retransmissions
 *   PORT_DOWN       the loss of the source address or its interface
 *   RESOURCES       a lack of descriptors, memory or ports
 *   PROTOCOL        an impossible length or index, or memory that is not sealed */
#include "rds/socket/failure.h"

#include <errno.h>
#include <stdbool.h>
#include <stdio.h>
#include <string.h>

static enum urds_reason reason_for(int error)
{
    switch (error) {
    case ECONNREFUSED:
        return URDS_REASON_NO_LISTENER;
    case ENETUNREACH:
    case EHOSTUNREACH:
    case EHOSTDOWN:
    case EAFNOSUPPORT:
    case EACCES: /* a prohibit route */
    case EPERM:  /* a firewall rule */
    case EINVAL: /* a blackhole route, or a source that cannot reach the destination */
        return URDS_REASON_NO_ROUTE;
    case ETIMEDOUT:
    case EAGAIN: /* the listener's backlog is full */
        return URDS_REASON_NO_ANSWER;
    case ENETDOWN:
    case ENODEV:
    case EADDRNOTAVAIL:
        return URDS_REASON_PORT_DOWN;
    case EMFILE:
    case ENFILE:
    case ENOMEM:
    case ENOBUFS:
    case ENOSPC:
    case EFBIG:
    case EADDRINUSE:
    case ETOOMANYREFS:
        return URDS_REASON_RESOURCES;
    case ECONNRESET:
    case ECONNABORTED:
    case EPIPE:
        return URDS_REASON_DISCONNECTED;
    case EPROTO:
        return URDS_REASON_PROTOCOL;
    default:
        return URDS_REASON_TRANSFER;
    }
}

struct cause socket_failure(const char *action, int error)
{
    struct cause cause = {.reason = reason_for(error)};
    bool out_of_descriptors = error == EMFILE || error == ETOOMANYREFS;

    snprintf(cause.detail, sizeof(cause.detail), "%s: %s%s", action, strerror(error),
             out_of_descriptors ? " (see `ulimit -n`)" : "");
    return cause;
}
