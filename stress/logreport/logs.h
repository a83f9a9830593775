/* Saved logs, sorted into runs. docs/reference/json.md describes the format and the limits. */
#pragma once

#include "common/output/finding.h"
#include "stress/logreport/record.h"
#include "stress/plan/loads.h"

/* The two sides of a run, or its ranks: the records that overlap once their clocks are aligned. */
struct run {
    struct record *records;
    size_t count;
    const struct record *lead;         /* the record that knows most: see record_knows_more */
    const struct placement *placement; /* that of the logs */
    double start_s, end_s;
    bool passed;
    bool is_split; /* the ranks formed separate groups, and no group is the largest */
    struct loads loads;
    struct bandwidth_limit min_bandwidth; /* the one that it is judged by */
    struct findings findings;             /* its own, and those of the report's limits */
    struct findings regressions;          /* against the baseline */
};

/* It starts zeroed. */
struct logs {
    const struct placement *placement; /* of --topology, or NULL; set it before logs_finish */
    struct budget budget;
    struct record *records;
    struct run *runs; /* oldest first */
    size_t record_count, run_count;
    struct verdict notes; /* on lines that were left out */
};

/* Both return false, and say why, if there can be no verdict. The name must outlive the logs. */
bool logs_read(struct logs *logs, FILE *file, const char *name, struct verdict *why);
/* After the last logs_read: finds the runs. */
bool logs_finish(struct logs *logs, struct verdict *why);
void logs_free(struct logs *logs);

/* run_loads.c, for logs_finish. */
void run_find_loads(struct run *run, struct budget *budget);

/* Marks the nodes that the run's findings name. Call it again when there are more findings. */
void run_mark_nodes(const struct run *run);
/* A new array of the hosts that any run suspects, each once. */
struct json_object *logs_suspects(const struct logs *logs);
/* Adds the reasons of every record of the run that did not pass. */
void run_judge(const struct run *run, struct verdict *verdict);
