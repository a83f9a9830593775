#include "stress/options.h"

#include <err.h>
#include <inttypes.h>
#include <string.h>

#include "common/base/number.h"
#include "common/cli/endpoint_options.h"
#include "stress/option_table.h"
#include "stress/plan/address.h"

#define FIRST_LONG_CODE 256
#define MAX_OPTIONS 128

static int code_of(size_t index)
{
    return option_table[index].letter ? option_table[index].letter : FIRST_LONG_CODE + (int)index;
}

static const struct option_spec *spec_of(int code)
{
    for (size_t i = 0; i < option_table_length; i++)
        if (code_of(i) == code)
            return &option_table[i];
    return NULL;
}

struct getopt_tables {
    char letters[2 * MAX_OPTIONS];
    struct option names[MAX_OPTIONS];
};

static void build_tables(struct getopt_tables *tables)
{
    static const struct option shared[] = {ENDPOINT_LONG_OPTIONS, ENDPOINT_PEER_OPTION};
    *tables = (struct getopt_tables){.letters = "+h"};
    char *letter = strchr(tables->letters, '\0');
    for (size_t i = 0; i < option_table_length; i++) {
        const struct option_spec *spec = &option_table[i];
        tables->names[i] = (struct option){spec->name, spec->argument != NULL, NULL, code_of(i)};
        if (spec->letter)
            *letter++ = spec->letter;
        if (spec->letter && spec->argument)
            *letter++ = ':';
    }
    memcpy(&tables->names[option_table_length], shared, sizeof(shared));
}

static int misuse(const char *problem)
{
    if (problem)
        warnx("%s", problem);
    return problem ? EXIT_USAGE : OPTIONS_RUN;
}

static int apply(struct options *options, const struct option_spec *spec, const char *text)
{
    void *member = (char *)options + spec->offset;
    switch (spec->kind) {
    case OPTION_FLAG:
        *(uint64_t *)member = 1;
        return OPTIONS_RUN;
    case OPTION_TEXT:
        *(const char **)member = text;
        return OPTIONS_RUN;
    case OPTION_STOCK_NUMBER:
        if (number_parse(text, spec->max, member) == 0)
            return OPTIONS_RUN;
        fprintf(stderr, "invalid number '%s'\n", text);
        return EXIT_FAIL;
    case OPTION_NUMBER:
        if (number_parse(text, spec->max, member) == 0)
            return OPTIONS_RUN;
        warnx("invalid number '%s': --%s takes 0 to %" PRIu64, text, spec->name, spec->max);
        return EXIT_USAGE;
    default:
        if (number_parse_time(text, member) == 0 && *(int64_t *)member)
            return OPTIONS_RUN;
        warnx("invalid time '%s': --%s takes one above 0, such as 10, 250ms or 2h", text,
              spec->name);
        return EXIT_USAGE;
    }
}

/* As in the stock tool, all from the first word that is no option is ignored. A run must not pass
 * because its limit or its path was among that. */
static int check_ignored(char **words)
{
    static const char *const binding[] = {"--max-",      "--min-",    "--duration", "--transport",
                                          "--device",    "--peer",    "--hosts",    "--pattern",
                                          "--all-ports", "--outlier-"};
    for (char **word = words; *word; word++) {
        for (size_t i = 0; i < sizeof(binding) / sizeof(binding[0]); i++) {
            if (strncmp(*word, binding[i], strlen(binding[i])) == 0) {
                warnx("unexpected argument '%s': options end there, so %s would be ignored",
                      words[0], *word);
                return EXIT_USAGE;
            }
        }
    }
    return OPTIONS_RUN;
}

static bool is_for_cluster(const struct option_spec *spec)
{
    return spec->offset - offsetof(struct options, cluster) < sizeof(struct cluster_options);
}

static int read_arguments(struct options *options, int argc, char **argv)
{
    struct getopt_tables tables;
    build_tables(&tables);
    int status = OPTIONS_RUN, code;
    optind = 0;
    while (status == OPTIONS_RUN &&
           (code = getopt_long(argc, argv, tables.letters, tables.names, NULL)) != -1) {
        const struct option_spec *spec = spec_of(code);
        options->port_given |= code == 'p';
        options->size_given |= code == 'q';
        options->depth_given |= code == 'd';
        options->cluster.given |= spec && is_for_cluster(spec);
        if (spec) {
            status = apply(options, spec, optarg);
        } else if (endpoint_options_has(code)) {
            status = misuse(endpoint_options_parse(&options->endpoint, code, optarg));
        } else {
            option_table_usage(stderr);
            status = EXIT_USAGE;
        }
    }
    return status == OPTIONS_RUN ? check_ignored(argv + optind) : status;
}

static const char *find_conflict(const struct options *options)
{
    if (options->local && (options->endpoint.flags & URDS_OPEN_KERNEL_PEERS))
        return "--peer kernel is for another host: it cannot go with --local";
    if (options->serve && (options->send_name || options->local))
        return "--serve is the passive side: it cannot go with -s or --local";
    if (options->reset && (!options->send_name || options->local))
        return "--reset needs -s with the peer of a run that is going on, and no --local";
    if (options->sweep_text && (options->reset || !(options->send_name || options->local)))
        return "--sweep is for the active side: it needs -s or --local, and no --reset";
    if (options->sweep_text && (options->plan.show_perfdata || options->output.show_histogram))
        return "--sweep prints one table: it cannot go with --show-perfdata or --show-histogram";
    if (options->duration_ns && options->plan.run_time_s)
        return "give either -T or --duration";
    if (options->for_report)
        return "--html and --baseline go with --report LOG...: give a run --log, then report it";
    if (options->output.interval_ns && options->output.interval_ns < 10 * NS_PER_MS)
        return "--interval must be at least 10ms";
    if (options->plan.rate && options->plan.limits.min_rate > options->plan.rate)
        return "--min-rate is above --rate, so no run could pass";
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

static bool resolve(struct options *options, struct urds_addr *addr, const char *name)
{
    if (!name || urds_addr_resolve(addr, name, 0) == 0)
        return true;
    options->unknown_name = name;
    fprintf(stderr, "invalid host name or address '%s'\n", name);
    return false;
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
        return misuse(problem);
    if ((options->cpus_text && !cpus_parse(&options->cpus, options->cpus_text)) ||
        (options->sweep_text && !sweep_parse(&options->sweep, options->sweep_text)))
        return EXIT_USAGE;
    derive(options);
    bool resolved = resolve(options, &options->send_addr, options->send_name) &&
                    resolve(options, &options->receive_addr, options->receive_name);
    return resolved ? OPTIONS_RUN : EXIT_FAIL;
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
        .tos = options->plan.tos,
    };
}
