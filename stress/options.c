#include "stress/options.h"

#include <errno.h>
#include <stdarg.h>
#include <string.h>

#include "common/base/number.h"
#include "common/cli/endpoint_options.h"
#include "stress/option_table.h"
#include "stress/plan/address.h"

/* Prints one line on stderr, and keeps it for the JSON summary. Returns the status. */
__attribute__((format(printf, 3, 4))) static int refuse(struct options *options, int status,
                                                        const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(options->complaint, sizeof(options->complaint), format, arguments);
    va_end(arguments);
    fprintf(stderr, "%s\n", options->complaint);
    return status;
}

static int refuse_usage(struct options *options, const char *problem)
{
    return refuse(options, EXIT_USAGE, "%s: %s", program_invocation_short_name, problem);
}

static bool begins_with(const char *word, const char *prefix)
{
    return strncmp(word, prefix, strlen(prefix)) == 0;
}

/* Whether the word is an option that sets a limit, or chooses what is tested. */
static bool decides_the_verdict(const char *word)
{
    static const char *const prefixes[] = {"--max-",      "--min-",     "--duration", "--transport",
                                           "--device",    "--peer",     "--hosts",    "--pattern",
                                           "--all-ports", "--outlier-", "--together", "--paired",
                                           "--topology",  "--paths"};
    for (size_t i = 0; i < sizeof(prefixes) / sizeof(prefixes[0]); i++)
        if (begins_with(word, prefixes[i]))
            return true;
    return false;
}

/* As in the stock tool, the first word that is not an option is ignored, along with all that
 * follows it. But a run must not pass because its limit or its path was among those words. */
static int check_ignored(struct options *options, char **words)
{
    for (char **word = words; *word; word++)
        if (decides_the_verdict(*word))
            return refuse(options, EXIT_USAGE,
                          "%s: unexpected argument '%s': options end there, so %s would be ignored",
                          program_invocation_short_name, words[0], *word);
    return OPTIONS_RUN;
}

static bool is_for_cluster(const struct option_spec *spec)
{
    return spec->offset - offsetof(struct options, cluster) < sizeof(struct cluster_options);
}

static int refuse_option(struct options *options, const struct option_parser *parser,
                         enum option_result result)
{
    if (result == OPTION_BAD_VALUE)
        return parser->spec->release == OPTION_STOCK
                   ? refuse(options, EXIT_FAIL, "%s", parser->complaint)
                   : refuse_usage(options, parser->complaint);
    if (parser->complaint[0]) /* -h has none */
        refuse(options, EXIT_USAGE, "%s", parser->complaint);
    option_table_usage(stderr);
    return EXIT_USAGE;
}

static int read_arguments(struct options *options, int argc, char **argv)
{
    struct option_parser parser;
    options_begin(&parser, &option_table, options, argc, argv);
    for (enum option_result result; (result = options_next(&parser)) != OPTION_END;) {
        if (result != OPTION_TAKEN || parser.spec->letter == 'h')
            return refuse_option(options, &parser, result);
        options->port_given |= parser.spec->letter == 'p';
        options->size_given |= parser.spec->letter == 'q';
        options->depth_given |= parser.spec->letter == 'd';
        options->cluster.tasks_given |= parser.spec->letter == 't';
        options->cluster.given |= is_for_cluster(parser.spec);
    }
    return check_ignored(options, parser.operands);
}

static const char *find_conflict(const struct options *options)
{
    if (options->local && (options->endpoint.flags & URDS_OPEN_KERNEL_PEERS))
        return "--peer kernel is for another host: it cannot go with --local";
    if (options->serve && (options->send_name || options->local))
        return "--serve is the passive side: it cannot go with -s or --local";
    if (options->reset && (!options->send_name || options->local))
        return "--reset needs -s with the address of the peer, and no --local";
    if (options->sweep_text && (options->reset || !(options->send_name || options->local)))
        return "--sweep is for the active side: it needs -s or --local, and no --reset";
    if (options->sweep_text && (options->plan.show_perfdata || options->output.show_histogram))
        return "--sweep prints one table: it cannot go with --show-perfdata or --show-histogram";
    if (options->plan.paths && (options->sweep_text || options->reset))
        return "--paths cannot go with --sweep or --reset";
    if (options->plan.paths && (options->endpoint.transport == URDS_TRANSPORT_SHM ||
                                (options->endpoint.flags & URDS_OPEN_KERNEL_PEERS)))
        return "--paths probes the network between two of our own hosts: it cannot go with "
               "--transport shm or --peer kernel";
    if (options->duration_ns && options->plan.run_time_s)
        return "give either -T or --duration";
    if (options->for_report)
        return "--html, --baseline and --max-regression go with --report LOG...: give a run --log, "
               "then report it";
    if (options->output.interval_ns && options->output.interval_ns < 10 * NS_PER_MS)
        return "--interval must be at least 10ms";
    if (options->plan.rate && options->plan.limits.min_rate > options->plan.rate)
        return "--min-rate is above --rate, so no run could pass";
    if (options->plan.limits.min_bandwidth.share_ppm &&
        (options->endpoint.transport == URDS_TRANSPORT_TCP ||
         options->endpoint.transport == URDS_TRANSPORT_SHM))
        return "the transports tcp and shm use no RDMA port, so the port's rate is unknown: give "
               "--min-bandwidth a rate such as 180Gb/s, not a share";
    return NULL;
}

static void derive(struct options *options)
{
    struct plan *plan = &options->plan;
    if (options->duration_ns && plan->limits.max_reconnects == PLAN_UNLIMITED)
        plan->limits.max_reconnects = 0;
    if (plan->run_time_s)
        options->duration_ns = plan->run_time_s * NS_PER_S;
    if (options->sweep.count && !options->duration_ns)
        options->duration_ns = NS_PER_S;
    plan->bursty |= plan->bursts_in_step;
    if (options->local && !options->send_name)
        options->send_name = options->receive_name ? options->receive_name : "127.0.0.1";
}

static int refuse_name(struct options *options, const char *name)
{
    options->unknown_name = name;
    return refuse(options, EXIT_FAIL, "invalid host name or address '%s'", name);
}

static int resolve_names(struct options *options)
{
    struct name_addresses own = {0}, peer = {0};
    struct address_pair pairs[2];
    if (options->send_name && name_look_up(options->send_name, &peer))
        return refuse_name(options, options->send_name);
    if (options->receive_name && name_look_up_local(options->receive_name, &own))
        return refuse_name(options, options->receive_name);
    unsigned count = names_pair_up(&own, &peer, options->endpoint.transport, pairs);
    options->send_addr = count ? pairs[0].destination : peer.of[0];
    options->receive_addr = count ? pairs[0].source : own.of[0];
    if (count == 2)
        options->other_family = pairs[1];
    return OPTIONS_RUN;
}

int options_parse(struct options *options, int argc, char **argv)
{
    *options = (struct options){
        .plan = {.depth = 1,
                 .request_size = 1024,
                 .port = 4000,
                 .tasks = 1,
                 .congestion_monitor = 1,
                 .rdma_buffers = 1,
                 .rdma_fence = 1,
                 .limits.max_reconnects = PLAN_UNLIMITED},
        .cluster = CLUSTER_DEFAULTS,
    };
    options->output.command = argv + 1;
    endpoint_options_init(&options->endpoint);
    int status = read_arguments(options, argc, argv);
    if (status != OPTIONS_RUN)
        return status;
    if (options->help)
        option_table_usage(stdout);
    else if (options->version)
        puts("rds-stress version " URDS_VERSION);
    if (options->help || options->version)
        return EXIT_PASS;

    const char *problem = endpoint_options_finish(&options->endpoint);
    if (problem || (options->cluster.given && (problem = cluster_options_finish(options))) ||
        (problem = find_conflict(options)))
        return refuse_usage(options, problem);
    struct verdict why = {0};
    if ((options->cpus_text && !cpus_parse(&options->cpus, options->cpus_text, &why)) ||
        (options->sweep_text && !sweep_parse(&options->sweep, options->sweep_text, &why)))
        return refuse_usage(options, why.reasons[0]);
    derive(options);
    return resolve_names(options);
}

struct pair_settings options_for_pair(const struct options *options)
{
    return (struct pair_settings){
        .plan = options->plan,
        .endpoint = options->endpoint,
        .cpus = options->cpus,
        .sweep = options->sweep,
        .send_name = options->send_name,
        .receive_name = options->receive_name,
        .send_addr = options->send_addr,
        .receive_addr = options->receive_addr,
        .other_family = options->other_family,
        .duration_ns = options->duration_ns,
        .outlier_us = options->outlier_us,
        .abort_after_s = options->abort_after_s,
        .local = options->local,
        .serve = options->serve,
        .report_cpu = options->report_cpu,
        .cancel_sent_to = options->cancel_sent_to,
    };
}

struct cluster_settings options_for_cluster(const struct options *options)
{
    return (struct cluster_settings){
        .cluster = options->cluster,
        .plan = options->plan,
        .endpoint = options->endpoint,
        .cpus = options->cpus,
        .output = options->output,
        .duration_ns = options->duration_ns,
        .outlier_us = options->outlier_us,
    };
}

struct reset_settings options_for_reset(const struct options *options)
{
    uint64_t port = options->port_given ? options->plan.port : 0;
    return (struct reset_settings){
        .peer_name = options->send_name,
        .peer = options->send_addr,
        .local = address_with_port(&options->receive_addr, port),
        .other_family = options->other_family,
        .tos = options->plan.tos,
        .tries_kernel = options->endpoint.transport == URDS_TRANSPORT_AUTO ||
                        options->endpoint.transport == URDS_TRANSPORT_KERNEL,
    };
}
