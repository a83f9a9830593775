/* Failures, sorted by reason and put into words. */
#include <errno.h>
#include <stdarg.h>
#include <stdio.h>
#include <string.h>
#include <sys/resource.h>

#include "rds/transport/verbs/internal.h"

/* Reasons for a rejection, as the InfiniBand connection manager numbers them. */
#define REJECT_TIMEOUT 4
#define REJECT_NO_SERVICE 8
#define REJECT_STALE 10

int verbs_fault(struct fault *fault, int code, enum urds_reason reason, const char *format, ...)
{
    va_list arguments;

    fault->reason = reason;
    va_start(arguments, format);
    vsnprintf(fault->text, sizeof fault->text, format, arguments);
    va_end(arguments);
    return code;
}

const char *verbs_memlock_limit(char text[32])
{
    struct rlimit limit;

    if (getrlimit(RLIMIT_MEMLOCK, &limit) != 0 || limit.rlim_cur == RLIM_INFINITY)
        snprintf(text, 32, "unlimited");
    else
        snprintf(text, 32, "%llu bytes", (unsigned long long)limit.rlim_cur);
    return text;
}

/* The kernel gives ENOMEM for a limit that is too low, and EPERM for a limit of 0. Each device
 * counts the arena again. The adapter's own queues are locked too, by an amount it does not tell.
 */
int verbs_memory_fault(struct fault *fault, const struct device *device, const char *what,
                       int error)
{
    const char *name = verbs_device_name(device->context);
    size_t needed = 0;
    char limit[32];

    if (error != ENOMEM && error != EPERM)
        return verbs_fault(fault, error == EMFILE ? -EMFILE : -EIO, URDS_REASON_RESOURCES,
                           "cannot set up %s on %s: %s", what, name, strerror(error));
    for (const struct device *each = device->verbs->devices; each; each = each->next)
        needed += each->memory_size + each->arena_size;
    return verbs_fault(
        fault, -ENOMEM, URDS_REASON_RESOURCES,
        "an endpoint needs %zu bytes of locked memory and the limit is %s: raise "
        "`ulimit -l` (memlock in limits.conf, or LimitMEMLOCK); no room for %s on %s",
        needed, verbs_memlock_limit(limit), what, name);
}

static bool blames_the_path(enum urds_reason reason)
{
    return reason == URDS_REASON_NO_ROUTE || reason == URDS_REASON_NO_ANSWER ||
           reason == URDS_REASON_TRANSFER;
}

void verbs_fail(struct verbs_link *link, enum urds_reason reason, const char *format, ...)
{
    struct fault port;
    char text[sizeof port.text];
    va_list arguments;

    if (link->failed || link->closing)
        return;
    link->failed = true;
    link->batch_left = 0;
    va_start(arguments, format);
    vsnprintf(text, sizeof text, format, arguments);
    va_end(arguments);
    /* The symptom can arrive before the port's own event does. */
    if (blames_the_path(reason) && verbs_check_port(link->id, &port) < 0)
        link_failed(&link->base, port.reason, "%s; %s", port.text, text);
    else
        link_failed(&link->base, reason, "%s", text);
}

static const char *completion_advice(enum ibv_wc_status status)
{
    switch (status) {
    case IBV_WC_RETRY_EXC_ERR:
        return ": if the peer is up, check the MTU along the path, PFC, both GIDs and firewalls on "
               "UDP 4791";
    case IBV_WC_LOC_LEN_ERR:
        return ": the peer sent more than a frame can hold";
    case IBV_WC_REM_INV_REQ_ERR:
        return ": check that both ends use the same MTU";
    case IBV_WC_REM_ACCESS_ERR:
        return ": the key is dead, or does not grant that access or range";
    case IBV_WC_WR_FLUSH_ERR:
        return ": the queue pair had stopped";
    default:
        return "";
    }
}

void verbs_completion_fault(struct fault *fault, const char *what, const struct ibv_wc *completion)
{
    char vendor[32] = "";

    if (completion->vendor_err)
        snprintf(vendor, sizeof vendor, ", vendor code %#x", completion->vendor_err);
    verbs_fault(fault, -EIO, URDS_REASON_TRANSFER, "a %s ended with status %d (%s%s)%s", what,
                completion->status, ibv_wc_status_str(completion->status), vendor,
                completion_advice(completion->status));
}

void verbs_fail_completion(struct verbs_link *link, const struct ibv_wc *completion)
{
    struct fault fault;

    verbs_completion_fault(&fault, completion->wr_id & WR_SEND ? "send" : "receive", completion);
    verbs_fail(link, fault.reason, "%s", fault.text);
}

static const char *judge_rejection(bool dialling, int status, enum urds_reason *reason)
{
    if (!dialling) {
        *reason = URDS_REASON_DISCONNECTED;
        return "the peer gave up the connection";
    }
    switch (status) {
    case REJECT_NO_SERVICE:
        *reason = URDS_REASON_NO_LISTENER;
        return "the host answered over RDMA, but nothing listens on the port";
    case REJECT_TIMEOUT:
        *reason = URDS_REASON_NO_ANSWER;
        return "the peer's connection manager timed out";
    case REJECT_STALE:
        *reason = URDS_REASON_DISCONNECTED;
        return "the peer still held an earlier connection";
    default:
        *reason = URDS_REASON_REJECTED;
        return "the peer's connection manager refused";
    }
}

static const char *judge_event(enum rdma_cm_event_type type, int status, enum urds_reason *reason)
{
    switch (type) {
    case RDMA_CM_EVENT_ADDR_ERROR:
        *reason = URDS_REASON_NO_ROUTE;
        return status == -ETIMEDOUT ? "no route leads to the address, or no host answered for it"
                                    : "the address cannot be reached from this port";
    case RDMA_CM_EVENT_ROUTE_ERROR:
        *reason = URDS_REASON_NO_ROUTE;
        return "the fabric has no path to the address";
    case RDMA_CM_EVENT_UNREACHABLE:
        *reason = URDS_REASON_NO_ANSWER;
        return "the peer's connection manager did not answer";
    case RDMA_CM_EVENT_DISCONNECTED:
        *reason = URDS_REASON_DISCONNECTED;
        return "the peer disconnected";
    case RDMA_CM_EVENT_ADDR_CHANGE:
        *reason = URDS_REASON_PORT_DOWN;
        return "the local address moved to other hardware";
    default:
        *reason = URDS_REASON_TRANSFER;
        return "the connection failed";
    }
}

void verbs_cm_fault(struct fault *fault, bool dialling, enum rdma_cm_event_type type, int status)
{
    enum urds_reason reason;
    const char *words = type == RDMA_CM_EVENT_REJECTED ? judge_rejection(dialling, status, &reason)
                                                       : judge_event(type, status, &reason);

    verbs_fault(fault, -EIO, reason, "%s (%s, status %d%s%s)", words, rdma_event_str(type), status,
                status < 0 ? ": " : "", status < 0 ? strerror(-status) : "");
}

void verbs_fail_cm_event(struct verbs_link *link, enum rdma_cm_event_type type, int status)
{
    struct fault fault;

    verbs_cm_fault(&fault, link->phase == PHASE_DIALLING, type, status);
    verbs_fail(link, fault.reason, "%s", fault.text);
}

/* The next tick releases the device, which cannot be done from the fast path. */
void verbs_fail_device(struct device *device, const char *call, int error)
{
    struct verbs_link *link;

    if (device->lost)
        return;
    device->lost = true;
    cds_list_for_each_entry(link, &device->verbs->links, node)
        if (link->device == device)
            verbs_fail(link, URDS_REASON_DEVICE_GONE, "%s on %s failed: %s", call,
                       verbs_device_name(device->context), strerror(error));
}
