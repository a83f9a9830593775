/* The checks and defaults that apply to the options of a cluster run. */
#include <math.h>
#include <stdlib.h>

#include "common/base/number.h"
#include "stress/options.h"

/* One small request at a time would say nothing of bandwidth. */
#define DEFAULT_REQUEST_BYTES 65536U
#define DEFAULT_DEPTH 8U

static const char *find_conflict(const struct options *options)
{
    const struct plan *plan = &options->plan;
    if ((options->send_name || options->receive_name) &&
        (options->cluster.loss_percent >= 0 || options->cluster.topology_path))
        return "--max-loss and --topology are for a cluster run, so they cannot go with -s or -r: "
               "list the hosts for --hosts instead";
    if (options->send_name || options->receive_name || options->local || options->serve ||
        options->reset || plan->one_way)
        return "in a cluster run the hosts and --pattern say who sends to whom: it cannot go with "
               "-s, -r, -o, --local, --serve or --reset";
    if (options->sweep_text || plan->bursty || plan->bursts_in_step || options->report_cpu ||
        plan->show_perfdata || options->output.show_histogram || options->abort_after_s ||
        (options->endpoint.flags & URDS_OPEN_KERNEL_PEERS))
        return "--sweep, the bursty modes, -c, --show-perfdata, --show-histogram, --abort-after "
               "and --peer are for two hosts, not for a cluster run";
    if (options->cluster.all_ports &&
        (options->endpoint.device || options->endpoint.transport == URDS_TRANSPORT_TCP ||
         options->endpoint.transport == URDS_TRANSPORT_SHM))
        return "--all-ports tests every RDMA port, and so does --together: they cannot go with "
               "--device, or with the transports tcp and shm";
    if (options->cluster.loss_percent >= 0 && !options->cluster.retests)
        return "loss is told from contention by testing again, so --max-loss cannot go with "
               "--retests 0";
    return NULL;
}

static bool parse_factor(const char *text, double *factor)
{
    char *end;
    *factor = strtod(text, &end);
    return !*end && isfinite(*factor) && *factor > 1;
}

const char *cluster_options_finish(struct options *options)
{
    struct cluster_options *cluster = &options->cluster;
    if (cluster->pattern_text && !pattern_parse(cluster->pattern_text, &cluster->pattern))
        return "--pattern takes pairs, one-to-one, one-to-all, all-to-one, all-to-all, ring or "
               "quick";
    if (cluster->latency_text && !parse_factor(cluster->latency_text, &cluster->latency_factor))
        return "--outlier-latency takes a factor above 1, such as 2.1";
    if (cluster->bandwidth_text &&
        number_parse_percent(cluster->bandwidth_text, &cluster->bandwidth_percent) < 0)
        return "--outlier-bandwidth takes a percentage from 0 to 100, such as 93";
    if (!cluster->round_ns)
        cluster->round_ns = cluster->pattern == PATTERN_QUICK ? NS_PER_S / 2 : NS_PER_S;
    if (!options->size_given)
        options->plan.request_size = DEFAULT_REQUEST_BYTES;
    if (!options->depth_given)
        options->plan.depth = DEFAULT_DEPTH;
    if (options->plan.limits.max_reconnects == PLAN_UNLIMITED)
        options->plan.limits.max_reconnects = 0;
    cluster->all_ports |= cluster->together;
    return find_conflict(options);
}
