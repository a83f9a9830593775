/* On verbs, the reasons for a failed link have these causes.
 *
 *   URDS_REASON_    Comes from
 *   NO_ROUTE        ADDR_ERROR or ROUTE_ERROR
 *   NO_LISTENER     REJECTED with status 8
 *   REJECTED        any other REJECTED
 *   NO_ANSWER       UNREACHABLE, or a dial that timed out
 *   DISCONNECTED    DISCONNECTED
 *   TRANSFER        a failed completion, or a queue pair's error event
 *   PORT_DOWN       a port error, a lost or moved GID, or ADDR_CHANGE
 *   DEVICE_GONE     DEVICE_REMOVAL, or a fatal event
 *   RESOURCES       a lack of queue pairs, locked memory or descriptors */
#include "rds/rdma/errors.h"

#include <errno.h>
#include <inttypes.h>
#include <stdarg.h>
#include <stdio.h>
#include <string.h>

#include "rds/rdma/locked_memory.h"

int explain_cause(struct cause *cause, int code, enum urds_reason reason, const char *format, ...)
{
    va_list arguments;

    cause->reason = reason;
    va_start(arguments, format);
    vsnprintf(cause->detail, sizeof cause->detail, format, arguments);
    va_end(arguments);
    return code;
}

/* The kernel gives ENOMEM if the limit on locked memory is too low, and EPERM if it is 0. The
 * remedy comes early in the sentence, because a rejection carries only its first 115 bytes. */
int explain_allocation(struct cause *cause, const char *device, const char *what,
                       size_t unlocked_bytes, int error)
{
    struct locked_memory locked = locked_memory_read();

    if ((error != ENOMEM && error != EPERM) || locked.limit == LOCKED_UNLIMITED)
        return explain_cause(cause, error == EMFILE || error == ENOMEM ? -error : -EIO,
                             URDS_REASON_RESOURCES, "cannot set up %s on %s: %s", what, device,
                             strerror(error));
    /* A provider does not say how large a queue would have been, only that it did not fit. */
    uint64_t needed = locked.used + unlocked_bytes;
    return explain_cause(cause, -ENOMEM, URDS_REASON_RESOURCES,
                         "the process needs %s%" PRIu64 " bytes of locked memory and the limit is "
                         "%" PRIu64 " bytes: raise `ulimit -l` (memlock in limits.conf, or "
                         "LimitMEMLOCK); no room for %s on %s",
                         needed > locked.limit ? "" : "over ", max_u64(needed, locked.limit),
                         locked.limit, what, device);
}

static const char *completion_advice(enum ibv_wc_status status, bool is_infiniband)
{
    switch (status) {
    case IBV_WC_RETRY_EXC_ERR:
        return is_infiniband ? ": if the peer is up, check the links and routes between the two "
                               "ports, and that both are in the partition"
                             : ": if the peer is up, check the MTU along the path, PFC, both GIDs "
                               "and firewalls on UDP 4791";
    case IBV_WC_LOC_LEN_ERR:
        return ": the peer sent more than a receive buffer holds";
    case IBV_WC_REM_INV_REQ_ERR:
        return ": check that both ends use the same MTU";
    case IBV_WC_REM_ACCESS_ERR:
        return ": the peer has released the key, or the key does not grant that access or range";
    case IBV_WC_WR_FLUSH_ERR:
        return ": the queue pair was in the error state";
    default:
        return "";
    }
}

void explain_completion(struct cause *cause, const char *what, const struct ibv_wc *completion,
                        bool is_infiniband)
{
    char vendor[32] = "";

    if (completion->vendor_err)
        snprintf(vendor, sizeof vendor, ", vendor code %#x", completion->vendor_err);
    explain_cause(cause, -EIO, URDS_REASON_TRANSFER, "a %s ended with status %d (%s%s)%s", what,
                  completion->status, ibv_wc_status_str(completion->status), vendor,
                  completion_advice(completion->status, is_infiniband));
}

struct meaning {
    enum urds_reason reason;
    const char *words;
};

static struct meaning meaning_of_rejection(int status, bool dialling)
{
    if (!dialling)
        return (struct meaning){URDS_REASON_DISCONNECTED, "the peer gave up the connection"};
    switch (status) {
    case REJECT_NO_SERVICE:
        return (struct meaning){URDS_REASON_NO_LISTENER,
                                "the host answered over RDMA, but nothing listens on the port"};
    case REJECT_TIMEOUT:
        return (struct meaning){URDS_REASON_NO_ANSWER, "the peer's connection manager timed out"};
    case REJECT_STALE:
        return (struct meaning){URDS_REASON_DISCONNECTED,
                                "the peer still held an earlier connection"};
    default:
        return (struct meaning){URDS_REASON_REJECTED,
                                "the peer's connection manager rejected the request"};
    }
}

static struct meaning meaning_of_event(enum rdma_cm_event_type type, int status)
{
    switch (type) {
    case RDMA_CM_EVENT_ADDR_ERROR:
        return (struct meaning){URDS_REASON_NO_ROUTE,
                                status == -ETIMEDOUT
                                    ? "no route leads to the address, or no host answered for it"
                                    : "the address cannot be reached from this port"};
    case RDMA_CM_EVENT_ROUTE_ERROR:
        /* Only InfiniBand asks anybody for a path, so only there can the question time out. */
        return (struct meaning){URDS_REASON_NO_ROUTE,
                                status == -ETIMEDOUT
                                    ? "the subnet manager did not answer a path query: check with "
                                      "`sminfo` that one is running and is not overloaded"
                                    : "the fabric has no path to the address"};
    case RDMA_CM_EVENT_UNREACHABLE:
        return (struct meaning){URDS_REASON_NO_ANSWER,
                                "the peer's connection manager did not answer"};
    case RDMA_CM_EVENT_DISCONNECTED:
        return (struct meaning){URDS_REASON_DISCONNECTED, "the peer disconnected"};
    case RDMA_CM_EVENT_ADDR_CHANGE:
        return (struct meaning){URDS_REASON_PORT_DOWN, "the local address moved to other hardware"};
    case RDMA_CM_EVENT_DEVICE_REMOVAL:
        return (struct meaning){URDS_REASON_DEVICE_GONE, "the device was removed"};
    default:
        return (struct meaning){URDS_REASON_TRANSFER, "the connection failed"};
    }
}

void explain_cm_event(struct cause *cause, enum rdma_cm_event_type type, int status, bool dialling)
{
    struct meaning meaning = type == RDMA_CM_EVENT_REJECTED ? meaning_of_rejection(status, dialling)
                                                            : meaning_of_event(type, status);

    explain_cause(cause, -EIO, meaning.reason, "%s (%s, status %d%s%s)", meaning.words,
                  rdma_event_str(type), status, status < 0 ? ": " : "",
                  status < 0 ? strerror(-status) : "");
}
