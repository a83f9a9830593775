#include "info/fabric/thresholds.h"

#include <errno.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "common/base/number.h"
#include "common/cli/text_file.h"

/* The figures of rdma-core's sample file. Any busy port waits to send, so that has no threshold. */
static const struct thresholds defaults = {{
    [LINK_SYMBOL_ERRORS] = 10,
    [LINK_RECOVERIES] = 10,
    [LINK_DOWNED] = 10,
    [LINK_RECEIVE_ERRORS] = 10,
    [LINK_REMOTE_ERRORS] = 100,
    [LINK_RELAY_ERRORS] = 100,
    [LINK_SEND_DISCARDS] = 100,
    [LINK_SEND_CONSTRAINT_ERRORS] = 100,
    [LINK_RECEIVE_CONSTRAINT_ERRORS] = 100,
    [LINK_INTEGRITY_ERRORS] = 10,
    [LINK_OVERRUNS] = 10,
    [LINK_VL15_DROPPED] = 100,
    [LINK_SEND_WAITS] = UINT64_MAX,
}};

static bool parse_line(char *line, struct thresholds *thresholds)
{
    char *rest, *name = strtok_r(line, " \t=", &rest);
    char *value = name ? strtok_r(NULL, " \t=", &rest) : NULL;

    if (!value || strtok_r(NULL, " \t", &rest))
        return false;
    for (enum link_counter counter = 0; counter < LINK_COUNTERS; counter++)
        if (strcasecmp(name, link_counter_name(counter)) == 0)
            return number_parse(value, UINT64_MAX, &thresholds->of[counter]) == 0;
    return false;
}

int thresholds_parse(char *text, struct thresholds *thresholds, char *error, size_t size)
{
    char *line;

    *thresholds = defaults;
    for (size_t number = 1; (line = text_next_line(&text)); number++) {
        line[strcspn(line, "#")] = '\0';
        if (line[0] && !parse_line(line, thresholds)) {
            snprintf(error, size,
                     "line %zu is not a counter of rds-info(1) and a whole number, such as: "
                     "SymbolErrorCounter=10",
                     number);
            return -EINVAL;
        }
    }
    return 0;
}

int thresholds_read(const char *path, struct thresholds *thresholds, char *error, size_t size)
{
    char *text;

    *thresholds = defaults;
    if (!path && access(THRESHOLDS_USUAL_PATH, F_OK) != 0)
        return 0;
    int result =
        text_file_read(path ?: THRESHOLDS_USUAL_PATH, THRESHOLDS_MAX_FILE, &text, error, size);
    result = result ?: thresholds_parse(text, thresholds, error, size);
    free(text);
    return result;
}
