/* --html: one page with no script and no outside part. Its size is bounded, whatever the logs. */
#pragma once

#include "stress/logreport/logs.h"

#define PAGE_MAX_FINDINGS 40U

/* baseline may be NULL. It is compared with the latest run. */
void page_write(FILE *to, const struct logs *logs, const struct run *baseline,
                const struct verdict *verdict);

/* The parts of it. Each writes nothing if the run has nothing for it. */
/* timeline.c: rate and round trip over time, and the outages. */
void page_timelines(FILE *to, const struct run *run);
void page_outages(FILE *to, const struct run *run);
/* spread.c: the distribution of round trips. baseline may be NULL. */
void page_spread(FILE *to, const struct run *run, const struct run *baseline);
/* heat.c */
void page_heat_maps(FILE *to, const struct run *run);
/* page_findings.c: the first PAGE_MAX_FINDINGS, with those that fail first. */
void page_findings(FILE *to, const struct findings *findings);
/* page_ports.c */
void page_ports(FILE *to, const struct run *run);
/* nodes.c: a table of the suspects, or of the other nodes. */
void page_nodes(FILE *to, const struct pairs *pairs, bool suspects);
