#include "ping/multi_host.h"

#include <errno.h>
#include <pthread.h>
#include <stdlib.h>
#include <string.h>
#include <sys/resource.h>

#include "common/cli/signals.h"
#include "ping/diagnosis.h"
#include "ping/group.h"
#include "ping/setup.h"

#define RESOLVERS 32 /* a name server that is slow costs seconds a name */
/* The first pings wait for their links, and this host sets those up one after another. */
#define DIAL_ALLOWANCE_NS (5 * NS_PER_MS)
/* With the library's default, two endpoints would not fit in 8 MiB of locked memory. */
#define SHARED_RECEIVE_FRAMES 64

struct worker {
    struct group group;
    pthread_t thread;
    bool has_thread;
};

int survey_open(struct survey *survey, struct ping_run *total, char *error, size_t size)
{
    *survey = (struct survey){.total = total, .options = *total->options};
    survey->muted = (struct ping_report){.options = &survey->options, .is_muted = true};
    int result = hosts_read(survey->options.hosts_path, &survey->hosts, error, size);
    if (result < 0)
        return result;

    size_t count = survey->hosts.count;
    survey->options.attr.max_peers = 2 * HOSTS_MAX;
    if (!survey->options.has_timeout)
        survey->options.timeout_ns += (int64_t)count * DIAL_ALLOWANCE_NS;
    survey->rows = calloc(count, sizeof(*survey->rows));
    /* In one piece, which is mapped afresh: a short run touches little of its ledger. */
    survey->runs = calloc(count, sizeof(*survey->runs));
    if (!survey->rows || !survey->runs) {
        snprintf(error, size, "out of memory for %zu hosts", count);
        return -ENOMEM;
    }
    for (size_t i = 0; i < count; i++) {
        struct ping_run *run = &survey->runs[i];
        run->options = &survey->options;
        run->report = &survey->muted;
        run->host = survey->hosts.names[i];
        survey->rows[i] = (struct survey_row){run, run};
    }
    return 0;
}

void survey_close(struct survey *survey)
{
    free(survey->runs);
    free(survey->rows);
    hosts_free(&survey->hosts);
}

/* The counter only shares out the rows; joining the threads publishes them. */
static void *resolve_some(void *context)
{
    struct survey *survey = context;
    for (size_t i; (i = atomic_fetch_add(&survey->next_to_resolve, 1)) < survey->hosts.count;) {
        struct ping_run *run = survey->rows[i].own;
        if (signals_stop_requested())
            ping_judge(run);
        else if (ping_find_route(run) < 0)
            ping_diagnose_setup(run);
    }
    return NULL;
}

static void resolve_all(struct survey *survey)
{
    pthread_t threads[RESOLVERS];
    size_t started = 0;
    while (started < MIN(RESOLVERS, survey->hosts.count - 1) &&
           pthread_create(&threads[started], NULL, resolve_some, survey) == 0)
        started++;
    resolve_some(survey);
    while (started)
        pthread_join(threads[--started], NULL);
}

static int way_order(const struct ping_run *a, const struct ping_run *b)
{
    return memcmp(&a->source, &b->source, sizeof(a->source))
               ?: (int)a->transport - (int)b->transport;
}

static int route_order(const struct ping_run *a, const struct ping_run *b)
{
    return way_order(a, b) ?: group_destination_order(&a->destination, &b->destination);
}

static int row_order(const void *a, const void *b)
{
    return route_order((*(struct survey_row *const *)a)->own,
                       (*(struct survey_row *const *)b)->own);
}

/* sorted and runs have room for every host. Returns how many groups there are. */
static size_t form_groups(struct survey *survey, struct survey_row **sorted, struct ping_run **runs,
                          struct worker *workers)
{
    size_t routed = 0, groups = 0, distinct = 0;
    for (size_t i = 0; i < survey->hosts.count; i++)
        if (verdict_passed(&survey->rows[i].own->verdict))
            sorted[routed++] = &survey->rows[i];
    qsort(sorted, routed, sizeof(struct survey_row *), row_order);

    for (size_t i = 0; i < routed; i++) {
        struct ping_run *run = sorted[i]->own;
        if (distinct && route_order(runs[distinct - 1], run) == 0) {
            sorted[i]->result = runs[distinct - 1];
            continue;
        }
        if (!distinct || way_order(runs[distinct - 1], run) != 0)
            workers[groups++].group.runs = &runs[distinct];
        runs[distinct++] = run;
        workers[groups - 1].group.count++;
    }
    return groups;
}

static void *run_group(void *group)
{
    group_run(group);
    return NULL;
}

static void run_groups(struct worker *workers, size_t count)
{
    for (size_t i = 1; i < count; i++)
        workers[i].has_thread =
            pthread_create(&workers[i].thread, NULL, run_group, &workers[i].group) == 0;
    for (size_t i = 0; i < count; i++) {
        if (workers[i].has_thread)
            pthread_join(workers[i].thread, NULL);
        else
            group_run(&workers[i].group);
    }
}

/* A link over tcp or shm takes descriptors, and the usual soft limit is 1024. */
static void raise_descriptor_limit(void)
{
    struct rlimit limit;
    if (getrlimit(RLIMIT_NOFILE, &limit) == 0)
        setrlimit(RLIMIT_NOFILE, &(struct rlimit){limit.rlim_max, limit.rlim_max});
}

void survey_run(struct survey *survey)
{
    size_t count = survey->hosts.count;
    struct survey_row **sorted = calloc(count, sizeof(struct survey_row *));
    struct ping_run **runs = calloc(count, sizeof(struct ping_run *));
    struct worker *workers = calloc(count, sizeof(*workers));

    survey->total->start_ns = clock_now_ns();
    if (sorted && runs && workers) {
        raise_descriptor_limit();
        resolve_all(survey);
        size_t groups = form_groups(survey, sorted, runs, workers);
        if (groups > 1)
            survey->options.attr.receive_frames = SHARED_RECEIVE_FRAMES;
        run_groups(workers, groups);
    } else {
        for (size_t i = 0; i < count; i++)
            verdict_fail(&survey->rows[i].own->verdict, "out of memory for %zu hosts", count);
    }
    survey->total->end_ns = clock_now_ns();
    free(workers);
    free(runs);
    free(sorted);
}
