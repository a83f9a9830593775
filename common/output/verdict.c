#include "common/output/verdict.h"

#include <err.h>
#include <stdarg.h>
#include <stdio.h>
#include <string.h>

#include "common/base/text.h"

static void add_reason(struct verdict *verdict, const char *text)
{
    char reason[VERDICT_REASON_TEXT] = "";
    text_safe(reason, sizeof(reason), text, sizeof(reason));
    for (uint32_t i = 0; i < verdict->count; i++)
        if (strcmp(verdict->reasons[i], reason) == 0)
            return;
    if (verdict->count < VERDICT_MAX_REASONS)
        memcpy(verdict->reasons[verdict->count++], reason, sizeof(reason));
    else
        verdict->omitted++;
}

void verdict_fail(struct verdict *verdict, const char *format, ...)
{
    char text[VERDICT_REASON_TEXT];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(text, sizeof(text), format, arguments);
    va_end(arguments);
    add_reason(verdict, text);
}

void verdict_merge(struct verdict *into, const struct verdict *from)
{
    for (uint32_t i = 0; i < from->count && i < VERDICT_MAX_REASONS; i++)
        add_reason(into, from->reasons[i]);
    into->omitted += from->omitted;
}

void verdict_warn(const struct verdict *verdict)
{
    for (uint32_t i = 0; i < verdict->count; i++)
        warnx("%s", verdict->reasons[i]);
    if (verdict->omitted)
        warnx("and %u more reasons", verdict->omitted);
}
