#include "ping/options.h"

#include <arpa/inet.h>
#include <errno.h>
#include <string.h>
#include <sys/param.h>

#include "common/base/number.h"
#include "common/cli/endpoint_options.h"
#include "common/datagram/datagram.h"
#include "common/measure/echo.h"
#include "common/paths/survey.h"

#define NOT_GIVEN (-1)
#define DEFAULT_WINDOW 8
#define MAX_WINDOW 32
#define DEFAULT_HOSTS_COUNT 3
#define DEFAULT_MULTICAST_COUNT 20
#define DEFAULT_MULTICAST_INTERVAL_NS (50 * NS_PER_MS)
#define DEFAULT_TIMEOUT_NS (2 * NS_PER_S)

#define VALUE(name, kind, member)                                                                  \
    OPTION_MEMBER(struct ping_options, member, option_read_##kind, name)
#define FLAG(member) VALUE(NULL, flag, member)
#define TIME_LIMIT(member, what)                                                                   \
    VALUE("TIME", time, member),                                                                   \
        .min = 1, .complaint = what " <%s>: use a time above 0, such as 2, 500ms or 1h"

static bool read_group(struct option_parser *parser, void *member)
{
    struct ping_options *options =
        (void *)((char *)member - offsetof(struct ping_options, multicast));
    struct in6_addr unused;
    options->multicast = parser->value;
    return (inet_pton(AF_INET, parser->value, &unused) == 1 ||
            inet_pton(AF_INET6, parser->value, &unused) == 1) &&
           urds_addr_resolve(&options->group, parser->value, 0) == 0 &&
           datagram_is_group(&options->group);
}

/* The complaints about -c, -i, -n and -Q are the stock tool's, word for word. */
static const struct option_spec specs[] = {
    {OPTION_HEADING("Usage: rds-ping [options] dst_addr\n"
                    "       rds-ping [options] --hosts FILE\n"
                    "Options:\n",
                    20)},
    {NULL, 'c', VALUE("count", number, count), .max = UINT64_MAX,
     .help = "how many pings to send (default: no end)", .complaint = "Bad packet count <%s>"},
    {NULL, 'i', VALUE("TIME", time, interval_ns),
     .help = "between pings (default: 1); with -c 1, also the timeout",
     .complaint = "Bad wait time <%s>"},
    {NULL, 'n', VALUE("number", number, window), .min = 1, .max = MAX_WINDOW,
     .help = "the most pings outstanding, 1 to 32 (default: 8)",
     .complaint = "Invalid number of sockets <%s>"},
    {NULL, 'I', VALUE("addr", text, source), .help = "source address (default: by route)"},
    {NULL, 'Q', VALUE("tos", number, attr.tos), .max = UINT8_MAX,
     .help = "type of service, 0 to 255", .complaint = "Bad tos <%s>"},
    {NULL, 's', VALUE("bytes", number, size), .max = ECHO_MAX_BYTES,
     .help = "payload to have echoed and checked, up to 1m (default: 0)",
     .complaint = "Bad payload size <%s>: use 0 to 1048576 bytes"},
    {NULL, 'W', TIME_LIMIT(timeout_ns, "Bad timeout"),
     .help = "timeout of a ping (default: the interval, at least 2)"},
    {NULL, 'w', TIME_LIMIT(duration_ns, "Bad run time"), .help = "end the run after this long"},
    {NULL, 'f', FLAG(flood), .help = "send the next ping as soon as a reply comes"},
    {NULL, 'q', FLAG(quiet), .help = "print the summary, and no line per ping"},
    {NULL, 'D', FLAG(timestamps), .help = "begin each line with the time since 1970"},
    {"hosts", 0, VALUE("FILE", text, hosts_path),
     .help = "ping all the hosts in FILE at once, 3 times, and print a row each"},
    {"all-ports", 0, FLAG(all_ports), .release = OPTION_SECOND_RELEASE,
     .help = "ping every RDMA port of each host, and print a row for each"},
    {"datagram", 0, FLAG(datagram), .release = OPTION_SECOND_RELEASE,
     .help = "send UD or UDP probes, which nothing resends, and show loss by direction"},
    {"multicast", 0, OPTION_MEMBER(struct ping_options, multicast, read_group, "GROUP"),
     .release = OPTION_SECOND_RELEASE, .help = "show which of the --hosts get this group's traffic",
     .complaint = "Bad --multicast <%s>: use a multicast address, such as 239.1.2.3 or ff05::123"},
    {"topology", 0, VALUE("FILE", text, topology_path), .release = OPTION_SECOND_RELEASE,
     .help = "with --hosts: blame the links and switches that FILE describes"},
    {"paths", 0, VALUE("N", number, paths), .min = 1, .max = FLOWS_MAX_A_PAIR,
     .release = OPTION_SECOND_RELEASE,
     .help = "send datagrams over N flows, trace each, and name a lossy link",
     .complaint = "Bad --paths <%s>: use 1 to 256 flows"},
    {"max-loss", 0, VALUE("PERCENT", percent, max_loss_percent),
     .help = "fail if more pings than this are lost or late",
     .complaint = "Bad --max-loss <%s>: use a percentage from 0 to 100"},
    {"max-p99", 0, TIME_LIMIT(max_p99_ns, "Bad --max-p99"),
     .help = "fail if the 99th percentile of the round trip is longer"},
    {"details", 0, FLAG(details),
     .help = "add the path, timeouts, events, the responder's delay and a summary"},
    {"json", 0, FLAG(json), .help = "print JSON Lines"},
    ENDPOINT_PEER_OPTION(struct ping_options, attr),
    ENDPOINT_OPTIONS(struct ping_options, attr),
    {"help", 0, FLAG(help)},
    {"version", 0, FLAG(version)},
    {OPTION_HEADING(
        " --help, --version\n" NUMBER_TIME_HELP
        "The destination must be running rdsd; or, for transport kernel and --peer kernel, have\n"
        "kernel RDS loaded or be running rdsd --gateway.\n",
        0)},
};

static const struct option_table table = {OPTION_ROWS(specs), .operands = OPERANDS_LAST,
                                          .indent = 1};

void ping_options_help(FILE *to)
{
    options_print_help(&table, to);
}

static void complain(struct ping_options *options, const char *complaint)
{
    if (complaint && !options->complaint[0])
        snprintf(options->complaint, sizeof(options->complaint), "%s", complaint);
}

static void complain_with_usage(struct ping_options *options, const char *complaint)
{
    if (!options->complaint[0])
        options->wants_usage = true;
    complain(options, complaint);
}

/* Returns the operands. */
static char **read_options(struct ping_options *options, int argc, char **argv)
{
    struct option_parser parser;
    options_begin(&parser, &table, options, argc, argv);
    for (enum option_result result; (result = options_next(&parser)) != OPTION_END;) {
        if (result == OPTION_TAKEN) {
            options->has_count |= parser.spec->letter == 'c';
            options->has_interval |= parser.spec->letter == 'i';
            options->has_window |= parser.spec->letter == 'n';
            options->has_max_loss |=
                parser.spec->offset == offsetof(struct ping_options, max_loss_percent);
        } else if (result == OPTION_BAD_VALUE) {
            complain(options, parser.complaint);
        } else {
            fprintf(stderr, "%s\n", parser.complaint);
            complain_with_usage(options, "Unknown option");
        }
    }
    return parser.operands;
}

static void prepare_datagrams(struct ping_options *options)
{
    const struct urds_attr *attr = &options->attr;
    if (attr->transport == URDS_TRANSPORT_SHM || attr->transport == URDS_TRANSPORT_KERNEL ||
        (attr->flags & URDS_OPEN_KERNEL_PEERS))
        complain(options, "datagram probes are UD or UDP, and only rdsd answers them: use "
                          "--transport verbs or tcp, and leave out --peer");
    if (options->size > DATAGRAM_MAX_BYTES)
        complain(options, "a datagram probe has at most 65507 bytes, and over verbs at most the "
                          "MTU: lower -s");
    options->size = MAX(options->size, DATAGRAM_MIN_BYTES);
    /* With one probe at a time, each loss would hold a flood up for a whole timeout. */
    options->window = options->window ?: DEFAULT_WINDOW;
}

static void prepare_multicast(struct ping_options *options)
{
    if (!options->hosts_path)
        complain(options, "--multicast needs the members of the group: add --hosts FILE");
    if (options->all_ports || options->flood || options->max_p99_ns)
        complain(options, "--multicast counts what each listed address gets, and times nothing, so "
                          "it cannot go with --all-ports, -f or --max-p99");
    options->datagram = true;
    if (!options->has_count && !options->duration_ns)
        options->count = DEFAULT_MULTICAST_COUNT;
    options->has_count = true;
    if (options->interval_ns == NOT_GIVEN && options->count != 1)
        options->interval_ns = DEFAULT_MULTICAST_INTERVAL_NS;
}

static void prepare_paths(struct ping_options *options)
{
    if (options->multicast)
        complain(options, "--paths cannot go with --multicast");
    options->datagram = true;
    if (!options->has_count && !options->duration_ns)
        options->count = SURVEY_PROBES;
    options->has_count = true;
}

static void apply_defaults(struct ping_options *options)
{
    /* Health checks use -c 1 -i T as a timeout, since the stock tool waits one interval. */
    if (!options->timeout_ns && options->count == 1 && options->interval_ns > 0)
        options->timeout_ns = options->interval_ns;
    options->has_timeout = options->timeout_ns != 0;
    options->has_table = options->hosts_path || options->all_ports || options->paths;
    if (options->has_table && !options->has_count && !options->duration_ns)
        options->count = DEFAULT_HOSTS_COUNT;
    if (options->interval_ns == NOT_GIVEN)
        options->interval_ns = options->flood ? 0 : NS_PER_S;
    if (!options->timeout_ns)
        options->timeout_ns = MAX(options->interval_ns, DEFAULT_TIMEOUT_NS);

    if (!options->window)
        options->window = options->flood ? 1 : DEFAULT_WINDOW;
    if (options->size)
        options->window = MIN(options->window, ECHO_MAX_BYTES / options->size);
}

int ping_options_parse(struct ping_options *options, int argc, char **argv)
{
    *options = (struct ping_options){.interval_ns = NOT_GIVEN, .max_loss_percent = 100};
    endpoint_options_init(&options->attr);

    char **operands = read_options(options, argc, argv);
    complain(options, endpoint_options_finish(&options->attr));

    if (options->hosts_path && operands[0])
        complain(options, "--hosts names the destinations, so it cannot go with another");
    else if (operands[0] && !operands[1])
        options->destination = operands[0];
    else if (!options->hosts_path && !options->help && !options->version)
        complain_with_usage(options, "Missing destination address");
    if (options->topology_path && !options->hosts_path)
        complain(options, "--topology compares the paths to several hosts, so it needs --hosts");
    if (options->flood && options->interval_ns > 0)
        complain(options, "-f sends each ping on the last reply, so it cannot go with -i");
    if (options->all_ports &&
        (options->source || options->attr.device || (options->attr.flags & URDS_OPEN_KERNEL_PEERS)))
        complain(options, "--all-ports chooses the local ports and needs rdsd on each host, so it "
                          "cannot go with -I, --device or --peer");

    if (options->paths)
        prepare_paths(options);
    if (options->multicast)
        prepare_multicast(options);
    if (options->datagram)
        prepare_datagrams(options);
    apply_defaults(options);
    return options->complaint[0] ? -EINVAL : 0;
}
