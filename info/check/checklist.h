/* Prints the results of --check, as text or as JSON, and counts them. */
#pragma once

#include "common/fabric/addresses.h"
#include "common/output/jsonl.h"

enum grade {
    GRADE_OK,
    GRADE_WARNING, /* it works, but not as well as it could */
    GRADE_PROBLEM,
    GRADES
};

struct checklist {
    struct jsonl json;
    struct ports ports;
    struct local_addresses addresses;
    const struct port *port; /* the one that is being checked, or NULL */
    bool uses_kernel;        /* the tools would send over kernel RDS, and not over verbs */
    bool has_pinged;         /* something has tried whether this host answers pings */
    /* How many links fit in the limit on locked memory, on the port where that is fewest. It is set
     * only if an endpoint has opened over verbs. */
    bool has_measured_links, memory_limits_links;
    unsigned links_that_fit;
    unsigned counts[GRADES];
};

/* Prints one result. The name is a fixed word for scripts, and the remedy may be NULL. */
void checklist_add(struct checklist *list, enum grade grade, const char *name, const char *remedy,
                   const char *format, ...) __attribute__((format(printf, 5, 6)));
/* Prints whether the host is ready, and returns that. */
bool checklist_conclude(struct checklist *list);
