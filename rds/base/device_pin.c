#include "rds/base/device_pin.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>

#include "rds/base/error.h"

int device_pin_parse(struct device_pin *pin, const char *text)
{
    size_t length = strcspn(text, ":");
    bool valid = length > 0 && length < sizeof pin->name;

    if (valid && text[length]) {
        char *end;
        unsigned long port = strtoul(text + length + 1, &end, 10);
        valid = *end == '\0' && port >= 1 && port <= UINT8_MAX;
        pin->port = (uint8_t)port;
    }
    if (!valid)
        return explain(-EINVAL,
                       "'%.80s' is not a device: write DEV or DEV:PORT, such as mlx5_0:1, with "
                       "ports counted from 1",
                       text);
    memcpy(pin->name, text, length);
    return 0;
}

bool device_pin_allows(const struct device_pin *pin, const char *device, uint8_t port)
{
    return !pin->name[0] || (!strcmp(pin->name, device) && (!pin->port || pin->port == port));
}
