/* The public calls for remote memory and notices. */
#include <limits.h>

#include "rds/api/checks.h"
#include "rds/base/sized.h"

#define REGION_FLAGS (URDS_REGION_READ | URDS_REGION_WRITE | URDS_REGION_ONCE | URDS_REGION_RELAXED)
#define REQUEST_FLAGS (URDS_MORE | URDS_NOTIFY | URDS_FENCE | URDS_SILENT)

static int check_new_region(const void *memory, size_t length, unsigned flags)
{
    if (flags & ~REGION_FLAGS || (flags & ~URDS_REGION_RELAXED) == URDS_REGION_ONCE)
        return explain(-EINVAL,
                       "a region's flags are %#x; give URDS_REGION_READ, URDS_REGION_WRITE, "
                       "both or neither, and URDS_REGION_ONCE only with one of them",
                       flags);
    if (!memory)
        return refuse_null("urds_region_register", "the memory's address");
    if (!length || length > URDS_MAX_TRANSFER)
        return explain(-EINVAL, "a region must have 1 to %u bytes, not %zu", URDS_MAX_TRANSFER,
                       length);
    return 0;
}

int urds_region_register(struct urds_endpoint *endpoint, void *memory, size_t length,
                         unsigned flags, struct urds_region **region)
{
    int result = check_endpoint(endpoint, __func__) ?: check_new_region(memory, length, flags);

    if (result)
        return result;
    if (!region)
        return refuse_null(__func__, "a place for the region");
    return endpoint->ops->region_register(endpoint, memory, length, flags, region);
}

static int check_region(const struct urds_endpoint *endpoint, const struct urds_region *region,
                        const char *call)
{
    return check_endpoint(endpoint, call) ?: (region ? 0 : refuse_null(call, "a region"));
}

int urds_region_release(struct urds_endpoint *endpoint, struct urds_region *region)
{
    return check_region(endpoint, region, __func__)
               ?: endpoint->ops->region_release(endpoint, region);
}

uint64_t urds_region_cookie(struct urds_endpoint *endpoint, const struct urds_region *region)
{
    if (check_region(endpoint, region, __func__))
        return 0;
    return endpoint->ops->region_cookie(endpoint, region);
}

static bool has_bytes(const struct urds_request *request)
{
    for (uint32_t i = 0; i < request->buffer_count; i++)
        if (request->buffers[i].length)
            return true;
    return false;
}

static int check_request(const struct urds_request *request)
{
    if (request->flags & ~REQUEST_FLAGS)
        return explain(-EINVAL, "a request has the unknown flags %#x",
                       request->flags & ~REQUEST_FLAGS);
    if (request->transfer > URDS_TRANSFER_WRITE)
        return explain(-EINVAL, "a request has the unknown kind of transfer %u", request->transfer);
    if (request->flags & URDS_SILENT && (!request->transfer || request->length || request->offer))
        return explain(-EINVAL, "URDS_SILENT needs a transfer, and allows no message or offer");
    if (!request->transfer)
        return 0;
    if (!request->buffers || !request->buffer_count || request->buffer_count > URDS_MAX_BUFFERS)
        return explain(-EINVAL, "a transfer needs 1 to %u buffers, not %u", URDS_MAX_BUFFERS,
                       request->buffers ? request->buffer_count : 0);
    return has_bytes(request) ? 0 : explain(-EINVAL, "a transfer needs at least one byte");
}

int urds_send_request(struct urds_endpoint *endpoint, const struct urds_request *request)
{
    struct urds_request whole;
    int result = check_endpoint(endpoint, __func__)
                     ?: sized_read(&whole, sizeof(whole), request, "urds_request");

    if (result)
        return result;
    return check_request(&whole) ?: check_message(endpoint, whole.data, whole.length, __func__)
               ?: endpoint->ops->send_request(endpoint, &whole);
}

uint64_t urds_recv_cookie(struct urds_endpoint *endpoint)
{
    if (unlikely(!endpoint)) {
        refuse_null(__func__, "an endpoint");
        return 0;
    }
    return endpoint->ops->recv_cookie(endpoint);
}

int urds_next_notices(struct urds_endpoint *endpoint, struct urds_notice *notices, unsigned count)
{
    int result = check_endpoint(endpoint, __func__);

    if (result)
        return result;
    if (!notices && count)
        return refuse_null(__func__, "an array for the notices");
    return endpoint->ops->next_notices(endpoint, notices, min_u32(count, INT_MAX));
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
