/* The public calls for remote memory and notices. */
#include <limits.h>

#include "rds/backend/native/gate.h"
#include "rds/base/error.h"
#include "rds/base/sized.h"
#include "rds/engine/receive.h"
#include "rds/engine/request.h"

int urds_region_register(struct urds_endpoint *endpoint, void *memory, size_t length,
                         unsigned flags, struct urds_region **region)
{
    int result = region_check(memory, length, flags);

    if (result)
        return result;
    result = gate_enter(endpoint);
    if (!result)
        result = region_create(&endpoint->engine, memory, length, flags, region);
    else if (result == GATE_DIVERT)
        result = DIVERT(endpoint, region_register, memory, length, flags, region);
    gate_leave(endpoint);
    return result;
}

static int release(const struct engine *engine, struct urds_region *region)
{
    if (!region || region->engine != engine)
        return explain(-EINVAL, "the region is not this endpoint's");
    if (region->users)
        return explain(-EBUSY,
                       "the region holds %u buffers of transfers that have not ended; wait for "
                       "their notices",
                       region->users);
    region_destroy(region);
    return 0;
}

int urds_region_release(struct urds_endpoint *endpoint, struct urds_region *region)
{
    int result = gate_enter(endpoint);

    if (!result)
        result = release(&endpoint->engine, region);
    else if (result == GATE_DIVERT)
        result = DIVERT(endpoint, region_release, region);
    gate_leave(endpoint);
    return result;
}

uint64_t urds_region_cookie(struct urds_endpoint *endpoint, const struct urds_region *region)
{
    int result = gate_enter(endpoint);
    uint64_t cookie = result ? 0 : region_cookie(region);

    if (result == GATE_DIVERT)
        cookie = DIVERT(endpoint, region_cookie, region);
    gate_leave(endpoint);
    return cookie;
}

int urds_send_request(struct urds_endpoint *endpoint, const struct urds_request *request)
{
    struct urds_request given;
    int result = sized_read(&given, sizeof(given), request, "urds_request");

    if (result || (result = request_check(&given)) || (result = gate_enter(endpoint)) < 0)
        return result;
    result = result == GATE_DIVERT ? DIVERT(endpoint, request, &given)
                                   : request_submit(&endpoint->engine, &given);
    gate_leave(endpoint);
    return result;
}

/* Only the program's own calls change it, so this needs no gate. */
uint64_t urds_recv_cookie(struct urds_endpoint *endpoint)
{
    return endpoint->backend.ops ? DIVERT(endpoint, cookie) : endpoint->engine.received_cookie;
}

int urds_next_notices(struct urds_endpoint *endpoint, struct urds_notice *notices, unsigned count)
{
    struct engine *engine = &endpoint->engine;
    int result = gate_enter(endpoint);

    if (result)
        return result < 0 ? result
                          : DIVERT(endpoint, next_notices, notices, min_u32(count, INT_MAX));
    if (cds_list_empty(&engine->notices) && engine->open_requests)
        receive_drain(engine, 1);
    result = cds_list_empty(&engine->notices)
                 ? -EAGAIN
                 : (int)requests_read_notices(engine, notices, min_u32(count, INT_MAX));
    gate_leave(endpoint);
    return result;
}

const char *urds_status_text(enum urds_status status)
{
    static const char *const texts[] = {
        [URDS_STATUS_DONE] = "done",
        [URDS_STATUS_REFUSED] = "refused: the key is dead, or does not grant that access or range",
        [URDS_STATUS_CANCELLED] = "cancelled",
        [URDS_STATUS_DROPPED] = "given up: the peer was unreachable, closed or restarted",
        [URDS_STATUS_FAILED] = "failed: the device could not use the local buffers",
    };

    return (unsigned)status < COUNT_OF(texts) ? texts[status] : "unknown status";
}
