/* Why a link failed, as it will appear in an event. */
#pragma once

#include <urds.h>

/* Code may depend on the reason. The detail is only for people to read. */
struct cause {
    enum urds_reason reason;
    char detail[sizeof(((struct urds_event *)0)->detail)];
};
