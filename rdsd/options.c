#include "rdsd/options.h"

#include <err.h>
#include <errno.h>
#include <string.h>

#include "common/base/number.h"
#include "common/cli/endpoint_options.h"

#define DEFAULT_IDLE_CLOSE_MS 60000

enum {
    OPTION_ADDRESS = 256,
    OPTION_GATEWAY,
    OPTION_IDLE_CLOSE,
    OPTION_VERBOSE,
    OPTION_HELP,
    OPTION_VERSION
};

static const struct option long_options[] = {
    {"address", required_argument, NULL, OPTION_ADDRESS},
    {"gateway", no_argument, NULL, OPTION_GATEWAY},
    {"idle-close", required_argument, NULL, OPTION_IDLE_CLOSE},
    {"verbose", no_argument, NULL, OPTION_VERBOSE},
    {"help", no_argument, NULL, OPTION_HELP},
    {"version", no_argument, NULL, OPTION_VERSION},
    ENDPOINT_LONG_OPTIONS,
    {0},
};

void rdsd_options_help(FILE *to)
{
    fputs("Usage: rdsd [options]\n"
          "Answers rds-ping. Runs in the foreground until SIGTERM or SIGINT.\n"
          "Options:\n"
          " --address ADDR       answer on this local address only (default: on all)\n"
          " --gateway            also answer kernel RDS peers, and relay to them for this host\n"
          " --idle-close TIME    close a link that carries no ping for this long (default: 60)\n"
          " --verbose            report links as they come and go, on stderr\n",
          to);
    fputs(ENDPOINT_OPTIONS_HELP " --help, --version\n" NUMBER_TIME_HELP, to);
}

static int refuse_if(const char *complaint)
{
    if (!complaint)
        return 0;
    warnx("%s", complaint);
    return -EINVAL;
}

static int parse_idle_close(struct urds_attr *attr, const char *text)
{
    int64_t ns;
    if (number_parse_time(text, &ns) < 0 || ns < NS_PER_MS || ns / NS_PER_MS > UINT32_MAX) {
        warnx("Bad --idle-close <%s>: use a time from 1ms to 49d", text);
        return -EINVAL;
    }
    attr->idle_close_ms = (uint32_t)(ns / NS_PER_MS);
    return 0;
}

static int parse_option(struct rdsd_options *options, int code)
{
    if (endpoint_options_has(code))
        return refuse_if(endpoint_options_parse(&options->attr, code, optarg));

    switch (code) {
    case OPTION_ADDRESS:
        if (urds_addr_resolve(&options->attr.local, optarg, URDS_PING_PORT) < 0)
            return refuse_if(urds_last_error());
        return 0;
    case OPTION_GATEWAY:
        options->gateway = true;
        return 0;
    case OPTION_IDLE_CLOSE:
        return parse_idle_close(&options->attr, optarg);
    case OPTION_VERBOSE:
        options->verbose = true;
        return 0;
    case OPTION_HELP:
        options->help = true;
        return 0;
    case OPTION_VERSION:
        options->version = true;
        return 0;
    default: /* getopt_long has said what is wrong */
        rdsd_options_help(stderr);
        return -EINVAL;
    }
}

int rdsd_options_parse(struct rdsd_options *options, int argc, char **argv)
{
    memset(options, 0, sizeof(*options));
    endpoint_options_init(&options->attr);
    options->attr.local.port = URDS_PING_PORT;
    options->attr.idle_close_ms = DEFAULT_IDLE_CLOSE_MS;

    for (int code; (code = getopt_long(argc, argv, "", long_options, NULL)) != -1;)
        if (parse_option(options, code) < 0)
            return -EINVAL;
    if (optind < argc) {
        warnx("Unexpected argument <%s>: to answer on one address, use --address", argv[optind]);
        return -EINVAL;
    }
    if (refuse_if(endpoint_options_finish(&options->attr)) < 0)
        return -EINVAL;
    if (options->attr.transport == URDS_TRANSPORT_KERNEL && !options->help && !options->version)
        return refuse_if("kernel RDS answers pings itself, so transport kernel needs no rdsd; to "
                         "answer on the others, use --transport auto");
    return 0;
}
