/* Sends management queries to many agents, a few at a time. libibmad's own calls wait for each
 * answer, so with them the timeouts of silent nodes would add up. */
#pragma once

#include <infiniband/mad.h>

#include "common/topology/inventory.h"

/* OpenSM's defaults. The kernel sends a query again, so one that is not answered takes 0.8 s. */
#define MAD_TIMEOUT_MS 200
#define MAD_RETRIES 3
#define MAD_SMPS_AT_ONCE 4 /* they have no flow control, so switches would drop more */

struct sweep_query {
    ib_portid_t to;
    unsigned attribute, modifier;
    unsigned port; /* whose counters are wanted */
};

/* A job is a series of queries to one agent. It ends at the first that is not answered. After 20 s
 * of such waits, the jobs that have not begun are skipped. */
struct mad_sweep {
    int class; /* IB_SMI_DIRECT_CLASS or IB_PERFORMANCE_CLASS */
    uint32_t jobs;
    void *context;
    /* Fills in the job's next query. step counts its earlier ones. Returns false at its end. */
    bool (*ask)(void *context, uint32_t job, uint32_t step, struct sweep_query *query);
    /* It is not called if the agent refuses the query. */
    void (*take)(void *context, uint32_t job, const struct sweep_query *query, uint8_t *data);
    void (*time_out)(void *context, uint32_t job); /* may be NULL */
    /* The query that ask has just filled in, the job's first, is not sent. */
    void (*skip)(void *context, uint32_t job);
};

/* Uses the inventory's local port. Returns 0, or -errno with the cause in error. */
int mad_sweep_run(const struct mad_sweep *sweep, const struct inventory *inventory,
                  char error[INVENTORY_ERROR_TEXT]);
