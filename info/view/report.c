#include "info/view/report.h"

#include <err.h>
#include <string.h>

void report_new_warnings(const struct urds_snapshot *before, const struct urds_snapshot *now)
{
    const char *warning;

    for (size_t i = 0; (warning = urds_snapshot_warning(now, i)); i++)
        if (!before || strcmp(warning, urds_snapshot_warning(before, i) ?: "") != 0)
            warnx("%s", warning);
}
