#include "rdsd/options.h"

#include <err.h>
#include <errno.h>
#include <netdb.h>
#include <string.h>

#include "common/base/number.h"
#include "common/cli/endpoint_options.h"
#include "common/fabric/names.h"

#define DEFAULT_IDLE_CLOSE_MS 60000
#define MIN_PROBE_INTERVAL_NS (10 * NS_PER_MS)
#define MAX_PROBE_INTERVAL_NS (60 * NS_PER_S)

#define FLAG(member) OPTION_MEMBER(struct rdsd_options, member, option_read_flag, NULL)

static bool read_address(struct option_parser *parser, void *member)
{
    struct urds_addr *local = member;
    struct name_addresses addresses;
    const char *problem = name_look_up_local(parser->value, &addresses);
    if (problem)
        return options_refuse(parser,
                              "cannot look up host \"%s\": %s; check the name or give an address",
                              parser->value, problem);
    *local = addresses.of[0];
    local->port = URDS_PING_PORT;
    return true;
}

/* An IPv6 address is in brackets. With no address at all, it is every IPv4 one. */
static bool read_metrics(struct option_parser *parser, void *member)
{
    struct metrics_address *metrics = member;
    const char *host = parser->value, *colon = strrchr(host, ':');
    char name[NI_MAXHOST];
    uint64_t port;
    if (!colon || colon[1 + strspn(colon + 1, "0123456789")] || (colon[1] == '0' && colon[2]) ||
        number_parse(colon + 1, UINT16_MAX, &port) < 0)
        return false;
    bool has_brackets = host[0] == '[' && colon[-1] == ']';
    if (!has_brackets && strchr(host, ':') != colon)
        return false;
    snprintf(name, sizeof(name), "%.*s", (int)(colon - host) - 2 * has_brackets,
             host + has_brackets);
    struct name_addresses addresses;
    const char *problem = name_look_up_local(name[0] ? name : "0.0.0.0", &addresses);
    if (problem)
        return options_refuse(
            parser,
            "cannot look up host \"%s\" of --metrics: %s; check the name or give an address", name,
            problem);
    *metrics = (struct metrics_address){true, addresses.of[0]};
    metrics->address.port = (uint16_t)port;
    return true;
}

static bool read_milliseconds(struct option_parser *parser, void *member)
{
    int64_t ns;
    if (number_parse_time(parser->value, &ns) < 0 || ns < NS_PER_MS || ns / NS_PER_MS > UINT32_MAX)
        return false;
    *(uint32_t *)member = (uint32_t)(ns / NS_PER_MS);
    return true;
}

static const struct option_spec specs[] = {
    {OPTION_HEADING("Usage: rdsd [options]\n"
                    "Answers rds-ping, and can watch a fabric. Runs until SIGTERM or SIGINT.\n"
                    "Options:\n",
                    22)},
    {"address", 0, OPTION_MEMBER(struct rdsd_options, attr.local, read_address, "ADDR"),
     .help = "answer on this local address only (default: on all)"},
    {"gateway", 0, FLAG(gateway),
     .help = "also answer kernel RDS peers, and relay to them for this host"},
    {"idle-close", 0,
     OPTION_MEMBER(struct rdsd_options, attr.idle_close_ms, read_milliseconds, "TIME"),
     .help = "close a link that carries no ping for this long (default: 60)",
     .complaint = "Bad --idle-close <%s>: use a time from 1ms to 49d"},
    {"probe", 0, OPTION_MEMBER(struct rdsd_options, hosts_path, option_read_text, "FILE"),
     .release = OPTION_SECOND_RELEASE,
     .help = "probe the hosts in FILE all the time; SIGHUP reads it again"},
    {"probe-interval", 0,
     OPTION_MEMBER(struct rdsd_options, probe_interval_ns, option_read_time, "TIME"),
     .release = OPTION_SECOND_RELEASE, .min = MIN_PROBE_INTERVAL_NS, .max = MAX_PROBE_INTERVAL_NS,
     .help = "each watched port gets 10 probes in this time (default: 1)",
     .complaint = "Bad --probe-interval <%s>: use a time from 10ms to 1m"},
    {"metrics", 0, OPTION_MEMBER(struct rdsd_options, metrics, read_metrics, "ADDR:PORT"),
     .release = OPTION_SECOND_RELEASE, .help = "serve Prometheus metrics there, at /metrics",
     .complaint = "Bad --metrics <%s>: use ADDRESS:PORT, such as 0.0.0.0:9636 or [::1]:9636"},
    {"verbose", 0, FLAG(verbose), .help = "report links as they come and go, on stderr"},
    ENDPOINT_OPTIONS(struct rdsd_options, attr),
    {"help", 0, FLAG(help)},
    {"version", 0, FLAG(version)},
    {OPTION_HEADING(" --help, --version\n"
                    "--transport kernel needs --probe, because the kernel answers pings "
                    "itself.\n" NUMBER_TIME_HELP,
                    0)},
};

static const struct option_table table = {OPTION_ROWS(specs), .operands = OPERANDS_LAST,
                                          .indent = 1};

void rdsd_options_help(FILE *to)
{
    options_print_help(&table, to);
}

static int refuse_if(const char *complaint)
{
    if (!complaint)
        return 0;
    warnx("%s", complaint);
    return -EINVAL;
}

static int read_options(struct rdsd_options *options, int argc, char **argv)
{
    struct option_parser parser;
    options_begin(&parser, &table, options, argc, argv);
    for (enum option_result result; (result = options_next(&parser)) != OPTION_END;) {
        if (result == OPTION_BAD_VALUE)
            return refuse_if(parser.complaint);
        if (result != OPTION_TAKEN) {
            fprintf(stderr, "%s\n", parser.complaint);
            rdsd_options_help(stderr);
            return -EINVAL;
        }
    }
    if (!parser.operands[0])
        return 0;
    options_refuse(&parser, "Unexpected argument <%s>: to answer on one address, use --address",
                   parser.operands[0]);
    return refuse_if(parser.complaint);
}

static const char *settle_probing(struct rdsd_options *options)
{
    if (!options->hosts_path)
        return options->probe_interval_ns ? "--probe-interval needs --probe and a list of hosts"
                                          : NULL;
    if (options->attr.transport == URDS_TRANSPORT_SHM)
        return "transport shm reaches no other host, so it cannot go with --probe";
    options->probe_interval_ns = options->probe_interval_ns ?: NS_PER_S;
    options->probe_transport = options->attr.transport;
    /* The kernel answers the probes. rdsd is still asked for this host's ports. */
    if (options->attr.transport == URDS_TRANSPORT_KERNEL)
        options->attr.transport = URDS_TRANSPORT_TCP;
    return NULL;
}

int rdsd_options_parse(struct rdsd_options *options, int argc, char **argv)
{
    memset(options, 0, sizeof(*options));
    endpoint_options_init(&options->attr);
    options->attr.local.port = URDS_PING_PORT;
    options->attr.idle_close_ms = DEFAULT_IDLE_CLOSE_MS;

    if (read_options(options, argc, argv) < 0 ||
        refuse_if(endpoint_options_finish(&options->attr)) < 0 ||
        refuse_if(settle_probing(options)) < 0)
        return -EINVAL;
    if (options->attr.transport == URDS_TRANSPORT_KERNEL && !options->help && !options->version)
        return refuse_if("kernel RDS answers pings itself, so transport kernel needs no rdsd; to "
                         "answer on the others, use --transport auto");
    return 0;
}
