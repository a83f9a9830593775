/* Connect data from a kernel that is accepted means the same once it is echoed. */
#include <stdlib.h>
#include <string.h>

#include "rds/gateway/wire.h"
#include "tests/fuzz/fuzz.h"

void fuzz_seeds(void (*emit)(const void *, size_t))
{
    struct gw_private_data private_data = {.major = GW_VERSION_MAJOR, .minor = GW_VERSION_MINOR};
    uint8_t bytes[GW_PRIVATE_DATA_MAX];

    emit(bytes, gw_private_data_encode(&private_data, bytes));
    private_data.sender.s6_addr16[5] = UINT16_MAX;
    emit(bytes, gw_private_data_encode(&private_data, bytes));
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    struct gw_private_data private_data, echoed;
    uint8_t bytes[GW_PRIVATE_DATA_MAX];

    for (int is_ipv4 = 0; is_ipv4 < 2; is_ipv4++) {
        if (!gw_private_data_decode(&private_data, data, size, is_ipv4) ||
            IN6_IS_ADDR_V4MAPPED(&private_data.sender) != is_ipv4)
            continue;
        if (!gw_private_data_decode(&echoed, bytes, gw_private_data_encode(&private_data, bytes),
                                    is_ipv4) ||
            !IN6_ARE_ADDR_EQUAL(&private_data.sender, &echoed.sender) ||
            !IN6_ARE_ADDR_EQUAL(&private_data.receiver, &echoed.receiver) ||
            private_data.tos != echoed.tos)
            abort();
    }
    return 0;
}
