/* Regions, requests and notices on a native endpoint. */
#include "rds/backend/native/endpoint.h"
#include "rds/engine/receive.h"
#include "rds/engine/request.h"

int native_region_register(struct urds_endpoint *endpoint, void *memory, size_t length,
                           unsigned flags, struct urds_region **region)
{
    struct native_endpoint *native = native_enter(endpoint);
    int result = region_create(&native->engine, memory, length, flags, region);

    native_leave(native);
    return result;
}

int native_region_release(struct urds_endpoint *endpoint, struct urds_region *region)
{
    struct native_endpoint *native = native_enter(endpoint);
    int result = 0;

    if (region->engine != &native->engine)
        result = backend_refuse_foreign_region();
    else if (region->users)
        result = backend_refuse_busy_region(region->users);
    else
        region_destroy(region);
    native_leave(native);
    return result;
}

uint64_t native_region_cookie(struct urds_endpoint *endpoint, const struct urds_region *region)
{
    struct native_endpoint *native = native_enter(endpoint);
    uint64_t cookie = region->engine == &native->engine ? region_cookie(region) : 0;

    native_leave(native);
    return cookie;
}

int native_send_request(struct urds_endpoint *endpoint, const struct urds_request *request)
{
    struct native_endpoint *native = native_enter(endpoint);
    int result = request_submit(&native->engine, request);

    native_leave(native);
    return result;
}

int native_next_notices(struct urds_endpoint *endpoint, struct urds_notice *notices, unsigned count)
{
    struct native_endpoint *native = native_enter(endpoint);
    struct engine *engine = &native->engine;

    if (cds_list_empty(&engine->notices) && engine->open_requests)
        receive_drain(engine, 1);

    int result = cds_list_empty(&engine->notices)
                     ? -EAGAIN
                     : (int)requests_read_notices(engine, notices, count);

    native_leave(native);
    return result;
}
