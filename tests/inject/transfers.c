/* Spoils one READ or WRITE on its way down to the library. */
#include <urds.h>

#include "tests/inject/inject.h"

int __real_urds_send_request(struct urds_endpoint *endpoint, const struct urds_request *request);

int __wrap_urds_send_request(struct urds_endpoint *endpoint, const struct urds_request *request)
{
    static struct urds_buffer buffers[URDS_MAX_BUFFERS];
    static uint64_t transfers;
    struct urds_request changed = *request;
    if (request->transfer && transfers + 1 == setting_number("FAULT_AT")) {
        changed.buffers =
            memcpy(buffers, request->buffers, request->buffer_count * sizeof(*buffers));
        if (setting_is("TRANSFER", "short"))
            buffers[request->buffer_count - 1].length -= 8;
        if (setting_is("TRANSFER", "key"))
            changed.cookie ^= UINT32_MAX;
    }
    int result = __real_urds_send_request(endpoint, &changed);
    transfers += request->transfer && result == 0;
    return result;
}
