#include "ping/run.h"

#include <errno.h>
#include <pthread.h>
#include <stdlib.h>
#include <string.h>

#include "common/base/transport_kind.h"
#include "common/cli/limits.h"
#include "common/cli/signals.h"
#include "common/topology/topology_file.h"
#include "ping/all_ports.h"
#include "ping/diagnosis.h"
#include "ping/group.h"
#include "ping/multicast.h"
#include "ping/paths.h"
#include "ping/port_query.h"
#include "ping/setup.h"

/* Names are looked up side by side, because a slow name server can take seconds for each. */
#define RESOLVER_THREADS 32

struct group_thread {
    struct ping_group group;
    pthread_t thread;
    bool is_started;
};

static int read_topology(struct ping_run *run, char error[HOSTS_ERROR_TEXT])
{
    _Static_assert(HOSTS_ERROR_TEXT >= TOPOLOGY_ERROR_TEXT, "an error must fit");
    int result = topology_read(run->options.topology_path, &run->topology, error);
    if (result < 0)
        return result;
    run->placement = placement_open(&run->topology);
    if (!run->placement)
        snprintf(error, HOSTS_ERROR_TEXT, "out of memory for the topology");
    return run->placement ? 0 : -ENOMEM;
}

int ping_run_open(struct ping_run *run, struct ping_report *report, char error[HOSTS_ERROR_TEXT])
{
    *run = (struct ping_run){.options = *report->options, .report = report};
    run->changes = (struct ping_changes){.report = report, .lock = PTHREAD_MUTEX_INITIALIZER};
    struct ping_options *options = &run->options;
    if (options->hosts_path) {
        int result = hosts_read(options->hosts_path, &run->hosts, error, HOSTS_ERROR_TEXT);
        if (result == 0 && options->topology_path)
            result = read_topology(run, error);
        if (result < 0)
            return result;
        options->attr.max_peers = 2 * HOSTS_MAX;
    }
    size_t count = options->hosts_path ? run->hosts.count : 1;
    run->targets = calloc(count, sizeof(*run->targets));
    if (!run->targets) {
        snprintf(error, HOSTS_ERROR_TEXT, "out of memory for %zu hosts", count);
        return -ENOMEM;
    }
    run->count = run->host_count = count;
    for (size_t i = 0; i < count; i++) {
        run->targets[i].host = options->hosts_path ? run->hosts.names[i] : options->destination;
        run->targets[i].host_index = i;
    }
    return 0;
}

void ping_run_close(struct ping_run *run)
{
    for (size_t i = 0; i < run->count; i++)
        target_free(&run->targets[i]);
    free(run->targets);
    placement_close(run->placement);
    topology_free(&run->topology);
    path_verdict_free(&run->paths);
    free((void *)run->path_hosts);
    hosts_free(&run->hosts);
}

/* The counter only hands each target to one thread. pthread_join makes the results visible. */
static void *resolve_some(void *context)
{
    struct ping_run *run = context;
    for (size_t i; (i = atomic_fetch_add(&run->next_to_resolve, 1)) < run->count;) {
        if (signals_stop_requested())
            diagnose_never_pinged(&run->targets[i]);
        else
            setup_route(&run->targets[i], &run->options);
    }
    return NULL;
}

static void resolve_all(struct ping_run *run)
{
    pthread_t threads[RESOLVER_THREADS];
    size_t started = 0;
    while (started < MIN(RESOLVER_THREADS, run->count - 1) &&
           pthread_create(&threads[started], NULL, resolve_some, run) == 0)
        started++;
    resolve_some(run);
    while (started)
        pthread_join(threads[--started], NULL);
}

static int group_order(const struct ping_target *a, const struct ping_target *b)
{
    return memcmp(&a->source, &b->source, sizeof(a->source))
               ?: (int)a->transport - (int)b->transport;
}

static int route_order(const struct ping_target *a, const struct ping_target *b)
{
    return group_order(a, b) ?: probe_address_order(&a->probe.address, &b->probe.address);
}

static int compare_routes(const void *a, const void *b)
{
    return route_order(*(struct ping_target *const *)a, *(struct ping_target *const *)b);
}

static struct ping_changes *changes_of(struct ping_run *run)
{
    return run->options.has_table && !run->options.count && !run->options.quiet ? &run->changes
                                                                                : NULL;
}

/* sorted and threads have room for every target. Returns how many groups there are. */
static size_t form_groups(struct ping_run *run, struct ping_target **sorted,
                          struct group_thread *threads)
{
    size_t routed = 0, groups = 0, distinct = 0;
    for (size_t i = 0; i < run->count; i++)
        if (target_passed(&run->targets[i]))
            sorted[routed++] = &run->targets[i];
    qsort(sorted, routed, sizeof(struct ping_target *), compare_routes);

    for (size_t i = 0; i < routed; i++) {
        struct ping_target *target = sorted[i];
        if (distinct && route_order(sorted[distinct - 1], target) == 0) {
            target->same_as = sorted[distinct - 1];
            continue;
        }
        if (!distinct || group_order(sorted[distinct - 1], target) != 0)
            threads[groups++].group = (struct ping_group){
                .options = &run->options,
                .report = run->options.has_table ? NULL : run->report,
                .changes = changes_of(run),
                .targets = &sorted[distinct],
            };
        sorted[distinct++] = target;
        threads[groups - 1].group.count++;
    }
    return groups;
}

static void *run_group(void *context)
{
    const struct ping_group *group = context;
    (group->options->multicast ? multicast_run : ping_group_run)(group);
    return NULL;
}

/* This thread runs the first group, and any other for which no thread could be started. */
static void run_groups(struct group_thread *threads, size_t count)
{
    for (size_t i = 1; i < count; i++)
        threads[i].is_started =
            pthread_create(&threads[i].thread, NULL, run_group, &threads[i].group) == 0;
    for (size_t i = 0; i < count; i++) {
        if (threads[i].is_started)
            pthread_join(threads[i].thread, NULL);
        else
            run_group(&threads[i].group);
    }
}

static bool takes_a_descriptor(const struct ping_target *target)
{
    if (target->transport == URDS_TRANSPORT_AUTO)
        return target->is_local;
    return transport_uses_sockets(target->transport);
}

/* Without this check, the hosts that were dialled last would fail through no fault of theirs. */
static int check_descriptors(const struct ping_run *run, const struct group_thread *threads,
                             size_t groups, bool may_use_tcp, char error[HOSTS_ERROR_TEXT])
{
    char text[LIMITS_TEXT];
    size_t needed = groups * ENDPOINT_DESCRIPTORS;
    for (size_t i = 0; i < groups; i++)
        for (size_t j = 0; j < threads[i].group.count; j++)
            needed += may_use_tcp ||
                      (!run->options.datagram && takes_a_descriptor(threads[i].group.targets[j]));
    if (!run->options.has_table || limits_allow_descriptors(needed, text))
        return 0;
    snprintf(error, HOSTS_ERROR_TEXT, "pinging %zu hosts %s, or split the list", run->host_count,
             text);
    return -EMFILE;
}

/* Asking is quick where a host answers, and there are few groups, so they take turns. */
static void query_groups(struct group_thread *threads, size_t count)
{
    for (size_t i = 0; i < count; i++)
        port_query_run(&threads[i].group);
}

/* Sorts the targets into groups, and gives those to the action if there is one. */
static int with_groups(struct ping_run *run, void (*action)(struct group_thread *, size_t),
                       char error[HOSTS_ERROR_TEXT])
{
    struct ping_options *options = &run->options;
    struct ping_target **sorted = calloc(run->count, sizeof(struct ping_target *));
    struct group_thread *threads = calloc(run->count, sizeof(*threads));
    int result = -ENOMEM;
    if (options->has_table && !options->has_timeout)
        options->timeout_ns =
            run->report->options->timeout_ns + (int64_t)run->count * CONNECT_ALLOWANCE_NS;
    if (sorted && threads) {
        size_t groups = form_groups(run, sorted, threads);
        if (groups > 1)
            options->attr.receive_frames = SHARED_RECEIVE_FRAMES;
        result = check_descriptors(run, threads, groups, action == query_groups, error);
        if (result == 0 && action)
            action(threads, groups);
    } else {
        snprintf(error, HOSTS_ERROR_TEXT, "out of memory for %zu hosts", run->count);
    }
    free(threads);
    free(sorted);
    return result;
}

static void report_untested(struct ping_run *run)
{
    for (struct ping_target *target = run->targets; target < run->targets + run->count; target++)
        if (!target_passed(target))
            changes_note_untested(changes_of(run), target);
}

int ping_run_all(struct ping_run *run, char error[HOSTS_ERROR_TEXT])
{
    int64_t start_ns = clock_now_ns();
    int result = 0;
    resolve_all(run);
    if (run->options.all_ports)
        result = with_groups(run, query_groups, error) ?: all_ports_expand(run, error);
    if (result == 0)
        report_untested(run);
    if (run->options.paths)
        result = result ?: with_groups(run, NULL, error) ?: ping_paths_run(run, error);
    else
        result = result ?: with_groups(run, run_groups, error);
    run->duration_ns = clock_now_ns() - start_ns;
    return result;
}
