/* Any reply to a request for ports is refused, or gives names that are safe to print. */
#include <ctype.h>
#include <stdlib.h>
#include <string.h>

#include "common/measure/port_list.h"
#include "tests/fuzz/fuzz.h"

void fuzz_seeds(void (*emit)(const void *, size_t))
{
    static unsigned char reply[PORT_LIST_MAX_BYTES];
    port_list_write(reply, &in6addr_loopback);
    memcpy(reply + PORT_LIST_HEADER_BYTES + sizeof(struct in6_addr), "mlx5_0:1",
           sizeof("mlx5_0:1"));
    emit(reply, PORT_LIST_HEADER_BYTES + 2 * PORT_LIST_ENTRY_BYTES);
    emit(PORT_LIST_REQUEST, PORT_LIST_HEADER_BYTES);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    static struct listed_port ports[PORT_LIST_MAX];
    int count = port_list_read(ports, data, size);
    if (count >= 0 && port_list_is_request(data, size))
        abort();
    for (int i = 0; i < count; i++)
        for (const char *next = ports[i].name; *next; next++)
            if (iscntrl((unsigned char)*next))
                abort();
    return 0;
}
