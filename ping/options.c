#include "ping/options.h"

#include <errno.h>
#include <string.h>
#include <sys/param.h>

#include "common/base/number.h"
#include "common/cli/endpoint_options.h"
#include "common/measure/echo.h"

#define NOT_GIVEN (-1)
#define DEFAULT_WINDOW 8
#define MAX_WINDOW 32
#define DEFAULT_HOSTS_COUNT 3
#define DEFAULT_TIMEOUT_NS (2 * NS_PER_S)

enum {
    OPTION_JSON = 256,
    OPTION_DETAILS,
    OPTION_HOSTS,
    OPTION_MAX_LOSS,
    OPTION_MAX_P99,
    OPTION_HELP,
    OPTION_VERSION,
};

static const struct option long_options[] = {
    {"json", no_argument, NULL, OPTION_JSON},
    {"details", no_argument, NULL, OPTION_DETAILS},
    {"hosts", required_argument, NULL, OPTION_HOSTS},
    {"max-loss", required_argument, NULL, OPTION_MAX_LOSS},
    {"max-p99", required_argument, NULL, OPTION_MAX_P99},
    {"help", no_argument, NULL, OPTION_HELP},
    {"version", no_argument, NULL, OPTION_VERSION},
    ENDPOINT_LONG_OPTIONS,
    ENDPOINT_PEER_OPTION,
    {0},
};

void ping_options_help(FILE *to)
{
    fputs(
        "Usage: rds-ping [options] dst_addr\n"
        "       rds-ping [options] --hosts FILE\n"
        "Options:\n"
        " -c count             how many pings to send (default: no end)\n"
        " -i TIME              between pings (default: 1); with -c 1, also the timeout\n"
        " -n number            the most pings outstanding, 1 to 32 (default: 8)\n"
        " -I addr              source address (default: by route)\n"
        " -Q tos               type of service, 0 to 255\n"
        " -s bytes             payload to have echoed and checked, up to 1m (default: 0)\n"
        " -W TIME              timeout of a ping (default: the interval, at least 2)\n"
        " -w TIME              end the run after this long\n"
        " -f                   send the next ping as soon as a reply comes\n"
        " -q                   print the summary, and no line per ping\n"
        " -D                   begin each line with the time since 1970\n"
        " --hosts FILE         ping all the hosts in FILE at once, 3 times, and print a row each\n"
        " --max-loss PERCENT   fail if more pings than this are lost or late\n"
        " --max-p99 TIME       fail if the 99th percentile of the round trip is longer\n"
        " --details            add the path, timeouts, events, the responder's delay and a "
        "summary\n"
        " --json               print JSON Lines\n",
        to);
    fputs(ENDPOINT_PEER_HELP ENDPOINT_OPTIONS_HELP
          " --help, --version\n" NUMBER_TIME_HELP
          "The destination must be running rdsd; or, for transport kernel and --peer kernel, have\n"
          "kernel RDS loaded or be running rdsd --gateway.\n",
          to);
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

static void refuse_value(struct ping_options *options, const char *what, const char *hint)
{
    char complaint[sizeof(options->complaint)];
    snprintf(complaint, sizeof(complaint), "%s <%.200s>%s", what, optarg, hint);
    complain(options, complaint);
}

static bool parse_u32(uint32_t min, uint32_t max, uint32_t *result)
{
    uint64_t value;
    if (number_parse(optarg, max, &value) < 0 || value < min)
        return false;
    *result = (uint32_t)value;
    return true;
}

static void parse_time_limit(struct ping_options *options, const char *what, int64_t *ns)
{
    if (number_parse_time(optarg, ns) < 0 || *ns == 0)
        refuse_value(options, what, ": use a time above 0, such as 2, 500ms or 1h");
}

/* These complaints are the stock tool's, word for word. */
static bool parse_stock_option(struct ping_options *options, int code)
{
    switch (code) {
    case 'c':
        options->has_count = true;
        if (number_parse(optarg, UINT64_MAX, &options->count) < 0)
            refuse_value(options, "Bad packet count", "");
        return true;
    case 'i':
        if (number_parse_time(optarg, &options->interval_ns) < 0)
            refuse_value(options, "Bad wait time", "");
        return true;
    case 'n':
        if (!parse_u32(1, MAX_WINDOW, &options->window))
            refuse_value(options, "Invalid number of sockets", "");
        return true;
    case 'Q':
        if (!parse_u32(0, UINT8_MAX, &options->attr.tos))
            refuse_value(options, "Bad tos", "");
        return true;
    case 'I':
        options->source = optarg;
        return true;
    default:
        return false;
    }
}

static bool parse_own_option(struct ping_options *options, int code)
{
    switch (code) {
    case 's':
        if (!parse_u32(0, ECHO_MAX_BYTES, &options->size))
            refuse_value(options, "Bad payload size", ": use 0 to 1048576 bytes");
        return true;
    case 'W':
        parse_time_limit(options, "Bad timeout", &options->timeout_ns);
        return true;
    case 'w':
        parse_time_limit(options, "Bad run time", &options->duration_ns);
        return true;
    case OPTION_HOSTS:
        options->hosts_path = optarg;
        return true;
    case OPTION_MAX_P99:
        parse_time_limit(options, "Bad --max-p99", &options->max_p99_ns);
        return true;
    case OPTION_MAX_LOSS:
        if (number_parse_percent(optarg, &options->max_loss_percent) < 0)
            refuse_value(options, "Bad --max-loss", ": use a percentage from 0 to 100");
        return true;
    default:
        return false;
    }
}

static bool *flag_of(struct ping_options *options, int code)
{
    switch (code) {
    case 'f':
        return &options->flood;
    case 'q':
        return &options->quiet;
    case 'D':
        return &options->timestamps;
    case OPTION_JSON:
        return &options->json;
    case OPTION_DETAILS:
        return &options->details;
    case OPTION_HELP:
        return &options->help;
    case OPTION_VERSION:
        return &options->version;
    default:
        return NULL;
    }
}

static void parse_option(struct ping_options *options, int code)
{
    bool *flag = flag_of(options, code);
    if (flag)
        *flag = true;
    else if (endpoint_options_has(code))
        complain(options, endpoint_options_parse(&options->attr, code, optarg));
    else if (!parse_stock_option(options, code) && !parse_own_option(options, code))
        complain_with_usage(options, "Unknown option");
}

static void apply_defaults(struct ping_options *options)
{
    /* Health checks use -c 1 -i T as a timeout, since the stock tool waits one interval. */
    if (!options->timeout_ns && options->count == 1 && options->interval_ns > 0)
        options->timeout_ns = options->interval_ns;
    options->has_timeout = options->timeout_ns != 0;
    if (options->hosts_path && !options->has_count && !options->duration_ns)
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

    optind = 0; /* makes getopt start afresh */
    for (int code; (code = getopt_long(argc, argv, "c:i:n:I:Q:s:W:w:fqD", long_options, NULL)) > 0;)
        parse_option(options, code);
    complain(options, endpoint_options_finish(&options->attr));

    if (options->hosts_path && optind < argc)
        complain(options, "--hosts names the destinations, so it cannot go with another");
    else if (optind + 1 == argc)
        options->destination = argv[optind];
    else if (!options->hosts_path && !options->help && !options->version)
        complain_with_usage(options, "Missing destination address");
    if (options->flood && options->interval_ns > 0)
        complain(options, "-f sends each ping on the last reply, so it cannot go with -i");

    apply_defaults(options);
    return options->complaint[0] ? -EINVAL : 0;
}
