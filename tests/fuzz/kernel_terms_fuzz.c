/* Connect data from a kernel that is accepted means the same once it is echoed. */
#include <stdlib.h>
#include <string.h>

#include "rds/gateway/wire.h"
#include "tests/fuzz/fuzz.h"

void fuzz_seeds(void (*emit)(const void *, size_t))
{
    struct gw_terms terms = {.major = GW_VERSION_MAJOR, .minor = GW_VERSION_MINOR};
    uint8_t bytes[GW_TERMS_MAX];

    emit(bytes, gw_terms_encode(&terms, bytes));
    terms.sender.s6_addr16[5] = UINT16_MAX;
    emit(bytes, gw_terms_encode(&terms, bytes));
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    struct gw_terms terms, echoed;
    uint8_t bytes[GW_TERMS_MAX];

    for (int is_ipv4 = 0; is_ipv4 < 2; is_ipv4++) {
        if (!gw_terms_decode(&terms, data, size, is_ipv4) ||
            IN6_IS_ADDR_V4MAPPED(&terms.sender) != is_ipv4)
            continue;
        if (!gw_terms_decode(&echoed, bytes, gw_terms_encode(&terms, bytes), is_ipv4) ||
            !IN6_ARE_ADDR_EQUAL(&terms.sender, &echoed.sender) ||
            !IN6_ARE_ADDR_EQUAL(&terms.receiver, &echoed.receiver) || terms.tos != echoed.tos)
            abort();
    }
    return 0;
}
