#include "info/check/checklist.h"

#include <stdarg.h>
#include <stdio.h>

#include "common/base/text.h"

#define DETAIL_TEXT 1024

static const char *const grade_names[GRADES] = {"ok", "warning", "problem"};

static void write_result(struct checklist *list, enum grade grade, const char *name,
                         const char *detail, const char *remedy)
{
    struct json_object *row = jsonl_line("check");

    jsonl_add_string(row, "check", name);
    jsonl_add_string(row, "status", grade_names[grade]);
    jsonl_add_string(row, "device", list->port ? list->port->device : NULL);
    jsonl_add_nonzero(row, "port", list->port ? list->port->number : 0);
    jsonl_add_string(row, "detail", detail);
    jsonl_add_string(row, "remedy", remedy);
    jsonl_write(&list->json, row);
}

void checklist_add(struct checklist *list, enum grade grade, const char *name, const char *remedy,
                   const char *format, ...)
{
    char detail[DETAIL_TEXT], safe_remedy[DETAIL_TEXT];
    va_list arguments;

    va_start(arguments, format);
    vsnprintf(detail, sizeof(detail), format, arguments);
    va_end(arguments);
    text_safe(detail, sizeof(detail), detail, sizeof(detail));
    text_safe(safe_remedy, sizeof(safe_remedy), remedy ?: "", SIZE_MAX);
    list->counts[grade]++;
    if (list->json.to_stdout) {
        write_result(list, grade, name, detail, safe_remedy);
        return;
    }
    printf("%-8s %-8s ", grade_names[grade], name);
    if (list->port)
        printf("%s:%u: ", list->port->device, list->port->number);
    puts(detail);
    if (remedy)
        printf("%18s%s\n", "", safe_remedy);
    fflush(stdout);
}

bool checklist_conclude(struct checklist *list)
{
    unsigned problems = list->counts[GRADE_PROBLEM], warnings = list->counts[GRADE_WARNING];
    struct json_object *row = jsonl_line("readiness");

    jsonl_add_bool(row, "ready", !problems);
    jsonl_add_uint(row, "problems", problems);
    jsonl_add_uint(row, "warnings", warnings);
    jsonl_write(&list->json, row);
    if (!list->json.to_stdout)
        printf("This host is %sready: %u problem%s, %u warning%s.\n", problems ? "not " : "",
               problems, problems == 1 ? "" : "s", warnings, warnings == 1 ? "" : "s");
    return !problems;
}
