/* The four counts that describe traffic. */
#pragma once

#include <stdbool.h>

enum flow_count {
    FLOW_SENT,
    FLOW_SENT_BYTES,
    FLOW_RECEIVED,
    FLOW_RECEIVED_BYTES,
    FLOWS
};

static inline bool flow_is_bytes(enum flow_count flow)
{
    return flow == FLOW_SENT_BYTES || flow == FLOW_RECEIVED_BYTES;
}
