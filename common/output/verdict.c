#include "common/output/verdict.h"

#include <err.h>
#include <stdarg.h>
#include <stdio.h>
#include <string.h>

#include "common/base/text.h"

static const char *const code_names[REASON_CODES] = {
    [REASON_OTHER] = "other",
    [REASON_PORT_HEALTH] = "port_health",
    [REASON_LOCAL_BREAK] = "local_break",
    [REASON_ENDED_EARLY] = "ended_early",
    [REASON_VERSION_DIFFERS] = "version_differs",
    [REASON_HOSTS_DIFFER] = "hosts_differ",
    [REASON_OPTIONS_DIFFER] = "options_differ",
    [REASON_BANDWIDTH] = "bandwidth",
};

const char *reason_code_name(enum reason_code code)
{
    return code_names[code];
}

enum reason_code reason_code_parse(const char *name)
{
    for (enum reason_code code = 0; code < REASON_CODES; code++)
        if (strcmp(name, code_names[code]) == 0)
            return code;
    return REASON_OTHER;
}

static void add_reason(struct verdict *verdict, enum reason_code code, const char *text)
{
    char reason[VERDICT_REASON_TEXT] = "";
    text_safe(reason, sizeof(reason), text, sizeof(reason));
    for (uint32_t i = 0; i < verdict->count; i++)
        if (strcmp(verdict->reasons[i], reason) == 0)
            return;
    if (verdict->count == VERDICT_MAX_REASONS) {
        verdict->omitted++;
        return;
    }
    verdict->codes[verdict->count] = code;
    memcpy(verdict->reasons[verdict->count++], reason, sizeof(reason));
}

__attribute__((format(printf, 3, 0))) static void
add_formatted(struct verdict *verdict, enum reason_code code, const char *format, va_list arguments)
{
    char text[VERDICT_REASON_TEXT];
    vsnprintf(text, sizeof(text), format, arguments);
    add_reason(verdict, code, text);
}

void verdict_fail_as(struct verdict *verdict, enum reason_code code, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    add_formatted(verdict, code, format, arguments);
    va_end(arguments);
}

void verdict_fail(struct verdict *verdict, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    add_formatted(verdict, REASON_OTHER, format, arguments);
    va_end(arguments);
}

void verdict_merge(struct verdict *into, const struct verdict *from)
{
    for (uint32_t i = 0; i < from->count && i < VERDICT_MAX_REASONS; i++)
        add_reason(into, from->codes[i], from->reasons[i]);
    into->omitted += from->omitted;
}

uint32_t verdict_count_of(const struct verdict *verdict, enum reason_code code)
{
    uint32_t count = 0;
    for (uint32_t i = 0; i < verdict->count; i++)
        count += verdict->codes[i] == code;
    return count;
}

void verdict_warn(const struct verdict *verdict)
{
    for (uint32_t i = 0; i < verdict->count; i++)
        warnx("%s", verdict->reasons[i]);
    if (verdict->omitted)
        warnx("and %u more reasons", verdict->omitted);
}
