/* Tells the engine that links have failed. */
#include <errno.h>
#include <string.h>

#include "rds/transport/verbs/internal.h"

void verbs_fail(struct verbs_link *link, const struct cause *cause)
{
    struct cause refined = *cause;

    if (link->failed || link->closed)
        return;
    link->failed = true;
    link->batch_left = 0; /* so that the fast path notices, with no test of its own */
    cm_refine_cause(&link->cm, &refined);
    link_failed(&link->base, refined.reason, "%s", refined.detail);
}

void verbs_fail_call(struct verbs_link *link, const char *call, int error)
{
    struct cause cause;

    explain_cause(&cause, -error, URDS_REASON_TRANSFER, "%s failed: %s", call, strerror(error));
    verbs_fail(link, &cause);
}

void verbs_fail_completion(struct verbs_link *link, const struct ibv_wc *completion)
{
    struct cause cause;

    explain_completion(&cause, completion->wr_id & WR_SEND ? "send" : "receive", completion,
                       link->cm.is_infiniband);
    verbs_fail(link, &cause);
}

void verbs_fail_device(struct device *device, const char *call, int error)
{
    struct verbs_link *link;
    struct cause cause;

    if (device->lost)
        return;
    device->lost = true;
    explain_cause(&cause, -error, URDS_REASON_DEVICE_GONE, "%s on %s failed: %s", call,
                  adapter_name(&device->adapter), strerror(error));
    cds_list_for_each_entry(link, &device->verbs->links, node)
        if (link->device == device)
            verbs_fail(link, &cause);
}
