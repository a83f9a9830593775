/* Why a run failed, a sentence per reason. It has no pointers, and all zeros is a pass. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

#define VERDICT_MAX_REASONS 16
#define VERDICT_REASON_TEXT 1024

struct verdict {
    uint32_t count;
    uint32_t omitted; /* reasons that came when the list was full */
    char reasons[VERDICT_MAX_REASONS][VERDICT_REASON_TEXT];
};

/* Adds a reason, made safe by text_safe, unless the list has that very sentence. */
void verdict_fail(struct verdict *verdict, const char *format, ...)
    __attribute__((format(printf, 2, 3)));
void verdict_merge(struct verdict *into, const struct verdict *from);
/* Prints each reason on stderr, after the program's name. */
void verdict_warn(const struct verdict *verdict);

static inline bool verdict_passed(const struct verdict *verdict)
{
    return verdict->count == 0;
}
