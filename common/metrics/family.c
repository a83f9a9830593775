#include "common/metrics/family.h"

#include <inttypes.h>
#include <string.h>

#include "common/base/clock.h"
#include "common/base/text.h"

#define LABEL_TEXT 4096

static struct metric_family begin(FILE *to, const char *name, const char *help, const char *type)
{
    struct metric_family family = {.to = to, .suffix = ""};

    snprintf(family.name, sizeof(family.name), "urds_%s", name);
    fprintf(to, "# HELP %s %s\n# TYPE %s %s\n", family.name, help, family.name, type);
    return family;
}

struct metric_family metric_begin(FILE *to, const char *name, const char *help)
{
    const char *suffix = strrchr(name, '_');

    return begin(to, name, help, suffix && strcmp(suffix, "_total") == 0 ? "counter" : "gauge");
}

struct metric_family metric_begin_histogram(FILE *to, const char *name, const char *help)
{
    return begin(to, name, help, "histogram");
}

void metric_label(struct metric_family *family, const char *name, const char *value)
{
    char safe[LABEL_TEXT];

    if (family->has_label)
        fprintf(family->to, ",%s=\"", name);
    else
        fprintf(family->to, "%s%s{%s=\"", family->name, family->suffix, name);
    for (const char *next = text_safe(safe, sizeof(safe), value, SIZE_MAX); *next; next++) {
        if (*next == '"' || *next == '\\')
            putc_unlocked('\\', family->to);
        putc_unlocked(*next, family->to);
    }
    putc_unlocked('"', family->to);
    family->has_label = true;
}

void metric_label_number(struct metric_family *family, const char *name, uint64_t value)
{
    char text[24];

    snprintf(text, sizeof(text), "%" PRIu64, value);
    metric_label(family, name, text);
}

static void end_labels(struct metric_family *family)
{
    if (family->has_label)
        fputs("}", family->to);
    else
        fprintf(family->to, "%s%s", family->name, family->suffix);
    family->has_label = false;
}

void metric_sample(struct metric_family *family, uint64_t value)
{
    end_labels(family);
    fprintf(family->to, " %" PRIu64 "\n", value);
}

void metric_sample_seconds(struct metric_family *family, uint64_t ns)
{
    end_labels(family);
    fprintf(family->to, " %" PRIu64 ".%09" PRIu64 "\n", ns / NS_PER_S, ns % NS_PER_S);
}

void metric_print(FILE *to, const char *name, const char *help, uint64_t value)
{
    struct metric_family family = metric_begin(to, name, help);

    metric_sample(&family, value);
}
