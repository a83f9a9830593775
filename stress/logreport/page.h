/* --html: one page with no script and no outside part. Its size is bounded, whatever the logs. */
#pragma once

#include "stress/logreport/logs.h"

#define PAGE_MAX_FINDINGS 40U

/* baseline may be NULL. It is compared with the latest run. */
void page_write(FILE *to, const struct logs *logs, const struct run *baseline,
                const struct verdict *verdict);

/* ---- The parts of the page, in page_*.c. Each writes nothing if it has nothing to show. ---- */

/* The rate and round trip over time. */
void page_timelines(FILE *to, const struct run *run);
void page_outages(FILE *to, const struct run *run);
/* The distribution of round trips. baseline may be NULL. */
void page_distribution(FILE *to, const struct run *run, const struct run *baseline);
void page_heat_maps(FILE *to, const struct run *run);
/* Writes the first PAGE_MAX_FINDINGS, with those that fail first. */
void page_findings(FILE *to, const struct findings *findings);
void page_ports(FILE *to, const struct run *run);
/* A table of the suspects, or of the other nodes. */
void page_nodes(FILE *to, const struct pairs *pairs, bool suspects);
