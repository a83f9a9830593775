/* Why a run failed. Each reason is a sentence for people and a code for the program, which never
 * looks inside the sentence. A verdict has no pointers, and one that is all zeros is a pass. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

#define VERDICT_MAX_REASONS 16
#define VERDICT_REASON_TEXT 1024

/* Add a code when some logic has to tell a kind of reason from the others. */
enum reason_code {
    REASON_OTHER,
    REASON_PORT_HEALTH,     /* a port degraded or counted errors, which does not stop the traffic */
    REASON_LOCAL_BREAK,     /* a link broke, and this host's own device or transport said why */
    REASON_ENDED_EARLY,     /* the run was stopped before its planned length */
    REASON_VERSION_DIFFERS, /* these three: why two ranks of a cluster cannot join up */
    REASON_HOSTS_DIFFER,
    REASON_OPTIONS_DIFFER,
    REASON_BANDWIDTH, /* --min-bandwidth was missed */
    REASON_CODES
};

struct verdict {
    uint32_t count;
    uint32_t omitted; /* reasons that came when the list was full */
    enum reason_code codes[VERDICT_MAX_REASONS];
    char reasons[VERDICT_MAX_REASONS][VERDICT_REASON_TEXT];
};

/* Adds a reason, made safe by text_safe, unless the list already has the same sentence. */
void verdict_fail_as(struct verdict *verdict, enum reason_code code, const char *format, ...)
    __attribute__((format(printf, 3, 4)));
/* The same with the code REASON_OTHER. */
void verdict_fail(struct verdict *verdict, const char *format, ...)
    __attribute__((format(printf, 2, 3)));
void verdict_merge(struct verdict *into, const struct verdict *from);
/* How many of the listed reasons have this code. */
uint32_t verdict_count_of(const struct verdict *verdict, enum reason_code code);
/* Prints each reason on stderr, after the program's name. */
void verdict_warn(const struct verdict *verdict);

/* The fixed word that stands for a code in a message. An unknown word gives REASON_OTHER. */
const char *reason_code_name(enum reason_code code);
enum reason_code reason_code_parse(const char *name);

static inline bool verdict_passed(const struct verdict *verdict)
{
    return verdict->count == 0;
}

/* Makes the verdict a pass, without the cost of zeroing all its text. */
static inline void verdict_clear(struct verdict *verdict)
{
    verdict->count = verdict->omitted = 0;
}
