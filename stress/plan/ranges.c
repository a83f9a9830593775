#include "stress/plan/ranges.h"

#include <stdlib.h>
#include <string.h>

#include "common/base/number.h"

static bool parse_range(struct range *range, char *text, uint64_t max)
{
    const char *first = strsep(&text, "-");
    return number_parse(first, max, &range->first) == 0 &&
           number_parse(text ? text : first, max, &range->last) == 0 && range->first <= range->last;
}

bool ranges_parse(struct ranges *ranges, const char *text, uint64_t max)
{
    char *copy = strdup(text), *rest = copy;
    bool good = copy != NULL;
    for (ranges->count = 0; good && rest; ranges->count++) {
        char *item = strsep(&rest, ",");
        good = ranges->count < RANGES_MAX &&
               parse_range(&ranges->of[ranges->count], item + strspn(item, " "), max);
    }
    free(copy);
    return good;
}
